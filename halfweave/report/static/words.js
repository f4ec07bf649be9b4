// Figures in words, as wording.py has them.

export function element(tag, properties = {}, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

const digits = (value, count) => String(Number(value.toPrecision(count)));

export function figure(value) {
  if (value === null) return "–";
  const isPlain = value === 0 || (Math.abs(value) >= 0.01 && Math.abs(value) < 1000);
  return isPlain ? digits(value, 3) : value.toExponential(2).replace(/(?<=e[+-])\d$/, "0$&");
}

export function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds >= 1) return `${digits(seconds, 3)} s`;
  if (seconds >= 1e-3) return `${digits(seconds * 1e3, 3)} ms`;
  return `${digits(seconds * 1e6, 3)} µs`;
}

export function size(bytes) {
  if (bytes === null) return "–";
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${digits(bytes / 1024 ** power, 4)} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

export const ratio = (value) => (value === null ? "–" : `${value.toFixed(2)}×`);

export function interval(speedup) {
  if (speedup === null) return "–";
  const [value, low, high] = speedup;
  return low === high ? ratio(value) : `${ratio(value)} (${low.toFixed(2)}–${high.toFixed(2)})`;
}
