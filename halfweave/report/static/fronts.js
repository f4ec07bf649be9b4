// One plot of error against speedup, bytes or energy, as the reader's budget, zoom and choice make it.

import { draw, ink } from "./plot.js";
import { element, figure, interval, ratio, size } from "./words.js";

const CROSSHAIR = { showspikes: true, spikemode: "across", spikethickness: -2, spikedash: "dot", spikecolor: "#8190a3" };
const MOST_POINTS = 600; // in one trace; a browser takes seconds to draw 10,000

function extentOf(values) {
  const low = values.reduce((least, value) => Math.min(least, value), Infinity);
  const high = values.reduce((most, value) => Math.max(most, value), -Infinity);
  return high - low || 1;
}

/** The id of one point in each cell of the finest grid that keeps them few. */
function oneForEachCell(points) {
  const width = extentOf(points.map(({ x }) => x));
  const height = extentOf(points.map(({ y }) => y));
  const origin = points[0];
  for (let rows = 80; ; rows *= 0.8) {
    const kept = new Map();
    for (const { id, x, y } of points) {
      const column = Math.round((2 * rows * (x - origin.x)) / width);
      const row = Math.round((rows * (y - origin.y)) / height);
      kept.set(column * 1000 + row, id);
      if (kept.size > MOST_POINTS) break;
    }
    if (kept.size <= MOST_POINTS) return [...kept.values()];
  }
}

export class FrontPlot {
  /** `on` has `choose(id)`, `point(id)` for the mouse, and `zoom(range)` in the units of the axis. */
  constructor(holder, on) {
    // A label on the plot would cover other points, so the one under the mouse is described below it.
    const readout = document.getElementById(`${holder.id}-readout`);
    Object.assign(this, { holder, on, readout, heights: null });
    this.describe(null);
  }

  setFigure(drawn) {
    this.figure = drawn;
    const traces = drawn.data.filter((trace) => trace.meta !== "failed");
    this.places = new Map();
    for (const trace of traces) {
      trace.customdata.forEach((id, index) => this.places.set(id, { x: trace.x[index], y: trace.y[index] }));
    }
  }

  async show(underBudget, chosen, zoom) {
    const { budget, view, variants } = underBudget;
    this.underBudget = underBudget;
    const layout = structuredClone(this.figure.layout);
    for (const axis of [layout.xaxis, layout.yaxis]) Object.assign(axis, CROSSHAIR);
    const place = budget === 0 ? view.goal.zero : budget;
    Object.assign(layout.shapes[1], { x0: place, x1: place, visible: place !== null });
    layout.shapes[1].label.text = `budget ${figure(budget)}`;
    if (zoom) Object.assign(layout.xaxis, { range: [...zoom], autorange: false });
    if (this.heights) layout.yaxis.range = [...this.heights];

    this.isThinned = false;
    const members = {
      others: (ids) => this.thinned(ids, layout),
      emulated: (ids) => this.thinned(ids, layout),
      unsafe: () => [...this.places.keys()].filter((id) => underBudget.isUnsafe(variants.get(id))),
      best: () => [underBudget.pick.id].filter((id) => this.places.has(id)),
    };
    const data = this.figure.data.map((trace) => {
      const ids = members[trace.meta]?.(trace.customdata);
      return { ...trace, ...(ids && this.at(ids)), hoverinfo: "none" };
    });
    if (this.places.has(chosen)) data.push(this.ring(variants.get(chosen)));

    const isNew = !this.holder.data;
    await draw(this.holder, { data, layout: { ...layout, legend: { ...layout.legend, uirevision: "kept" } } });
    if (isNew) this.listen();
  }

  at(ids) {
    const places = ids.map((id) => this.places.get(id));
    return { customdata: ids, x: places.map(({ x }) => x), y: places.map(({ y }) => y) };
  }

  /** The ids to draw: all if they are few, or else those in view, thinned out if need be. */
  thinned(ids, { xaxis, yaxis }) {
    if (ids.length <= MOST_POINTS) return ids;
    const isInside = (value, range) => !range || (value - range[0]) * (value - range[1]) <= 0;
    const along = (axis, value) => (axis.type === "log" ? Math.log10(value) : value);
    const points = ids
      .map((id) => {
        const { x, y } = this.places.get(id);
        return { id, x: along(xaxis, x), y: along(yaxis, y) };
      })
      .filter(({ x, y }) => isInside(x, xaxis.range) && isInside(y, yaxis.range));
    if (points.length <= MOST_POINTS) return points.map(({ id }) => id);
    this.isThinned = true;
    return oneForEachCell(points);
  }

  /** The trace that circles the chosen variant. */
  ring(variant) {
    const marker = { symbol: "circle-open", size: 26, color: ink() };
    const ring = { ...this.at([variant.id]), meta: "chosen", mode: "markers", cliponaxis: false, marker, hoverinfo: "skip", showlegend: false };
    if (this.holder.id !== "speedup" || !variant.speedup) return ring;
    const [value, low, high] = variant.speedup;
    return { ...ring, error_y: { array: [high - value], arrayminus: [value - low], thickness: 1, width: 3, color: ink() } };
  }

  describe(id) {
    const variant = this.underBudget?.variants.get(id);
    this.readout.classList.toggle("quiet", !variant);
    if (!variant) return this.readout.replaceChildren(this.readout.dataset.hint);
    if (variant.failure) return this.readout.replaceChildren("Click to list the variants that failed.");
    const { view } = this.underBudget;
    const figures = [
      `${view.goal.title} ${figure(variant.error)}`,
      view.isTimed ? `speedup ${interval(variant.speedup)}` : `${size(variant.bytes)} of buffers`,
      ...(variant.energy === null ? [] : [`${view.energyTitle.toLowerCase()} ${ratio(variant.energy)}`]),
      ...this.underBudget.tags(variant),
    ];
    this.readout.replaceChildren(element("strong", {}, figures.join(", ")), element("br"), variant.changes);
  }

  listen() {
    const { holder, on } = this;
    holder.on("plotly_click", ({ points }) => on.choose(points[0].customdata));
    holder.on("plotly_hover", ({ points, event }) => event?.isTrusted && on.point(points[0].customdata, this));
    holder.on("plotly_unhover", ({ event }) => event?.isTrusted && on.point(null, this));
    holder.on("plotly_relayout", (change) => {
      const isZoomed = (axis) => `${axis}.range[0]` in change || `${axis}.range[1]` in change;
      if ("xaxis.autorange" in change || "yaxis.autorange" in change || "xaxis.range" in change) {
        this.heights = null;
        on.zoom(null);
      } else if (isZoomed("xaxis") || isZoomed("yaxis")) {
        if (isZoomed("yaxis")) this.heights = [...holder.layout.yaxis.range];
        on.zoom([...holder.layout.xaxis.range]);
      }
    });
  }

  /** Marks a variant, as though the mouse were on it. */
  point(id) {
    const traces = this.holder.data;
    if (!traces) return;
    const curveNumber = traces.findIndex((trace) => trace.meta !== "failed" && trace.customdata.includes(id));
    if (curveNumber < 0) Plotly.Fx.unhover(this.holder);
    else Plotly.Fx.hover(this.holder, [{ curveNumber, pointNumber: traces[curveNumber].customdata.indexOf(id) }]);
  }
}
