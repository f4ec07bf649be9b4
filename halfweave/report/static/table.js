// The sortable table of variants.

import { duration, element, figure, interval, ratio, size } from "./words.js";

const PAGE = 25;
const LOOKS = { "team's choice": "chosen", best: "good", proven: "good", checked: "good", "fails on other inputs": "bad", "loses the change": "bad" };
// A narrow screen has room for those that are marked `narrow`.
const COLUMNS = {
  error: { title: (view) => view.goal.title, write: figure, narrow: () => true },
  speedup: { title: () => "Speedup (95% interval)", write: speedupCell, largestFirst: true, narrow: () => true },
  precision: { title: () => "From precision", write: ratio, largestFirst: true },
  overTuned: { title: () => "Over the best-tuned original", write: speedupCell, largestFirst: true },
  energy: { title: (view) => view.energyTitle, write: ratio },
  seconds: { title: () => "Time", write: duration },
  originalSeconds: { title: () => "Original's time then", write: duration },
  wholeSeconds: { title: () => "With transfers", write: duration },
  bytes: { title: () => "Buffers", write: size, narrow: (view) => !view.isTimed },
};

const classOf = (key, view) => (COLUMNS[key].narrow?.(view) ? "number" : "number wide-only");

function speedupCell(speedup) {
  const [value, ends] = interval(speedup).split(" ");
  return element("span", {}, value, " ", element("span", { className: "interval" }, ends ?? ""));
}

export class VariantTable {
  constructor(onSort) {
    [this.table, this.listed, this.more] = ["table", "listed", "more"].map((id) => document.getElementById(id));
    this.room = PAGE;
    this.table.tHead.addEventListener("click", (event) => {
      const key = event.target.closest("button")?.value;
      if (!key) return;
      const [first, second] = COLUMNS[key].largestFirst ? [`-${key}`, key] : [key, `-${key}`];
      onSort(this.order === first ? second : first);
    });
    this.more.addEventListener("click", () => {
      this.room *= 4;
      this.show(...this.last);
    });
  }

  show(underBudget, chosen, state) {
    this.last = [underBudget, chosen, state];
    const { view, variants } = underBudget;
    const leastErrorFirst = view.goal.isFloor ? "-error" : "error";
    this.order = Object.hasOwn(COLUMNS, state.sort?.replace(/^-/, "")) ? state.sort : leastErrorFirst;
    const members = this.sorted([...variants.values()].filter(this.filter(underBudget, chosen, state)));
    const shown = members.slice(0, this.room);
    const beyond = members.slice(this.room).filter((variant) => variant.id === chosen);
    const keys = Object.keys(COLUMNS).filter((key) => view.variants[key].some((value) => value !== null));

    const focused = this.table.contains(document.activeElement) ? document.activeElement.value : null;
    const titles = keys.map((key) => this.title(key, view));
    this.table.tHead.replaceChildren(element("tr", {}, element("th", {}, "Variant"), ...titles, element("th", { className: "wide-only" }, "Changes")));
    this.table.tBodies[0].replaceChildren(...[...shown, ...beyond].map((variant) => this.row(underBudget, variant, keys, chosen)));
    [...this.table.querySelectorAll("button")].find((button) => button.value === focused)?.focus({ preventScroll: true });

    const count = (number) => number.toLocaleString("en");
    const first = shown.length < members.length ? `The first ${count(shown.length)} of ` : "";
    this.listed.textContent = `${first}${count(members.length)}, out of ${count(variants.size)} measured.`;
    this.more.hidden = !first;
  }

  filter(underBudget, chosen, { show, zoom }) {
    const { goal, original, smallest, choice } = underBudget.view;
    const tests = {
      budget: (variant) => underBudget.meets(variant.worstError),
      all: () => true,
      failed: (variant) => variant.failure || underBudget.isUnsafe(variant),
    };
    const named = [original, smallest, choice?.id, underBudget.pick.id, underBudget.pick.candidate, chosen];
    const onFront = (variant) => variant.onFront || named.includes(variant.id);
    const test = Object.hasOwn(tests, show) ? tests[show] : onFront;
    const place = (error) => (goal.isFloor ? error : Math.log10(error || goal.zero));
    const inView = (variant) => !zoom || variant.failure || (place(variant.error) - zoom[0]) * (place(variant.error) - zoom[1]) <= 0;
    return (variant) => test(variant) && inView(variant);
  }

  /** What is unknown comes last, either way. */
  sorted(members) {
    const key = this.order.replace("-", "");
    const sign = key === this.order ? 1 : -1;
    const rankOf = (variant) => {
      if (variant[key] === null) return Infinity;
      return sign * (Array.isArray(variant[key]) ? variant[key][0] : variant[key]); // an interval, by its value
    };
    const ranked = members.map((variant) => ({ variant, rank: rankOf(variant) }));
    ranked.sort((a, b) => (a.rank === b.rank ? 0 : a.rank - b.rank));
    return ranked.map(({ variant }) => variant);
  }

  title(key, view) {
    const button = element("button", { type: "button", value: key }, COLUMNS[key].title(view));
    const cell = element("th", { className: classOf(key, view) }, button);
    cell.ariaSort = { [key]: "ascending", [`-${key}`]: "descending" }[this.order] ?? null;
    return cell;
  }

  row(underBudget, variant, keys, chosen) {
    const look = (tag) => (tag === variant.failure ? "bad" : (LOOKS[tag] ?? ""));
    const tags = underBudget.tags(variant).flatMap((tag) => [" ", element("span", { className: `tag ${look(tag)}` }, tag)]);
    const row = element(
      "tr",
      { ariaCurrent: variant.id === chosen ? "true" : null },
      element(
        "td",
        { className: "variant" },
        element("button", { type: "button", className: "link", value: variant.id }, variant.id),
        ...tags,
        element("div", { className: "narrow-only" }, variant.changes),
      ),
      ...keys.map((key) => element("td", { className: classOf(key, underBudget.view) }, COLUMNS[key].write(variant[key]))),
      element("td", { className: "changes wide-only" }, variant.changes),
    );
    row.dataset.variant = variant.id;
    return row;
  }

  point(id) {
    for (const row of this.table.tBodies[0].rows) row.classList.toggle("pointed", row.dataset.variant === id);
  }
}
