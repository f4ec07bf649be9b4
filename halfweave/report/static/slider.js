// Between a budget, the text that is typed for it, and the position of its slider.

import { figure } from "./words.js";

export function budgetIn(text) {
  const value = text?.trim() ? Number(text) : NaN;
  return Number.isFinite(value) && value >= 0 ? value : undefined;
}

// To the right the slider's budget gets looser, as on the plots. So it holds the budget's logarithm, or the negated
// budget if higher is better. Where a variant is exact, its first step is a budget of zero.

export function budgetOfSlider({ value, min }, { isFloor, zero }) {
  if (isFloor) return -value;
  if (zero && value === min) return 0;
  return Number((10 ** value).toPrecision(2));
}

export function sliderFor(budget, { goal, picks }) {
  const { isFloor, span, zero } = goal;
  const positionOf = (error) => (isFloor ? -error : Math.log10(error));
  const step = isFloor ? 0.5 : 0.05;
  let [min, max] = isFloor ? [-span[1], -span[0]] : span;
  if (zero) min -= step;
  // A pick starts at its worst error on any inputs, which can lie beyond the plots.
  max = Math.max(max, ...picks.map((pick) => Math.ceil(positionOf(pick.from))));
  return { min, max, step, value: budget === null ? max : Math.max(positionOf(budget), min) };
}

/** As short as it can be written without changing it. */
export function budgetText(budget) {
  if (budget === null) return "";
  return Number(figure(budget)) === budget ? figure(budget) : String(budget);
}
