// The trial run of the original, and the start of the campaign.

import { pause, send } from "./api.js";

const byId = (id) => document.getElementById(id);

export class Launcher {
  /** `show` takes a fault, or none, and warnings. */
  constructor(draft, storedNames, show) {
    this.draft = draft;
    this.storedNames = storedNames;
    this.show = show;
    byId("try").addEventListener("click", () => this.act(() => this.trial()));
    byId("skip").addEventListener("click", () => (this.isSkipped = true));
    byId("start").addEventListener("click", () => this.act(() => this.start()));
  }

  get submission() {
    const team = document.querySelector("#draft [name=team]").value;
    return { ...this.draft.body, team, device: byId("device").value };
  }

  /** What a trial's outcome depends on. */
  get trialKey() {
    return JSON.stringify(this.submission);
  }

  tell(text) {
    Object.assign(byId("trial"), { textContent: text, hidden: !text });
  }

  /** A trial says nothing of what has changed since. */
  outdate() {
    if (this.passedKey === this.trialKey || this.isBusy) return;
    this.tell("");
    byId("start").textContent = "Start the campaign";
  }

  async act(action) {
    if (this.isBusy) return;
    this.isBusy = true;
    // Disabled buttons would lose the keyboard's focus.
    byId("start").ariaDisabled = byId("try").ariaDisabled = "true";
    try {
      await this.uploads;
      if (this.draft.answer.fault) await this.draft.check();
      else await this.draft.checking;
      const { obstacle } = this;
      if (obstacle) this.show(obstacle, [], true);
      else await action();
    } catch (error) {
      this.tell("");
      this.show({ message: error instanceof TypeError ? "The server cannot be reached." : error.message, path: [] }, []);
    }
    byId("start").ariaDisabled = byId("try").ariaDisabled = null;
    byId("skip").hidden = true;
    this.isBusy = this.isSkipped = false;
  }

  /** Says whether there is nothing that the user should read first. */
  async trial() {
    const { trialKey } = this;
    this.show(null, []);
    this.tell("Trial run: sending…");
    const { id } = await send("POST", "/editor/campaigns", { ...this.submission, is_trial: true });
    byId("skip").hidden = false;
    let outcome = { state: "queued" };
    while (["queued", "running"].includes(outcome.state) && !this.isSkipped && trialKey === this.trialKey) {
      await pause(0.4);
      outcome = await send("GET", `/editor/trials/${id}`);
      this.tell(outcome.state === "failed" ? "" : `Trial run: ${outcome.text}`);
    }
    await send("DELETE", `/api/v1/campaigns/${id}`);
    if (this.isSkipped) return this.queue();
    if (trialKey !== this.trialKey) return this.tell("The trial run was called off, since the campaign has changed.");
    if (outcome.state !== "done") return this.show(outcome.faults[0], [], true);
    this.passedKey = trialKey;
    this.show(null, outcome.faults);
    this.label ??= byId("start").textContent;
    byId("start").textContent = outcome.faults.length ? "Start all the same" : this.label;
    return !outcome.faults.length;
  }

  /** A file that the user has brought and nothing uses stands in the way as a fault does. */
  get obstacle() {
    const [unused, ...others] = this.draft.awaited;
    if (this.draft.answer.fault || !unused) return this.draft.answer.fault;
    const which = others.length ? `${unused.name} and ${others.length} more` : unused.name;
    const message = `The campaign would ignore ${which}. Say what each file is for, or leave it unused.`;
    return { message, path: [], isAboutUnused: true };
  }

  async start() {
    if (this.passedKey === this.trialKey || (await this.trial())) await this.queue();
  }

  async queue() {
    const { names, aspect } = this.storedNames;
    const stored = { aspect: aspect.id, kernel_name: names.kernel, aspect_name: names.aspect };
    const others = { tags: byId("tags").value, is_team_chosen: this.draft.state.is_team_chosen };
    const { id } = await send("POST", "/editor/campaigns", { ...this.submission, ...stored, ...others });
    this.draft.forget();
    location.assign(`/campaigns/${id}`);
  }
}
