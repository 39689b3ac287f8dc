// Values as people read them. Amounts stay strings: a float would round them.

export const count = (number) => number.toLocaleString(document.documentElement.lang);

export function amount(text) {
  const [whole, fraction] = text.split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
}

export function sum(amounts) {
  const parts = amounts.map((text) => text.split("."));
  const scale = parts.reduce((most, [, fraction = ""]) => Math.max(most, fraction.length), 2);
  const units = parts.map(([whole, fraction = ""]) => BigInt(whole + fraction.padEnd(scale, "0")));
  const total = units.reduce((soFar, each) => soFar + each, 0n);
  const digits = (total < 0n ? -total : total).toString().padStart(scale + 1, "0");
  return `${total < 0n ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** An amount as the page shows it, or as people type it. None if it is no amount, or has two readings. */
export function readAmount(typed) {
  const text = typed
    .normalize("NFKC")
    .replace(/^¥|元$/g, "")
    .trim();
  if (/^(\d+|[1-9]\d{0,2}([, ]\d{3})+)(\.\d{1,2})?$/.test(text)) return text.replace(/[, ]/g, "");
  if (/^(\d+|[1-9]\d{0,2}([. ]\d{3})+),\d{1,2}$/.test(text)) return text.replace(/[. ]/g, "").replace(",", ".");
  return null;
}

function inUnits(seconds) {
  if (seconds < 120) return [Math.max(0, Math.round(seconds)), "second"];
  if (seconds < 7200) return [Math.round(seconds / 60), "minute"];
  if (seconds < 172800) return [Math.round(seconds / 3600), "hour"];
  return [Math.round(seconds / 86400), "day"];
}

export function duration(seconds) {
  const [number, unit] = inUnits(seconds);
  return number.toLocaleString(document.documentElement.lang, { style: "unit", unit });
}

export function ago(instant) {
  const [number, unit] = inUnits((Date.now() - new Date(instant)) / 1000);
  return new Intl.RelativeTimeFormat(document.documentElement.lang).format(-number, unit);
}

// Swedish writes local time in ISO order.
export const localTime = (instant) => new Date(instant).toLocaleString("sv");

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** JSON whose numbers become text, so that they keep their exact value. */
export const parseExactly = (text) => JSON.parse(text.replace(TOKEN, (it) => (it[0] === '"' ? it : `"${it}"`)));

export function fileSize(bytes) {
  const [number, unit] = bytes < 1e6 ? [Math.ceil(bytes / 1e3), "kilobyte"] : [bytes / 1e6, "megabyte"];
  return number.toLocaleString(document.documentElement.lang, { style: "unit", unit, maximumFractionDigits: 1 });
}
