// The editor's menu of aspects: none, a built-in one, a stored one, or a text of the user's own.

import { send } from "./api.js";
import { freeName } from "./stored_names.js";

const FIRST_ASPECT = `aspectdef Mine
  // What no rule reaches stays as it is, and a later rule wins.
  select vardecl end
  apply exec tune(); end

  // select vardecl{isAccumulator} end
  // apply exec keep(); end
end
`;

export class AspectPicker {
  constructor(id, draft, onChange, onError) {
    this.menu = document.getElementById(id);
    this.draft = draft;
    this.menu.addEventListener("change", () => this.choose().then(onChange, onError));
  }

  async choose() {
    const { draft } = this;
    const { value, dataset } = this.menu.selectedOptions[0];
    let name = value;
    if (dataset.file) name = await this.fileOfStored(value, dataset.file);
    else if (value === "own") name = this.fileWhere(({ id }) => !id) ?? this.newFile("aspect.lara", FIRST_ASPECT, { isNew: true });
    if (this.menu.value === value) draft.edit(["aspect"], "text", name);
  }

  /** One that was chosen before is still there, with its edits. */
  async fileOfStored(id, file) {
    const known = () => this.fileWhere((origin) => origin.id === id);
    const stored = known() ? null : await send("GET", `/api/v1/aspects/${id}`);
    return known() ?? this.newFile(file, stored.text, { id, name: stored.name });
  }

  fileWhere(holdsOfOrigin) {
    const { folder, state } = this.draft;
    const fits = (file) => file.endsWith(".lara") && file.startsWith(folder) && holdsOfOrigin(state.aspects[file] ?? {});
    return Object.keys(state.files).findLast(fits)?.slice(folder.length);
  }

  newFile(wish, text, origin) {
    const { folder, state } = this.draft;
    const name = freeName(wish, (other) => folder + other in state.files);
    state.files[folder + name] = { text };
    state.aspects[folder + name] = origin;
    return name;
  }

  draw() {
    const { aspectFile, answer, state, checking } = this.draft;
    const id = state.aspects[aspectFile]?.id;
    let value = answer.aspect ?? "";
    if (aspectFile) value = [...this.menu.options].some((option) => option.value === id) ? id : "own";
    if (!checking && this.menu !== document.activeElement) this.menu.value = value;
  }
}
