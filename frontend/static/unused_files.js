// The list of the editor's files that the campaign does not use, each with what can be done about it.

import { element } from "../report/words.js";
import { patch } from "./patch.js";

const byId = (id) => document.getElementById(id);
const MOST_LISTED = 20;
const WHY = {
  kernel: "has kernels that this campaign does not tune.",
  header: "is not included by the kernel.",
  aspect: "is not this campaign's aspect.",
  campaign: "is another campaign file.",
  data: "fills no buffer.",
};

export class UnusedFiles {
  /** `onChange` is called when the draft has been changed, and `remove` takes a file's name. */
  constructor(draft, onChange, remove) {
    this.draft = draft;
    byId("unused-list").addEventListener("click", ({ target }) => {
      if (!target.matches("button")) return;
      const row = target.closest("li");
      const file = draft.awaited.find(({ name }) => name === row.dataset.key);
      target.blur();
      if (!file) return;
      if (target.name === "remove") remove(file.name);
      else this.offersFor(file)[row.querySelector("select").selectedIndex].take();
      onChange();
    });
    byId("leave-unused").addEventListener("click", () => {
      draft.change({ dropped: [] });
      onChange();
    });
  }

  offersFor({ name, kind, offers }) {
    const { draft } = this;
    const all = offers.map(({ label, edits, outcome }) => ({
      label,
      take() {
        draft.notes = [outcome];
        for (const edit of edits) draft.edit(edit.path, edit.kind, edit.text);
      },
    }));
    if (kind === "kernel") all.unshift({ label: "the kernel of a new draft", take: () => draft.redraft(name) });
    if (kind === "campaign") all.push({ label: "the campaign", take: () => draft.useAsCampaign(name) });
    return all;
  }

  row(file) {
    const { name, kind } = file;
    const button = (label, action) =>
      element("button", { type: "button", className: "link plain", name: action, ariaLabel: `${label}: ${name}` }, label);
    const options = this.offersFor(file).map(({ label }) => element("option", {}, `as ${label}`));
    const use = options.length ? [element("select", { ariaLabel: `What ${name} is for` }, ...options), button("Use it", "use")] : [];
    const why = element("span", {}, element("code", {}, name), ` ${WHY[kind]}`);
    const row = element("li", {}, why, element("span", { className: "buttons" }, ...use, button("Remove it", "remove")));
    row.dataset.key = name;
    return row;
  }

  draw() {
    const { awaited, answer, notes, state } = this.draft;
    const listed = awaited.slice(0, MOST_LISTED);
    const others = answer.unused.map(({ name }) => name).filter((name) => name in state.files && !listed.some((file) => file.name === name));
    byId("unused").hidden = !listed.length;
    patch(byId("unused-list"), listed.map((file) => this.row(file)));
    const more = others.length > MOST_LISTED ? `, and ${others.length - MOST_LISTED} more` : "";
    const spare = `Not used: ${others.slice(0, MOST_LISTED).join(", ")}${more}.`;
    Object.assign(byId("spare"), { textContent: spare, hidden: !others.length });
    Object.assign(byId("taken"), { textContent: notes.join(" "), hidden: !notes.length });
  }
}
