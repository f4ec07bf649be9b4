// The page of one campaign. It keeps asking the server for new results, comments and choices.

import { ResultsPage } from "../report/results.js";
import { pause, refresh } from "./api.js";

const byId = (id) => document.getElementById(id);
const { id, query } = byId("campaign").dataset;

class Refused extends Error {}

/** `query` holds the secret of a guest's link. */
async function get(address) {
  const response = await fetch(address + query);
  if (response.redirected || [401, 403, 404].includes(response.status)) throw new Refused();
  if (!response.ok) throw new Error(`The server answers ${response.status}.`);
  return response;
}

const results = new ResultsPage((variant) =>
  get(`/campaigns/${id}/variants/${encodeURIComponent(variant)}/panel`).then((response) => response.text(), () => null),
);

function tell(message, kind = "") {
  Object.assign(byId("message"), { textContent: message ?? "", hidden: !message, className: `notice ${kind}` });
}

/** The forms that speak of "this variant" follow the one on show, which a running campaign changes by itself. */
function followVariant() {
  const variant = byId("variant").querySelector("h2 code")?.textContent ?? "";
  for (const part of document.querySelectorAll("[data-with-variant]")) {
    if (part.querySelector(":checked")) continue; // a comment stays on the variant that was ticked
    part.hidden = !variant || variant === part.dataset.unless;
    part.querySelector("code").textContent = variant;
    const field = part.querySelector("[name=variant]");
    field.value = field.defaultValue = variant;
    const asking = part.querySelector("[data-question]");
    if (asking) asking.dataset.confirm = asking.dataset.question.replace("{id}", variant);
    const budget = part.querySelector("[name=budget]");
    if (budget) budget.value = budget.defaultValue = byId("variant").dataset.budget ?? "";
  }
}
new MutationObserver(followVariant).observe(byId("variant"), { childList: true, attributeFilter: ["data-budget"] });
document.addEventListener("refreshed", followVariant);
document.addEventListener("change", (event) => event.target.closest("[data-with-variant]") && followVariant());

document.addEventListener("click", (event) => {
  const variant = event.target.closest("[data-show]")?.dataset.show;
  if (variant) results.choose(variant);
});

let revision = -1;
// What the parts of the page that the server draws depend on. They are fetched again when it changes.
const standingOf = (campaign) =>
  JSON.stringify([campaign.state, campaign.team, campaign.tags, campaign.comment_revision, campaign.choice && campaign.revision]);
let standing = standingOf(JSON.parse(byId("campaign").dataset.standing));

async function draw(campaign) {
  if (campaign.revision <= revision) return;
  const view = await (await get(`/campaigns/${id}/view`)).json();
  await results.show(view);
  revision = view.revision;
  // The first answer was asked for with the page, and may be older than `campaign`.
  await draw(campaign);
}

/** Says whether the campaign is still under way. */
async function update() {
  const campaign = await (await get(`/api/v1/campaigns/${id}`)).json();
  const { state, message, progress, workers } = campaign;
  const open = ["queued", "running", "paused"].includes(state);
  // Partial results must not stand under the word "done".
  if (!open) await draw(campaign);
  if (standingOf(campaign) !== standing && (await refresh())) standing = standingOf(campaign);
  Object.assign(byId("progress"), { value: progress.fraction, hidden: !open });
  byId("workers").textContent = workers.length ? `Measuring on ${workers.join(", ")}` : "";
  tell(message, state === "failed" ? "error" : "");
  await draw(campaign);
  return open;
}

/** Waits until there may be news. A campaign that has ended still gets comments, which a hidden tab can do without. */
async function rest(isOpen) {
  const woken = new Promise((resolve) => (wake = resolve));
  await Promise.race([pause(isOpen ? 1.5 : 3), woken]);
  if (!isOpen && document.hidden) await woken;
}
let wake = () => {};
for (const name of ["refreshed", "visibilitychange"]) document.addEventListener(name, () => wake());

let isOpen = true;
while (true) {
  try {
    isOpen = await update();
  } catch (error) {
    if (error instanceof Refused) break;
    tell("The server cannot be reached. This page keeps trying.", "warning");
  }
  await rest(isOpen);
}
tell("You can no longer see this campaign. It was deleted or moved, your link has ended, or you are signed out.", "warning");
