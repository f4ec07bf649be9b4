// A text area with colours, line numbers, marks and notes. Its own text is invisible, and a copy is drawn behind it.

import { element } from "../report/words.js";

/** How many items two lists share at their start, and how many more at their end. */
function sharedEnds(first, second) {
  const most = Math.min(first.length, second.length);
  let start = 0;
  let end = 0;
  while (start < most && first[start] === second[start]) start += 1;
  while (start + end < most && first.at(-end - 1) === second.at(-end - 1)) end += 1;
  return [start, end];
}

/** Colours a line like an earlier one, as far as the two start and end alike. Pieces are pairs of a class and a text. */
function colouredLike(line, pieces = []) {
  const earlier = pieces.map(([, text]) => text).join("");
  if (earlier === line) return pieces;
  const classes = pieces.flatMap(([className, text]) => Array(text.length).fill(className));
  const [start, end] = sharedEnds(line, earlier);
  const coloured = [];
  for (let index = 0; index < line.length; index += 1) {
    let className = index < start ? classes[index] : "";
    if (index >= line.length - end) className = classes.at(index - line.length);
    if (coloured.at(-1)?.[0] === className) coloured.at(-1)[1] += line[index];
    else coloured.push([className, line[index]]);
  }
  return coloured;
}

function drawnLine(pieces, { marks = [], note, fault }) {
  const seen = new Map();
  const marked = (part) => {
    const nth = seen.get(part) ?? 0;
    seen.set(part, nth + 1);
    const mark = marks.find((candidate) => part !== "" && candidate.word === part && candidate.nth === nth);
    return mark ? element("mark", { className: mark.isFree ? "" : "fixed" }, part) : part;
  };
  const parts = pieces.flatMap(([className, text]) => {
    const words = marks.length ? text.split(/([\p{L}\p{N}_]+)/u).map(marked) : [text];
    return className ? [element("span", { className }, ...words)] : words;
  });
  const aside = fault ?? note;
  return element("div", { className: fault ? "faulty" : "" }, ...parts, aside ? element("span", { className: "aside" }, aside) : "");
}

export class CodeArea {
  constructor(id, onInput) {
    this.holder = document.getElementById(id);
    this.area = this.holder.querySelector("textarea");
    this.backdrop = this.holder.querySelector("pre");
    this.drawn = []; // what each line of the backdrop was made from
    this.show("");
    this.area.readOnly = false; // it took no text before, since the first `show` would have wiped that
    this.area.addEventListener("input", () => {
      this.draw();
      onInput(this.area.value.replaceAll("\n", this.lineEnd));
    });
  }

  /**
   * `notes` has, by line number, `marks` with a word and which of its kind it is, a `note`, and a `fault`.
   * `colours` has each line's pieces.
   */
  show(text, notes = new Map(), colours = []) {
    // A text area turns every line end into LF.
    const lines = text.split(/\r\n|\r|\n/);
    if (this.area.value !== lines.join("\n")) this.area.value = lines.join("\n");
    this.lineEnd = 2 * text.split("\r\n").length > lines.length + 1 ? "\r\n" : "\n";
    this.checked = { lines, notes, colours };
    this.draw();
  }

  draw() {
    const { lines: checked, notes, colours } = this.checked;
    const lines = this.area.value.split("\n");
    // Until the server has looked again, only the lines that are as they were keep their notes.
    const [, linesAtEnd] = sharedEnds(lines, checked);
    const wanted = lines.map((line, index) => {
      const was = index < lines.length - linesAtEnd ? index : index + checked.length - lines.length;
      return [colouredLike(line, colours[was]), (line === checked[was] && notes.get(was + 1)) || {}];
    });
    const keys = wanted.map((line) => JSON.stringify(line));
    const [start, end] = sharedEnds(keys, this.drawn);
    const old = [...this.backdrop.children];
    const changed = document.createDocumentFragment();
    for (const line of wanted.slice(start, wanted.length - end)) changed.append(drawnLine(...line));
    for (const line of old.slice(start, old.length - end)) line.remove();
    this.backdrop.insertBefore(changed, old[old.length - end] ?? null);
    this.drawn = keys;
  }

  goTo(number) {
    const linesBefore = this.area.value.split("\n").slice(0, number - 1);
    const start = linesBefore.map((line) => `${line}\n`).join("").length;
    this.area.focus({ preventScroll: true });
    this.area.setSelectionRange(start, start);
    this.backdrop.children[number - 1]?.scrollIntoView({ block: "center", inline: "start" });
  }
}
