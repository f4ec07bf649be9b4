// A text area with line numbers, marks and notes, which are drawn behind it.

import { element } from "../report/words.js";

export class CodeArea {
  constructor(id, onInput) {
    this.holder = document.getElementById(id);
    this.area = this.holder.querySelector("textarea");
    this.backdrop = this.holder.querySelector("pre");
    this.notes = new Map();
    this.area.readOnly = false; // it took no text before, since the first `show` would have wiped that
    this.area.addEventListener("input", () => {
      this.draw();
      onInput(this.area.value);
    });
  }

  /** `notes` has, by line number, `marks` with a word and which of its kind it is, a `note`, and a `fault`. */
  show(text, notes = new Map()) {
    if (this.area.value !== text.replace(/\r\n?/g, "\n")) this.area.value = text;
    this.notes = notes;
    this.notedLines = this.area.value.split("\n");
    this.draw();
  }

  draw() {
    // Until the server has looked again, only the lines that are as they were keep their notes.
    const noteOf = (line, index) => (line === this.notedLines[index] ? this.notes.get(index + 1) : undefined);
    this.backdrop.replaceChildren(...this.area.value.split("\n").map((line, index) => this.line(line, noteOf(line, index) ?? {})));
  }

  line(text, { marks = [], note, fault }) {
    const seen = new Map();
    const parts = (marks.length ? text.split(/([\p{L}\p{N}_]+)/u) : [text]).map((part) => {
      const nth = seen.get(part) ?? 0;
      seen.set(part, nth + 1);
      const mark = marks.find((candidate) => part !== "" && candidate.word === part && candidate.nth === nth);
      return mark ? element("mark", { className: mark.isFree ? "" : "fixed" }, part) : part;
    });
    const aside = fault ?? note;
    return element("div", { className: fault ? "faulty" : "" }, ...parts, aside ? element("span", {}, aside) : "");
  }

  goTo(number) {
    const linesBefore = this.area.value.split("\n").slice(0, number - 1);
    const start = linesBefore.map((line) => `${line}\n`).join("").length;
    this.area.focus({ preventScroll: true });
    this.area.setSelectionRange(start, start);
    this.backdrop.children[number - 1]?.scrollIntoView({ block: "center", inline: "start" });
  }
}
