// Draws a campaign's results. The dashboard and the self-contained report both use it.

const byId = (id) => document.getElementById(id);

export class ResultsPage {
  /** `variantHtml` gives the panel of the variant with an id. */
  constructor(variantHtml) {
    this.variantHtml = variantHtml;
    this.chosen = new URLSearchParams(location.hash.slice(1)).get("variant");
    this.shown = new Map();
    byId("tables").addEventListener("click", (event) => {
      const row = event.target.closest("[data-variant]");
      if (row) this.choose(row.dataset.variant);
    });
  }

  async show(view) {
    this.view = view;
    this.replace("summary", view.summary);
    this.replace("tables", view.tables);
    byId("no-energy").textContent = view.figures.energy ? "" : (view.noEnergy ?? "No energy figures yet.");
    byId("energy-card").classList.toggle("empty", !view.figures.energy);
    await this.refresh();
  }

  async choose(id) {
    this.chosen = id;
    history.replaceState(null, "", `#variant=${id}`);
    await this.refresh();
    byId("variant").scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  async refresh() {
    const id = this.chosen ?? this.view.best;
    for (const [name, figure] of Object.entries(this.view.figures)) {
      if (figure) await this.draw(byId(name), figure, id);
    }
    const html = id && (await this.variantHtml(id));
    // Another point may have been clicked meanwhile.
    if (html && id === (this.chosen ?? this.view.best)) this.replace("variant", html);
    for (const row of document.querySelectorAll("[data-variant]")) {
      row.classList.toggle("chosen", row.dataset.variant === id);
    }
  }

  /** The HTML comes from templates that escape users' text. What the reader has unfolded stays so. */
  replace(id, html) {
    if (this.shown.get(id) === html) return;
    this.shown.set(id, html);
    const open = [...byId(id).querySelectorAll("details[open]")].map((details) => details.id);
    byId(id).innerHTML = html;
    for (const details of byId(id).querySelectorAll("details")) details.open = open.includes(details.id);
  }

  async draw(element, figure, chosen) {
    const { color, fontFamily } = getComputedStyle(document.body);
    const data = structuredClone(figure.data);
    const holder = data.find((trace) => trace.customdata.includes(chosen));
    if (holder) {
      const at = holder.customdata.indexOf(chosen);
      const ring = { symbol: "circle-open", size: 26, color };
      data.push({ x: [holder.x[at]], y: [holder.y[at]], mode: "markers", marker: ring, hoverinfo: "skip", showlegend: false });
    }
    const layout = { ...structuredClone(figure.layout), font: { color, family: fontFamily } };
    const isNew = !element.data;
    // Users' results stay on their machines, so there is no button that sends a chart elsewhere.
    const buttons = [["zoom2d", "pan2d", "resetScale2d", "toImage"]];
    await Plotly.react(element, data, layout, { responsive: true, displaylogo: false, modeBarButtons: buttons });
    if (isNew) element.on("plotly_click", (event) => this.choose(event.points[0].customdata));
  }
}
