import { ResultsPage } from "../report/results.js";
import { pause, post } from "./api.js";

const byId = (id) => document.getElementById(id);
const id = byId("campaign").dataset.id;

const results = new ResultsPage(async (variant) => {
  const response = await fetch(`/campaigns/${id}/variants/${encodeURIComponent(variant)}`);
  return response.ok && !response.redirected ? response.text() : null;
});

function tell(message, kind = "") {
  Object.assign(byId("message"), { textContent: message ?? "", hidden: !message, className: `notice ${kind}` });
}

/** Says whether there is more to come. */
function showState({ state, message, progress }) {
  const open = state === "queued" || state === "running";
  Object.assign(byId("state"), { textContent: state, className: `tag ${state}` });
  Object.assign(byId("progress"), { value: progress.fraction, hidden: !open });
  byId("cancel").hidden = !open;
  tell(message, state === "failed" ? "error" : "");
  return open;
}

byId("cancel").addEventListener("click", () => {
  post(`/campaigns/${id}/cancel`).then(showState, (error) => tell(error.message, "error"));
});

for (let known = -1, open = true; open; await pause(1.5)) {
  try {
    const response = await fetch(`/campaigns/${id}/view?known=${known}`);
    if (response.redirected) location.reload();
    const { campaign, revision, view } = await response.json();
    if (view) await results.show(view);
    known = revision;
    open = showState(campaign);
  } catch (error) {
    console.warn(error);
    tell("The server cannot be reached. This page keeps trying.", "warning");
  }
}
