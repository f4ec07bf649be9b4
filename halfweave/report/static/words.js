// Figures and variants in words, as wording.py and standing.py have them.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const digits = (value, count) => String(Number(value.toPrecision(count)));

export function figure(value) {
  if (value === null) return "–";
  const isPlain = value === 0 || (Math.abs(value) >= 0.01 && Math.abs(value) < 1000);
  return isPlain ? digits(value, 3) : value.toExponential(2).replace(/(?<=e[+-])\d$/, "0$&");
}

export function duration(seconds) {
  if (seconds === null) return "–";
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${digits(seconds * scale, 3)} ${unit}`;
}

export function size(bytes) {
  if (bytes === null) return "–";
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${digits(bytes / 1024 ** power, 4)} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

export const ratio = (value) => (value === null ? "–" : `${value.toFixed(2)}×`);

export function interval(found) {
  if (found === null) return "–";
  const [value, low, high] = found;
  return low === high ? ratio(value) : `${ratio(value)} (${low.toFixed(2)}–${high.toFixed(2)})`;
}

/** A campaign's variants under one budget. */
export class Standing {
  constructor(view, variants, budget) {
    Object.assign(this, { view, variants, budget, isOwn: budget === view.goal.budget });
    const none = { id: null, candidate: null, verdict: "No variant that was measured meets this budget.", findings: [] };
    this.pick = this.isOwn ? view.ownPick : (view.picks.findLast((pick) => this.meets(pick.from)) ?? none);
  }

  meets(error) {
    return error !== null && (this.budget === null || (this.view.goal.isFloor ? error >= this.budget : error <= this.budget));
  }

  isUnsafe(one) {
    return this.meets(one.error) && (one.failsElsewhere || (one.worstError !== null && !this.meets(one.worstError)));
  }

  remarks(one) {
    const marks = {
      best: one.id === this.pick.id,
      candidate: one.id === this.pick.candidate,
      smallest: this.isOwn && one.id === this.view.smallest && one.id !== this.pick.id,
      proven: one.isProvable && this.budget !== null && this.meets(one.worstError),
      "fails on other inputs": this.isUnsafe(one),
      "over budget": !one.failure && !this.meets(one.error),
    };
    return [...(one.failure ? [one.failure] : []), ...Object.keys(marks).filter((mark) => marks[mark]), ...one.remarks];
  }
}
