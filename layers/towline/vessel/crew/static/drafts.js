// What a form holds. It is kept in the browser until it is saved or discarded.
//
// A number in a draft is the text that was typed, which the service reads, or else `{ exact }` as it was stored.
import { call, Exact, randomId } from "./api.js";
import { offsetAt } from "./shown.js";
import { failure } from "./words.js";

const ITEM = { name: "text", partNumber: "text", unit: "text" };
export const FORMS = {
  requisition: { lines: "lines", equipmentId: "equipment", neededBy: "day", priority: "priority", text: "long" },
  report: { kind: "text", reportedAt: "moment", text: "long", values: "readings" },
  stock_count: { countedAt: "moment", lines: "lines" },
  delivery: { receivedAt: "moment", requisitionId: "requisition", lines: "lines" },
  work_completion: { repairOrderId: "repair_order", completedAt: "moment", text: "long", partsUsed: "lines" },
  local_item: ITEM,
  equipment: ITEM,
};
const PREFIX = "draft ";
const UNTOUCHED_KEPT_MS = 86_400_000;
const THIS_PAGE = randomId();

export const localText = (instant) => instant.toLocaleString("sv").replace(" ", "T");
export const withExact = ({ quantity, ...line }) => ({ ...line, quantity: quantity ? { exact: quantity } : "" });

function fieldsOf(type, body) {
  const now = new Date();
  const field = ([name, kind]) => {
    if (kind === "lines") return [name, (body[name] ?? []).map(withExact)];
    if (kind === "readings") {
      return [name, Object.entries(body[name] ?? {}).map(([reading, exact]) => ({ name: reading, value: { exact } }))];
    }
    return [name, body[name] ?? (kind === "moment" ? localText(now) + offsetAt(now) : "")];
  };
  return Object.fromEntries(Object.entries(FORMS[type]).map(field));
}

export function newDraft(type, body = {}, names = {}, files = []) {
  const fields = { ...fieldsOf(type, body), files };
  const { withoutCode } = body;
  return { key: randomId(), type, id: randomId(), was: fields, fields, names, withoutCode, openedAt: Date.now() };
}

export function toEdit({ document, names }) {
  const { type, id, revisionId, body, attachments, state, receipt } = document;
  const files = attachments.map(({ name, size, sha256 }) => ({ name, size, sha256 }));
  return { ...newDraft(type, body, names, files), id, base: revisionId, state, receipt };
}

const isFilled = (value) => value instanceof Exact || (typeof value === "string" ? value.trim() : value?.length);
const filled = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => isFilled(value)));
const number = (value) => (value?.exact ? new Exact(value.exact) : value);

/** A file with a reduced copy is sent as that, unless the crew has chosen the original. */
export const chosen = (file) => (file.reduced && !file.wantsOriginal ? file.reduced : file);

function bodyOf({ type, fields: { files: _, values, ...fields } }) {
  const body = filled(fields);
  for (const name of ["lines", "partsUsed"].filter((each) => body[each])) {
    body[name] = body[name].map((line) => filled({ ...line, quantity: number(line.quantity) }));
  }
  if (FORMS[type].lines && !body.lines) throw failure("needsLine");
  const readings = (values ?? []).filter(({ name, value }) => name?.trim() || value);
  if (readings.some(({ name }) => !name?.trim())) throw failure("needsReadingName");
  if (new Set(readings.map(({ name }) => name)).size < readings.length) throw failure("sameReadingTwice");
  if (readings.length) body.values = Object.fromEntries(readings.map(({ name, value }) => [name, number(value) ?? ""]));
  return body;
}

export function saveDraft(draft, confirmDate) {
  const file = ({ name, size, sha256, uploadId }) => ({ name, size: new Exact(size), sha256, uploadId });
  const attachments = draft.fields.files.map(chosen).map(file);
  const form = { formId: `${draft.key}-${THIS_PAGE}`, base: draft.base, body: bodyOf(draft), attachments, confirmDate };
  return call("POST", ["forms", draft.type, draft.id], {}, form);
}

/** The same for two values that a person takes for the same. */
export function essence(value) {
  if (Array.isArray(value)) return JSON.stringify(value.map(essence));
  if (!value || typeof value !== "object") return value || "";
  if (value.exact) return value.exact;
  const fields = Object.entries(value.sha256 ? { sha256: chosen(value).sha256, name: chosen(value).name } : value);
  const given = fields.filter(([, inner]) => inner).map(([name, inner]) => [name, essence(inner)]);
  return JSON.stringify(given.sort());
}

export const isChanged = ({ was, fields }) => Object.keys(was).some((name) => differ(was[name], fields[name]));
export const differ = (one, other) => one !== other && essence(one) !== essence(other);

export function withNames(names, more) {
  const kinds = Object.keys({ ...names, ...more });
  return Object.fromEntries(kinds.map((kind) => [kind, { ...names[kind], ...more[kind] }]));
}

/** Says whether the browser had room for it. */
export function keep(draft) {
  try {
    localStorage.setItem(PREFIX + draft.key, JSON.stringify(draft));
    return true;
  } catch {
    return false;
  }
}

export const kept = (key) => JSON.parse(localStorage.getItem(PREFIX + key));

export function dropUploads(files) {
  for (const { uploadId } of files.flatMap((file) => [file, file.reduced ?? {}])) {
    if (uploadId) call("DELETE", ["uploads"], { uploadId }).catch(() => {}); // the service drops old ones by itself
  }
}

export function forget(draft) {
  localStorage.removeItem(PREFIX + draft.key);
  dropUploads(draft.fields.files);
}

/** Those with work in them. */
export function keptDrafts() {
  const keys = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
  const drafts = keys.map((name) => kept(name.slice(PREFIX.length)));
  drafts.filter((each) => each.openedAt < Date.now() - UNTOUCHED_KEPT_MS && !isChanged(each)).forEach(forget);
  return drafts.filter(isChanged);
}
