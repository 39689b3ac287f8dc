// One form for each of the ship's types. Its ID is made when it opens, so saving twice writes one document.
import { Exact, call, randomId } from "./api.js";
import { FilePicker, Input, Lines, Readings } from "./lines.js";
import { Problem, html, useAction, useLoad, useState } from "./ui.js";
import { t } from "./words.js";

const localInput = (instant) => (isNaN(new Date(instant)) ? "" : new Date(instant).toLocaleString("sv").slice(0, 16).replace(" ", "T"));

const Day = ({ label, value, onValue }) => html`<${Input} type="date" label=${label} value=${value?.slice(0, 10)} onValue=${onValue} />`;
const Short = ({ label, value, onValue, required }) => html`<${Input} maxlength="256" ...${{ label, value, onValue, required }} />`;
const Moment = ({ label, value, onValue }) => html`<${Input} type="datetime-local" required label=${label}
  value=${localInput(value)} onValue=${(typed) => typed && onValue(new Date(typed).toISOString())} />`;
const Long = ({ label, value, onValue, required }) => html`<label class="field"><span>${t(label)}</span>
  <textarea rows="3" required=${required} value=${value ?? ""} onInput=${(event) => onValue(event.target.value)} /></label>`;

function Choice({ label, value, onValue, options, required }) {
  const unlisted = value && !options.some(([id]) => id === value) ? [[value, t(value)]] : [];
  return html`<label class="field"><span>${t(label)}</span>
    <select required=${required} value=${value ?? ""} onChange=${(event) => onValue(event.target.value)}>
      ${[["", "—"], ...unlisted, ...options].map(([id, text]) => html`<option key=${id} value=${id}>${text}</option>`)}
    </select></label>`;
}

const Priority = (field) => html`<${Choice} ...${field} options=${["low", "normal", "high", "urgent"].map((word) => [word, t(word)])} />`;

function Reference({ of, ...field }) {
  const { data } = useLoad(() => call("GET", ["documents"], { type: of, order: "newest", limit: 1000 }), [of], 0);
  return html`<${Choice} ...${field} options=${(data?.items ?? []).map(({ id, body }) => [id, body.name ?? body.description])} />`;
}

const required = true;
const ITEM = [["name", Short, { required }], ["partNumber", Short], ["unit", Short]];
export const FORMS = {
  requisition: [["lines", Lines], ["equipmentId", Reference, { of: "equipment" }], ["neededBy", Day], ["priority", Priority], ["text", Long]],
  report: [["kind", Short, { required }], ["reportedAt", Moment], ["text", Long], ["values", Readings]],
  stock_count: [["countedAt", Moment], ["lines", Lines]],
  work_completion: [
    ["repairOrderId", Reference, { of: "repair_order", required }], ["completedAt", Moment],
    ["text", Long, { required, label: "workDone" }], ["partsUsed", Lines],
  ],
  local_item: ITEM,
  equipment: ITEM,
};

const filled = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value instanceof Exact || value?.length));

function draftOf(type, { values, ...body }) {
  const moments = FORMS[type].filter(([, Kind]) => Kind === Moment).map(([name]) => [name, new Date().toISOString()]);
  return { ...Object.fromEntries(moments), ...body, values: Object.entries(values ?? {}).map(([name, value]) => ({ name, value })) };
}

function bodyOf(type, { values, ...draft }) {
  const body = filled(draft);
  for (const name of ["lines", "partsUsed"].filter((each) => body[each])) {
    body[name] = body[name].map((line) => filled({ ...line, quantity: new Exact(line.quantity) }));
  }
  if ("lines" in Object.fromEntries(FORMS[type]) && !body.lines) throw new Error(t("needsLine"));
  if (type === "requisition" && body.lines.some((line) => !+line.quantity.text)) throw new Error(t("aboveZero"));
  if (values.length) body.values = Object.fromEntries(values.map(({ name, value }) => [name, new Exact(value)]));
  if (Object.keys(body.values ?? {}).length < values.length) throw new Error(t("twice"));
  return body;
}

export function Form({ type, id: given, body = {}, names, onClose }) {
  const [id] = useState(given ?? randomId), [files, setFiles] = useState([]);
  const [draft, setDraft] = useState(() => draftOf(type, body));
  const { busy, error, run } = useAction();
  const save = (event) => (event.preventDefault(), run(async () => {
    await call("PUT", ["documents", type, id], {}, bodyOf(type, draft));
    for (const file of files) await call("PUT", ["attachments", type, id], { name: file.name }, file);
    onClose();
  }));
  return html`<form class="card sheet stack" onSubmit=${save}>
    <h1>${given ? `${t("edit")}: ${t("number")} ${id}` : t(`new.${type}`)}</h1>
    ${FORMS[type].map(([name, Kind, more]) => html`<${Kind} key=${name} type=${type} names=${names} label=${name} value=${draft[name]}
      onValue=${(value) => setDraft((old) => ({ ...old, [name]: value }))} ...${more} />`)}
    <div class="row">
      <${FilePicker} label="attach" multiple onChange=${(event) => setFiles([...event.target.files])} />
      ${files.map((file) => file.name).join(", ")}
    </div>
    <${Problem} error=${error} />
    <div class="row end">
      <button type="button" onClick=${onClose}>${t("cancel")}</button>
      <button class="primary" aria-disabled=${busy}>${t("save")}</button>
    </div>
  </form>`;
}
