// Draws the plots of a page that has nothing else to script. A click on a compared point opens its variant.

import { drawFigures } from "../report/plot.js";

await drawFigures(document);
document.querySelector("#compared .plot")?.on("plotly_click", ({ points }) => location.assign(points[0].customdata));
