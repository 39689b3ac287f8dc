// Numbers, times and names as the crew reads them.
import { language, t } from "./words.js";

const SLOW_LINK_BYTES_PER_SECOND = 22_000 / 8;
const locale = () => (language === "ru" ? "ru" : "en-GB");

export const decimal = (text) => (language === "ru" ? text?.replace(".", ",") : text);
export const count = (number) => Number(number).toLocaleString(locale());
export const isDay = (text) => text?.length === 10;

/** A time without an offset counts as UTC. */
export const instantOf = (text) => new Date(/[T ][\d:.]+$/i.test(text) ? `${text}Z` : text);

/** Such as +03:00. */
export function offsetAt(instant) {
  const minutes = -instant.getTimezoneOffset();
  const [hours, rest] = [Math.trunc(Math.abs(minutes) / 60), Math.abs(minutes) % 60];
  return `${minutes < 0 ? "-" : "+"}${String(hours).padStart(2, "0")}:${String(rest).padStart(2, "0")}`;
}

export function when(text) {
  const instant = instantOf(text);
  if (!text || Number.isNaN(instant.getTime())) return text;
  if (isDay(text)) return instant.toLocaleDateString(locale(), { dateStyle: "medium", timeZone: "UTC" });
  return `${instant.toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" })} UTC${offsetAt(instant)}`;
}

export function size(bytes) {
  const megabytes = bytes / 1_000_000; // as airtime is billed
  if (megabytes < 1) return t("kilobytes", { number: Math.ceil(bytes / 1000) });
  return t("megabytes", { number: decimal(megabytes.toFixed(1)) });
}

export function sizeAndTime(bytes) {
  const minutes = Math.round(bytes / SLOW_LINK_BYTES_PER_SECOND / 60);
  if (minutes < 1) return t("underAMinute", { size: size(bytes) });
  if (minutes < 120) return t("aboutMinutes", { size: size(bytes), minutes });
  return t("aboutHours", { size: size(bytes), hours: Math.round(minutes / 60) });
}

export const known = (names, field, id) => (Object.hasOwn(names[field] ?? {}, id) ? names[field][id] : undefined);
export const named = (names, field, id) => known(names, field, id) ?? id;

/** What tells two items of one name apart. */
export function codesOf(names, { itemId, partNumber }) {
  const part = partNumber ?? known(names, "partNumber", itemId);
  return [itemId && t("codeIs", { code: itemId }), part && t("partNumberIs", { part })].filter(Boolean).join(" · ");
}

export const itemName = (names, line) => line.description ?? named(names, "itemId", line.itemId);

export function repairOrder(names, id) {
  const equipment = named(names, "equipmentId", known(names, "repairedEquipment", id));
  return [t("numberIs", { id }), equipment, known(names, "repairOrderId", id)].filter(Boolean).join(" · ");
}

/** As the service compares text, near enough to narrow a list. */
export const folded = (text) => text.normalize("NFKC").toLowerCase().replaceAll("ё", "е");

/** One reading of an ambiguous number, spelled so that it has no other. */
export function unambiguous(number) {
  if (!number.includes(".")) return t("asWhole", { number });
  return t("asFraction", { number: decimal(number.replace(/\.?0+$/, "")) });
}
