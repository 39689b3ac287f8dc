// What the service names by a code, in the reader's words.
import { amount } from "./assets/format.js";
import { t, wordFor } from "./assets/words.js";

export const statusName = (status) => wordFor(`status.${status}`, status);
export const whyNot = ({ reason, message }) => wordFor(`why.${reason}`, message);

export function sentence({ kind, row, path = [], value, ...details }) {
  for (const name of ["amount", "sum"].filter((each) => details[each])) details[name] = amount(details[name]);
  const field = path.length > 0 && wordFor(`field.${path.at(-1)}`, path.at(-1));
  const place = [row && t("rowNumber", { row }), field, value && `“${value}”`].filter(Boolean).join(", ");
  const words = t(`problem.${kind}`, { ...details, status: statusName(details.status) });
  return place ? `${place}: ${words}` : words;
}

/** The service's own advice is the English. An outbox's case has its kind's, as in the service. */
export function nextStep({ kind = "", code, nextStep: own }) {
  const byKind = wordFor(`advice.${kind}`, own);
  return kind.startsWith("OUTBOX") && code !== "FIN-AUTH-001" ? byKind : wordFor(`advice.${code}`, byKind);
}
