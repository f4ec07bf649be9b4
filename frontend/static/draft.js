// A campaign in the making. It is kept in the browser after each change, and checked by the server soon after.

import { pause, send } from "./api.js";

const QUIET_SECONDS = 0.4;
const EDITS_AT_ONCE = 50; // the most that the server takes
const PASTED = "kernel.cl";
const SOURCES = /\.(cl|cu)$/i;
const NO_KERNELS = /\.(h|hpp|lara|toml|json)$/i;

export class Draft {
  /** `onAnswer` is called whenever the server has looked at the latest state. */
  constructor(start, key, onAnswer) {
    const isEmpty = !start.main && !Object.keys(start.files).some((name) => !NO_KERNELS.test(name));
    const main = start.main ?? Object.keys(start.files).find((name) => start.files[name].text && !NO_KERNELS.test(name));
    const files = isEmpty ? { [PASTED]: { text: "" }, ...start.files } : start.files;
    // Each tab keeps its own, and a new tab gets the latest of any.
    const kept = sessionStorage.getItem(key) ?? localStorage.getItem(key);
    // While `isPristine`, the campaign follows the kernel. It stops at the first edit of its own.
    const fresh = { ...start, files, main: main ?? PASTED, isUnnamed: isEmpty, isPristine: false, edits: [] };
    this.key = key;
    this.onAnswer = onAnswer;
    this.isRestored = kept !== null;
    this.state = kept ? JSON.parse(kept) : fresh;
    this.version = 0;
    this.answer = { sites: [], warnings: [] };
  }

  /** What the server needs to know of it. A file that it has already goes by its hash. */
  get body() {
    const { file, campaign, earlier, kernel, aspect } = this.state;
    const files = Object.entries(this.state.files).map(([name, { digest, text }]) => [name, digest ? { digest } : { text }]);
    return { file, campaign, earlier, kernel, aspect, files: Object.fromEntries(files) };
  }

  keep() {
    if (this.isForgotten) return;
    try {
      for (const storage of [sessionStorage, localStorage]) storage.setItem(this.key, JSON.stringify(this.state));
      this.isAtRisk = false;
    } catch {
      this.isAtRisk = true; // the browser has no room
    }
  }

  forget() {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(this.key);
    this.isAtRisk = false;
    this.isForgotten = true;
  }

  change(changes = {}) {
    Object.assign(this.state, changes);
    this.version += 1;
    this.keep();
    return this.check();
  }

  setText(name, text) {
    this.state.files[name] = { text, isEdited: text.trim() !== "" };
    return this.change();
  }

  /** Changes one value of the campaign file. The server makes the edit, so that comments stay. */
  edit(path, kind, text) {
    const { state } = this;
    const isOther = (edit) => kind === "new" || String(edit.path) !== String(path);
    // A new draft keeps these two.
    const isKept = ["aspect", "options"].includes(path[0]);
    const isPristine = state.isPristine && isKept;
    return this.change({ edits: [...state.edits.filter(isOther), { path, kind, text }], isPristine, isEdited: state.isEdited || !isKept });
  }

  async add(name, file) {
    const body = new FormData();
    body.append("file", file, name);
    const stored = await send("POST", "/editor/files", body);
    const { state } = this;
    const mayReplace = (typed) => confirm(`Replace ${typed}, which you have edited, with ${name}?`);
    // A project's folder has other TOML and JSON files too.
    if (/\.(toml|json)$/i.test(name) && /\bsteps\b/.test(stored.text)) {
      if (state.isEdited && !mayReplace("the campaign")) return;
      Object.assign(state, { file: name, campaign: stored.text, isPristine: false, isEdited: false, edits: [] });
      return;
    }
    if (state.files[name]?.isEdited && !mayReplace(name)) return;
    const isEmpty = !state.files[state.main]?.text?.trim();
    const isLikelier = !state.isEdited && !state.isUnnamed && SOURCES.test(name) && !SOURCES.test(state.main);
    if (stored.text !== null && !NO_KERNELS.test(name) && (isEmpty || isLikelier)) {
      if (isEmpty) delete state.files[state.main];
      Object.assign(state, { main: name, isUnnamed: false });
    }
    state.files[name] = stored;
  }

  remove(name) {
    const { state } = this;
    delete state.files[name];
    if (name === state.main) {
      const other = Object.keys(state.files).find((file) => state.files[file].text && !NO_KERNELS.test(file));
      Object.assign(state, { main: other ?? PASTED, isUnnamed: !other });
      state.files[state.main] ??= { text: "" };
    }
    return this.change();
  }

  /** Settles once the server has seen the latest change. It is asked one question at a time. */
  check() {
    this.checking ??= this.checkUntilCurrent().finally(() => {
      this.checking = null;
      this.onAnswer();
    });
    return this.checking;
  }

  async checkUntilCurrent() {
    let seen;
    while (seen !== this.version) {
      const before = this.version;
      await pause(QUIET_SECONDS);
      if (before !== this.version) continue;
      seen = before;
      try {
        await this.ask();
      } catch (error) {
        const message = error instanceof TypeError ? "The server cannot be reached. What you typed is kept." : error.message;
        this.answer = { ...this.answer, fault: { message, path: [] } };
      }
    }
  }

  async ask() {
    const { state, version } = this;
    const { edits, main, isUnnamed, isPristine, isEdited } = state;
    const question = { ...this.body, edits: edits.slice(0, EDITS_AT_ONCE), main, is_unnamed: isUnnamed, redraft: isPristine, is_typed: Boolean(isEdited) };
    const answer = await send("POST", "/editor/inspection", question);
    // An answer to an older state would undo what was typed since.
    if (version !== this.version) return;
    if (answer.main !== main && !(answer.main in state.files)) {
      state.files = { [answer.main]: state.files[main], ...state.files };
      delete state.files[main];
    }
    const { campaign, file, is_drafted: isDrafted } = answer;
    Object.assign(state, { campaign, file, main: answer.main, edits: edits.slice(EDITS_AT_ONCE), isPristine: isPristine || isDrafted });
    if (state.edits.length) this.version += 1;
    this.answer = answer;
    if (this.version || this.isRestored) this.keep();
  }
}
