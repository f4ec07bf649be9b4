// The page of one campaign. It asks the server for news until the campaign has ended.

import { ResultsPage } from "../report/results.js";
import { pause, refresh } from "./api.js";

const byId = (id) => document.getElementById(id);
const { id } = byId("campaign").dataset;

class Refused extends Error {}

/** The page's own query goes along, since it may hold a link's secret. */
async function get(address) {
  const response = await fetch(address + location.search);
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

/** The forms that speak of "this variant" follow the one on show. */
function followVariant() {
  const variant = byId("variant").querySelector("h2 code")?.textContent ?? "";
  for (const part of document.querySelectorAll("[data-with-variant]")) {
    part.hidden = !variant || variant === part.dataset.unless;
    part.querySelector("code").textContent = variant;
    const field = part.querySelector("[name=variant]");
    field.value = field.defaultValue = variant;
    const budget = part.querySelector("[name=budget]");
    if (budget) budget.value = budget.defaultValue = byId("variant").dataset.budget ?? "";
  }
}
new MutationObserver(followVariant).observe(byId("variant"), { childList: true, attributeFilter: ["data-budget"] });
document.addEventListener("refreshed", followVariant);

document.addEventListener("click", (event) => {
  const variant = event.target.closest("[data-show]")?.dataset.show;
  if (variant) results.choose(variant);
});

let revision = -1;
let standing = byId("campaign").dataset.standing;

async function draw(campaign) {
  if (campaign.revision <= revision) return;
  const view = await (await get(`/campaigns/${id}/view`)).json();
  await results.show(view);
  revision = view.revision;
  // The first answer was asked for with the page, and may be older than `campaign`.
  await draw(campaign);
}

/** Says whether there is more to come. */
async function update() {
  const campaign = await (await get(`/api/v1/campaigns/${id}`)).json();
  const { state, message, progress, workers, choice } = campaign;
  const open = ["queued", "running", "paused"].includes(state);
  // Partial results must not stand under the word "done".
  if (!open) await draw(campaign);
  if (`${state} ${choice}` !== standing) await refresh();
  standing = `${state} ${choice}`;
  Object.assign(byId("progress"), { value: progress.fraction, hidden: !open });
  byId("workers").textContent = workers.length ? `Measuring on ${workers.join(", ")}` : "";
  tell(message, state === "failed" ? "error" : "");
  await draw(campaign);
  return open;
}

let open = true;
while (open) {
  try {
    open = await update();
  } catch (error) {
    open = !(error instanceof Refused);
    const lost = "This campaign is no longer open to you: it was deleted, your link has ended, or you are signed out.";
    tell(open ? "The server cannot be reached. This page keeps trying." : lost, "warning");
  }
  await pause(1.5);
}
