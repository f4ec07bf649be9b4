// A campaign in the making. It is kept in the browser after each change, and checked by the server soon after.

import { pause, send } from "./api.js";

const QUIET_SECONDS = 0.4;
const EDITS_AT_ONCE = 50; // the most that the server takes
const PASTED = "kernel.cl";
const SOURCES = /\.(cl|cu)$/i;
const NO_KERNELS = /\.(h|hpp|lara|toml|json)$/i;
const FIELD_KINDS = /^(kept|text|value|list|words|flag)/; // the other edits add, move or remove something

const baseName = (file) => file.slice(file.lastIndexOf("/") + 1);

/** A project's folder has other TOML and JSON files too. */
const isCampaign = (name, text) => /\.(toml|json)$/i.test(name) && /\b(steps|buffers)\b/.test(text);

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
    // The server has yet to find a use for the `added` files. The `dropped` ones have never been used.
    Object.assign(fresh, { added: [], dropped: [], parameters: {} });
    this.key = key;
    this.onAnswer = onAnswer;
    this.isRestored = kept !== null;
    this.state = { ...fresh, ...JSON.parse(kept) };
    this.version = 0;
    this.answer = { sites: [], warnings: [], unused: [], colours: {} };
    this.notes = []; // of what the latest files were taken for
  }

  /** That of the campaign file, where its paths start. */
  get folder() {
    return this.state.file.slice(0, this.state.file.lastIndexOf("/") + 1);
  }

  /** The campaign's aspect, if that is a text on this page. */
  get aspectFile() {
    return this.state.files[this.answer.aspect_file]?.text == null ? undefined : this.answer.aspect_file;
  }

  /** The files that the user has brought, and that the campaign would ignore. */
  get awaited() {
    return this.answer.unused.filter(({ name, kind }) => kind !== "other" && this.state.dropped.includes(name));
  }

  /** What the server needs to know of it. A file that it has already goes by its hash. */
  get body() {
    const { file, campaign, earlier, kernel } = this.state;
    const files = Object.entries(this.state.files).map(([name, { digest, text, original }]) => [name, digest ? { digest } : { text, original }]);
    return { file, campaign, earlier, kernel, files: Object.fromEntries(files) };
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
    const { files, dropped } = this.state;
    const { digest, original } = files[name];
    files[name] = { text, original: digest ?? original, isEdited: text.trim() !== "" };
    return this.change({ dropped: [...new Set([...dropped, name])] });
  }

  /** Whoever types the launches fits them to the kernels too. */
  setCampaign(campaign) {
    return this.change({ campaign, isPristine: false, isEdited: true, parameters: {} });
  }

  /** Changes the campaign file. The server makes the edit, so that comments stay. */
  edit(path, kind, text) {
    const { state } = this;
    const last = state.edits.at(-1);
    const isSameField = FIELD_KINDS.test(kind) && last?.kind === kind && JSON.stringify(last.path) === JSON.stringify(path);
    const edits = [...(isSameField ? state.edits.slice(0, -1) : state.edits), { path, kind, text }];
    // A new draft keeps these two.
    const isKept = ["aspect", "options"].includes(path[0]);
    return this.change({ edits, isPristine: state.isPristine && isKept, isEdited: state.isEdited || !isKept });
  }

  redraft(main = this.state.main) {
    if (!confirm(`Replace the campaign with a new draft from ${main}?`)) return;
    if (main !== this.state.main) Object.assign(this.state, { main, isUnnamed: false, kernel_name: "" });
    this.notes = [];
    this.change({ isPristine: true, isEdited: false, edits: [] });
  }

  useAsCampaign(name, text = this.state.files[name].text) {
    const { state } = this;
    if (state.isEdited && !confirm(`Replace the campaign, which you have edited, with ${name}?`)) return false;
    delete state.files[name];
    this.change({ file: name, campaign: text, isPristine: false, isEdited: false, edits: [], parameters: {} });
    return true;
  }

  /** Takes files that came together, as pairs of a name and what the server has stored. */
  add(batch) {
    const { state } = this;
    const campaigns = batch.filter(([name, { text }]) => isCampaign(name, text));
    const campaign = campaigns.find(([name]) => baseName(name) === "campaign.toml") ?? campaigns[0];
    const hasCampaign = campaign && this.useAsCampaign(campaign[0], campaign[1].text);
    const earlier = Object.keys(state.files);
    this.notes = [];
    for (const [given, stored] of batch.filter((file) => file !== campaign)) {
      // A file that is dropped comes without its folder.
      const namesakes = hasCampaign ? [] : earlier.filter((name) => baseName(name) === given);
      const name = namesakes.length === 1 ? namesakes[0] : given;
      if (state.files[name]?.isEdited && !confirm(`Replace ${name}, which you have edited?`)) continue;
      if (state.files[name]?.digest || state.files[name]?.text) this.notes.push(`${name} has been replaced.`);
      const isEmpty = !state.files[state.main]?.digest && !state.files[state.main]?.text?.trim();
      if (isEmpty && (SOURCES.test(name) || (stored.text !== null && !NO_KERNELS.test(name)))) {
        delete state.files[state.main];
        state.main = name;
      }
      if (name === state.main) state.isUnnamed = false;
      state.files[name] = stored;
      state.dropped.push(name);
      if (!hasCampaign) state.added.push(name); // a campaign says itself what its files are for
    }
    return this.change();
  }

  remove(name) {
    const { state } = this;
    delete state.files[name];
    delete state.aspects[name];
    state.dropped = state.dropped.filter((other) => other !== name);
    this.notes = [];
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
    const { edits, main, added, parameters, isUnnamed, isPristine, isEdited } = state;
    const flags = { is_unnamed: isUnnamed, redraft: isPristine, is_typed: Boolean(isEdited) };
    const answer = await send("POST", "/editor/inspection", { ...this.body, edits: edits.slice(0, EDITS_AT_ONCE), main, added, parameters, ...flags });
    // An answer to an older state would undo what was typed since.
    if (version !== this.version) return;
    if (answer.main !== main) this.changeMain(answer);
    const { campaign, file } = answer;
    Object.assign(state, { campaign, file, added: answer.added, parameters: answer.parameters, edits: edits.slice(EDITS_AT_ONCE) });
    state.isPristine = answer.is_drafted;
    if (answer.space) state.dropped = state.dropped.filter((name) => answer.unused.some((unused) => unused.name === name));
    if (state.edits.length) this.version += 1;
    this.answer = answer;
    this.notes.push(...answer.notes);
    if (this.version || this.isRestored) this.keep();
  }

  /** The server has named a pasted kernel, or has found that another file is the kernel. */
  changeMain({ main, parameters }) {
    const { state } = this;
    if (main in state.files) {
      if (state.files[state.main]?.text === "") delete state.files[state.main];
      // With other functions, it is no version of the kernel before.
      const before = Object.keys(state.parameters);
      if (before.length && !before.some((kernel) => kernel in parameters)) state.kernel_name = "";
      state.isUnnamed = false;
    } else {
      state.files = { [main]: state.files[state.main], ...state.files };
      delete state.files[state.main];
    }
    state.main = main;
  }
}
