export const number = (value) =>
  value.toLocaleString(undefined, value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export const exact = (value, places) =>
  value.toLocaleString(undefined, { minimumFractionDigits: places, maximumFractionDigits: places });

export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;

export function bytes(value) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${number(value / 1024 ** power)} ${units[power]}`;
}

export function duration(millis) {
  if (millis < 1000) {
    return `${millis} ms`;
  }
  return millis < 120_000 ? `${number(millis / 1000)} s` : `${number(millis / 60_000)} min`;
}

export function clock(time) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString(undefined, { ...day, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
}

export function relative(time) {
  const minutes = (Date.parse(time) - Date.now()) / 60_000;
  if (Number.isNaN(minutes)) {
    return "never";
  }
  const [size, unit] = [[1440, "d"], [60, "h"], [1, "min"]].find(([size]) => Math.abs(minutes) >= size) ?? [];
  const span = size && `${Math.round(Math.abs(minutes) / size)} ${unit}`;
  return minutes < 0.5 ? (span ? `${span} ago` : "just now") : `in ${span ?? "1 min"}`;
}

export const clip = (text, most) => (String(text).length > most ? `${String(text).slice(0, most)}…` : String(text));
