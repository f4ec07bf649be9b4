// The sortable table of variants.

import { duration, element, figure, interval, ratio, size } from "./words.js";

const PAGE = 25;
const LOOKS = { best: "good", proven: "good", "fails on other inputs": "bad", "loses the change": "bad" };
// Each has a title, a way to write its values, and whether the largest are wanted first.
const COLUMNS = {
  error: [null, figure],
  speedup: ["Speedup (95% interval)", interval, true],
  overTuned: ["Over the best-tuned original", interval, true],
  formats: ["Formats alone", ratio, true],
  energy: [null, ratio],
  seconds: ["Time", duration],
  wholeSeconds: ["With transfers", duration],
  bytes: ["Buffers", size],
};

export class VariantTable {
  constructor(onSort) {
    [this.table, this.listed, this.more] = ["table", "listed", "more"].map((id) => document.getElementById(id));
    this.room = PAGE;
    this.table.tHead.addEventListener("click", (event) => {
      const key = event.target.closest("button")?.value;
      if (!key) return;
      const [first, second] = COLUMNS[key][2] ? [`-${key}`, key] : [key, `-${key}`];
      onSort(this.order === first ? second : first);
    });
    this.more.addEventListener("click", () => {
      this.room *= 4;
      this.show(...this.last);
    });
  }

  show(standing, chosen, state) {
    this.last = [standing, chosen, state];
    const { view, variants } = standing;
    this.order = Object.hasOwn(COLUMNS, state.sort?.replace(/^-/, "")) ? state.sort : view.goal.isFloor ? "-error" : "error";
    const members = this.sorted([...variants.values()].filter(this.filter(standing, chosen, state)));
    const shown = members.slice(0, this.room);
    const beyond = members.slice(this.room).filter((one) => one.id === chosen);
    const keys = Object.keys(COLUMNS).filter((key) => view.variants[key].some((value) => value !== null));

    const focused = this.table.contains(document.activeElement) && document.activeElement.value;
    const titles = keys.map((key) => this.title(key, COLUMNS[key][0] ?? (key === "energy" ? view.energyTitle : view.goal.title)));
    this.table.tHead.replaceChildren(element("tr", {}, element("th", {}, "Variant"), ...titles, element("th", {}, "Changes")));
    this.table.tBodies[0].replaceChildren(...[...shown, ...beyond].map((one) => this.row(standing, one, keys, chosen)));
    [...this.table.querySelectorAll("button")].find((button) => button.value === focused)?.focus({ preventScroll: true });

    const count = (number) => number.toLocaleString("en");
    const first = shown.length < members.length ? `The first ${count(shown.length)} of ` : "";
    this.listed.textContent = `${first}${count(members.length)}, out of ${count(variants.size)} measured.`;
    this.more.hidden = !first;
  }

  filter(standing, chosen, { show, zoom }) {
    const { goal, original, smallest } = standing.view;
    const tests = {
      budget: (one) => standing.meets(one.worstError),
      all: () => true,
      failed: (one) => one.failure || standing.isUnsafe(one),
    };
    const onFront = (one) => one.onFront || [original, smallest, standing.pick.id, standing.pick.candidate, chosen].includes(one.id);
    const test = Object.hasOwn(tests, show) ? tests[show] : onFront;
    const place = (error) => (goal.isFloor ? error : Math.log10(error || goal.zero));
    const inView = (one) => !zoom || one.failure || (place(one.error) - zoom[0]) * (place(one.error) - zoom[1]) <= 0;
    return (one) => test(one) && inView(one);
  }

  /** What is unknown comes last, either way. */
  sorted(members) {
    const key = this.order.replace("-", "");
    const sign = key === this.order ? 1 : -1;
    const value = (one) => (one[key] === null ? Infinity : sign * (one[key][0] ?? one[key]));
    return members.map((one) => [value(one), one]).sort(([a], [b]) => (a > b) - (a < b)).map(([, one]) => one);
  }

  title(key, text) {
    const cell = element("th", { className: "number" }, element("button", { type: "button", value: key }, text));
    cell.ariaSort = { [key]: "ascending", [`-${key}`]: "descending" }[this.order] ?? null;
    return cell;
  }

  row(standing, one, keys, chosen) {
    const look = (remark) => (remark === one.failure ? "bad" : (LOOKS[remark] ?? ""));
    const tags = standing.remarks(one).flatMap((remark) => [" ", element("span", { className: `tag ${look(remark)}` }, remark)]);
    const row = element(
      "tr",
      { ariaCurrent: one.id === chosen ? "true" : null },
      element("td", {}, element("button", { type: "button", className: "link", value: one.id }, one.id)),
      ...keys.map((key) => element("td", { className: "number" }, COLUMNS[key][1](one[key]))),
      element("td", { className: "changes" }, one.changes, ...tags),
    );
    row.dataset.variant = one.id;
    return row;
  }

  point(id) {
    for (const row of this.table.tBodies[0].rows) row.classList.toggle("pointed", row.dataset.variant === id);
  }
}
