// Values as people read them. Amounts stay strings: a float would round them.

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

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

export function duration(seconds) {
  if (seconds < 120) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

export const ago = (instant) => `${duration((Date.now() - new Date(instant)) / 1000)} ago`;

// Swedish writes local time in ISO order.
export const localTime = (instant) => new Date(instant).toLocaleString("sv");
