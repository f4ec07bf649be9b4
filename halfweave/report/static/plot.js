// Draws Plotly figures in the page's own colours.

// Users' results stay on their machines, so there is no button that sends a chart elsewhere.
const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "autoScale2d", "toImage"]] };

// A page does not wait for Plotly's 5 MB with what it can show without.
const loaded = globalThis.Plotly ?? new Promise((done) => document.getElementById("plotly").addEventListener("load", done));

export const ink = () => getComputedStyle(document.body).color;

export async function draw(element, { data, layout }) {
  await loaded;
  const { color, fontFamily } = getComputedStyle(document.body);
  const modebar = { bgcolor: "rgba(0,0,0,0)", color: "#8190a3", activecolor: color };
  element.classList.add("drawn");
  return Plotly.react(element, data, { ...layout, font: { color, family: fontFamily }, modebar }, CONFIG);
}

/** Draws the figures that a template has put into `data-figure`. */
export function drawFigures(part) {
  const holders = [...part.querySelectorAll("[data-figure]")];
  return Promise.all(holders.map((holder) => draw(holder, JSON.parse(holder.dataset.figure))));
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  // Plotly keeps a figure's data and layout on its element.
  for (const element of document.querySelectorAll(".drawn")) draw(element, element);
});
