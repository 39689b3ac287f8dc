// A problem that the service names, as a sentence with its place: "Line 3, Quantity: must be above zero."
import { when } from "./shown.js";
import { t, wordFor } from "./words.js";

function placeOf({ row, path = [], value }) {
  const [field, index, inner] = path;
  let steps = path.slice(0, 1).map((name) => wordFor(`field.${name}`, name));
  if (field === "values" && index !== undefined) {
    steps = [t("readingNamed", { name: index })];
  } else if (index !== undefined) {
    steps = [t("lineNumber", { number: Number(index) + 1 }), inner && wordFor(`field.${inner}`, inner)];
  }
  const place = [row && t("rowNumber", { number: row }), ...steps].filter(Boolean).join(", ");
  return value ? `${place} ${t("quoted", { text: value })}` : place;
}

export function sentence(problem) {
  const { kind, field, date, clock } = problem;
  const details = { ...problem, field: field && t(`field.${field}`), date: when(date), clock: when(clock) };
  const place = placeOf(problem);
  return [place, t(`problem.${kind}`, details)].filter(Boolean).join(": ");
}
