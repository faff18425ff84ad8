// Figures as short text. A missing one is a dash.

const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const plain = (value) => tenths.format(Math.abs(value) < 100 ? value : Math.round(value));
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function count(value) {
  if (typeof value !== "number") return value ?? "–";
  return value < 10000 ? plain(value) : compact.format(value);
}

// From how many seconds each unit is used, and its length.
const UNITS = [[172800, 86400, "d"], [7200, 3600, "h"], [120, 60, "min"], [1, 1, "s"], [1e-3, 1e-3, "ms"], [0, 1e-6, "µs"]];

export function duration(seconds) {
  if (typeof seconds !== "number") return seconds ?? "–";
  if (seconds === 0) return "0";
  const size = Math.abs(seconds);
  const [, length, unit] = UNITS.find(([from]) => size >= from);
  return `${plain(seconds / length)} ${unit}`;
}

export function moment(seconds) {
  if (typeof seconds !== "number") return seconds ?? "–";
  return `${new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

export function place(origin) {
  return origin ? `${origin.file.split("/").slice(-2).join("/")}:${origin.line}` : "";
}

export const age = (seconds) => `${seconds < 1 ? "0 s" : duration(Math.floor(seconds))} old`;
