// Draws a campaign's results. The dashboard and the self-contained report both use it.
// What the reader has chosen is in the address, after the #: variant, budget, show, sort and zoom.

import { UnderBudget } from "./budget.js";
import { FrontPlot } from "./fronts.js";
import { drawFigures } from "./plot.js";
import { budgetIn, budgetOfSlider, budgetText, sliderFor } from "./slider.js";
import { VariantTable } from "./table.js";
import { element, figure } from "./words.js";

const byId = (id) => document.getElementById(id);

function stateInAddress() {
  const { variant, budget, show, sort, zoom } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const range = zoom?.split(",").map(Number);
  const isRange = range?.length === 2 && range.every(Number.isFinite);
  return { variant, budget: budgetIn(budget), show, sort, zoom: isRange ? range : undefined };
}

export class ResultsPage {
  /** `variantHtml` gives the panel of the variant with an id. */
  constructor(variantHtml) {
    this.variantHtml = variantHtml;
    this.state = stateInAddress();
    this.shown = new Map();
    const on = {
      choose: (id) => this.change(this.variants.get(id).failure ? { variant: id, show: "failed" } : { variant: id }),
      point: (id, from) => this.point(id, from),
      zoom: (range) => this.change({ zoom: range?.map((end) => Number(end.toPrecision(6))) }),
    };
    this.plots = { speedup: new FrontPlot(byId("speedup"), on), energy: new FrontPlot(byId("energy"), on) };
    this.table = new VariantTable((sort) => this.change({ sort }));
    this.listen();
  }

  listen() {
    const variantAt = (event) => event.target.closest("[data-variant]")?.dataset.variant;
    byId("table").addEventListener("click", (event) => {
      if (variantAt(event)) this.change({ variant: variantAt(event) });
    });
    byId("why").addEventListener("click", (event) => {
      if (variantAt(event)) this.choose(variantAt(event));
    });
    byId("summary").addEventListener("click", (event) => {
      const id = event.target.closest("[data-open]")?.dataset.open;
      if (id) this.change({ variant: id }).then(() => this.loading).then(() => byId("diff")?.scrollIntoView({ block: "center" }));
    });
    byId("table").addEventListener("mouseover", (event) => this.point(variantAt(event)));
    byId("table").addEventListener("mouseleave", () => this.point(null));
    byId("show").addEventListener("change", (event) => this.change({ show: event.target.value }));
    byId("unzoom").addEventListener("click", () => {
      for (const plot of Object.values(this.plots)) plot.heights = null;
      this.change({ zoom: undefined });
    });
    // A new budget shows its own best.
    const setBudget = (budget) => this.change({ budget, variant: undefined });
    byId("own-budget").addEventListener("click", () => setBudget(undefined).then(() => byId("budget").focus()));
    byId("budget-slider").addEventListener("input", ({ target }) => setBudget(budgetOfSlider(target, this.view.goal)));
    byId("budget").addEventListener("change", ({ target }) => {
      const isWrong = target.value.trim() && budgetIn(target.value) === undefined;
      target.setCustomValidity(isWrong ? "Give a number that is not negative, such as 1e-4 or 0.001." : "");
      if (target.reportValidity()) setBudget(budgetIn(target.value));
    });
    addEventListener("hashchange", () => {
      this.state = stateInAddress();
      if (this.view) this.redraw();
    });
  }

  async show(view) {
    this.view = view;
    const columns = Object.entries(view.variants);
    const row = (index) => Object.fromEntries(columns.map(([name, values]) => [name, values[index]]));
    this.variants = new Map(view.variants.id.map((id, index) => [id, row(index)]));
    this.panel = null;
    for (const name of ["caveats", "warnings"]) {
      byId(name).replaceChildren(...view[name].map((text) => element("p", { className: "notice warning" }, text)));
    }
    this.replace("facts", view.facts);
    this.replace("time-by-kernel", view.kernels);
    byId("time-by-kernel").hidden = !view.kernels;
    byId("about-times").hidden = !view.isTimed;
    byId("more-about").hidden = false;
    this.replace("why", view.why);
    byId("no-energy").textContent = view.noEnergy ?? "";
    byId("front-title").textContent = `Error against ${view.isTimed ? "speedup" : "buffer size"}`;
    byId("energy-title").textContent = `Error against ${view.energyTitle.toLowerCase()}`;
    byId("energy-card").hidden = !view.figures.energy;
    byId("measured").hidden = byId("budget-row").hidden = !this.variants.size;
    for (const [name, drawn] of Object.entries(view.figures)) if (drawn) this.plots[name].setFigure(drawn);
    const hasNewLimits = this.replace("limits", view.limits);
    byId("limits").hidden = !view.limits;
    await this.redraw();
    if (hasNewLimits) await drawFigures(byId("limits"));
  }

  async choose(id) {
    await this.change({ variant: id });
    byId("variant").scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  change(changes) {
    Object.assign(this.state, changes);
    return this.redraw().then(() => {
      const given = Object.entries(this.state).filter(([, value]) => value !== undefined);
      // A notebook's frame has no address of its own.
      if (location.protocol !== "about:") history.replaceState(null, "", `#${new URLSearchParams(given)}`);
    });
  }

  /** Changes that come while it draws, as from a dragged slider, are drawn together afterwards. */
  redraw() {
    this.next ??= Promise.allSettled([this.drawing]).then(() => {
      this.next = null;
      return (this.drawing = this.drawNow());
    });
    return this.next;
  }

  async drawNow() {
    const { view, state, variants } = this;
    const underBudget = (this.underBudget = new UnderBudget(view, variants, state.budget));
    const { lead } = underBudget;
    const chosen = variants.has(state.variant) ? state.variant : (lead.candidate ?? lead.id ?? view.original);
    this.drawLead(lead);
    if (!variants.size) return;
    this.drawBudget(underBudget);
    this.loading = this.drawPanel(chosen);
    this.followBudget();
    byId("show").value = state.show ?? "front";
    byId("unzoom").hidden = !state.zoom;
    this.table.show(underBudget, chosen, state);
    const plots = Object.values(this.plots).filter((plot) => plot.figure);
    for (const plot of plots) await plot.show(underBudget, chosen, state.zoom);
    byId("thinned").hidden = !plots.some((plot) => plot.isThinned);
    await new Promise((resolve) => setTimeout(resolve));
  }

  drawLead({ title, verdict, headline, findings, id, candidate, saving }) {
    const shown = candidate ?? id;
    byId("verdict-title").replaceChildren(title, " ", ...(shown && headline ? [element("code", {}, shown)] : []));
    // Where there are large figures, the sentence only repeats them, and is left to screen readers.
    Object.assign(byId("verdict"), { textContent: verdict, className: headline ? "unseen" : "verdict" });
    this.replace("headline", headline);
    byId("smaller").hidden = !saving;
    byId("smaller").querySelector("span").textContent = saving ?? "";
    byId("smaller").querySelector("button").dataset.open = this.view.smallest ?? "";
    byId("findings").replaceChildren(...findings.map((text) => element("li", {}, text)));
  }

  /** Puts the budget under each large error, and into the links to variants' pages and exports. */
  followBudget() {
    const { underBudget } = this;
    for (const line of document.querySelectorAll(".against-budget")) {
      line.textContent = underBudget.aboutBudget(Number(line.dataset.error));
    }
    // The page's own address may hold a read-only link's secret.
    const secret = new URLSearchParams(location.search).get("link");
    // With no budget in its address, the team's choice is judged by the one that it was chosen under.
    const hasBudget = underBudget.budget !== null && (!underBudget.isOwn || this.view.choice);
    for (const link of document.querySelectorAll(":is(#ship, #variant) a.button[href^='/']")) {
      const query = new URLSearchParams(link.search);
      if (secret) query.set("link", secret);
      if (hasBudget) query.set("budget", underBudget.budget);
      else query.delete("budget");
      link.search = query;
    }
  }

  drawBudget(underBudget) {
    const { title, isFloor, budget: own } = this.view.goal;
    const { budget, isOwn } = underBudget;
    const text = budgetText(budget);
    Object.assign(byId("budget-slider"), sliderFor(budget, this.view), { ariaValueText: text || "none" });
    if (this.shownBudget !== text) Object.assign(byId("budget"), { value: text }).setCustomValidity("");
    this.shownBudget = text;
    byId("budget-metric").textContent = `${title} ${isFloor ? "at least" : "at most"}`;
    const back = own === null ? "Back to no budget" : `Back to the campaign's own, ${figure(own)}`;
    byId("own-budget").textContent = this.view.choice ? "Back to the team's choice" : back;
    byId("other-budget").hidden = this.view.choice ? this.state.budget === undefined : isOwn;
    byId("variant").classList.toggle("other-budget", !isOwn);
    byId("variant").dataset.budget = budget ?? "";
    for (const chip of byId("why").querySelectorAll("[data-alone]")) {
      chip.className = `chip ${underBudget.meets(this.variants.get(chip.dataset.variant).worstError) ? "good" : "bad"}`;
    }
  }

  async drawPanel(id) {
    if (this.panel === id) return;
    this.panel = id;
    byId("variant").ariaBusy = "true";
    const html = await (this.view.panels?.[id] ?? this.variantHtml(id));
    if (this.panel !== id) return; // another was chosen meanwhile
    if (html === null) this.panel = null;
    byId("variant").ariaBusy = "false";
    if (this.replace("variant", html ?? '<p class="notice warning">That variant could not be loaded.</p>')) {
      this.followBudget();
      await drawFigures(byId("variant"));
    }
  }

  /** The mouse is on a variant, so the other views show which. */
  point(id, from) {
    this.table.point(id);
    for (const plot of Object.values(this.plots)) {
      plot.describe(id);
      if (plot !== from) plot.point(id);
    }
  }

  /** Gives whether it changed anything. The HTML comes from templates that escape users' text. */
  replace(id, html) {
    if (this.shown.get(id) === html) return false;
    this.shown.set(id, html);
    for (const plot of byId(id).querySelectorAll(".drawn")) Plotly.purge(plot);
    byId(id).innerHTML = html;
    return true;
  }
}
