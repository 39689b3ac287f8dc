// One form for each of the ship's types. Its ID is made when it opens, so saving twice writes one document.
import { call, Exact, randomId } from "./api.js";
import { FilePicker, Input, Lines, Readings } from "./lines.js";
import { html, Problem, useAction, useLoad, useState } from "./ui.js";
import { t } from "./words.js";

function localInput(text) {
  const instant = new Date(text);
  return Number.isNaN(instant.getTime()) ? "" : instant.toLocaleString("sv").slice(0, 16).replace(" ", "T");
}

const Day = ({ label, value, onValue }) => html`
  <${Input} type="date" label=${label} value=${value?.slice(0, 10)} onValue=${onValue} />`;
const Short = ({ label, value, onValue, required }) => html`
  <${Input} maxlength="256" label=${label} value=${value} onValue=${onValue} required=${required} />`;
const Moment = ({ label, value, onValue }) => html`
  <${Input} type="datetime-local" required label=${label} value=${localInput(value)}
    onValue=${(typed) => typed && onValue(new Date(typed).toISOString())} />`;
const Long = ({ label, value, onValue, required }) => html`
  <label class="field"><span>${t(label)}</span>
    <textarea rows="3" required=${required} value=${value ?? ""} onInput=${(event) => onValue(event.target.value)} />
  </label>`;

function Choice({ label, value, onValue, options, required }) {
  const unlisted = value && !options.some(([id]) => id === value) ? [[value, t(value)]] : [];
  return html`<label class="field"><span>${t(label)}</span>
    <select required=${required} value=${value ?? ""} onChange=${(event) => onValue(event.target.value)}>
      ${[["", "—"], ...unlisted, ...options].map(([id, text]) => html`<option key=${id} value=${id}>${text}</option>`)}
    </select></label>`;
}

const Priority = (field) => html`
  <${Choice} ...${field} options=${["low", "normal", "high", "urgent"].map((word) => [word, t(word)])} />`;

function Reference({ of, ...field }) {
  const { data } = useLoad(() => call("GET", ["documents"], { type: of, order: "newest", limit: 1000 }), [of], 0);
  const live = (data?.items ?? []).filter((each) => !each.cancelled);
  const options = live.map(({ id, body }) => [id, body.name ?? body.description]);
  return html`<${Choice} ...${field} options=${options} />`;
}

const ITEM = [
  ["name", Short, { required: true }],
  ["partNumber", Short],
  ["unit", Short],
];
export const FORMS = {
  requisition: [
    ["lines", Lines],
    ["equipmentId", Reference, { of: "equipment" }],
    ["neededBy", Day],
    ["priority", Priority],
    ["text", Long],
  ],
  report: [
    ["kind", Short, { required: true }],
    ["reportedAt", Moment],
    ["text", Long],
    ["values", Readings],
  ],
  stock_count: [
    ["countedAt", Moment],
    ["lines", Lines],
  ],
  work_completion: [
    ["repairOrderId", Reference, { of: "repair_order", required: true }],
    ["completedAt", Moment],
    ["text", Long, { required: true, label: "workDone" }],
    ["partsUsed", Lines],
  ],
  local_item: ITEM,
  equipment: ITEM,
};

const filled = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value instanceof Exact || value?.length));

function draftOf(type, { values, extra: _, ...body }) {
  const moments = FORMS[type].filter(([, Kind]) => Kind === Moment).map(([name]) => [name, new Date().toISOString()]);
  const readings = Object.entries(values ?? {}).map(([name, value]) => ({ name, value }));
  return { ...Object.fromEntries(moments), ...body, values: readings };
}

function bodyOf(type, { values, ...draft }) {
  const body = filled(draft);
  for (const name of ["lines", "partsUsed"].filter((each) => body[each])) {
    body[name] = body[name].map((line) => filled({ ...line, quantity: new Exact(line.quantity) }));
  }
  if (FORMS[type].some(([name]) => name === "lines") && !body.lines) throw new Error(t("needsLine"));
  if (type === "requisition" && body.lines.some((line) => !Number(line.quantity.text))) throw new Error(t("aboveZero"));
  if (values.length) body.values = Object.fromEntries(values.map(({ name, value }) => [name, new Exact(value)]));
  if (Object.keys(body.values ?? {}).length < values.length) throw new Error(t("twice"));
  return body;
}

export function Form({ type, id: given, body = {}, names, onClose }) {
  const [id] = useState(given ?? randomId);
  const [files, setFiles] = useState([]);
  const [draft, setDraft] = useState(() => draftOf(type, body));
  const { busy, error, run } = useAction();
  const save = async () => {
    await call("PUT", ["documents", type, id], { keepExtra: true }, bodyOf(type, draft));
    for (const file of files) await call("PUT", ["attachments", type, id], { name: file.name }, file);
    onClose();
  };
  const submit = (event) => {
    event.preventDefault();
    run(save);
  };
  const field = ([name, Kind, more]) => html`
    <${Kind} key=${name} type=${type} names=${names} label=${name} value=${draft[name]}
      onValue=${(value) => setDraft((old) => ({ ...old, [name]: value }))} ...${more} />`;
  return html`<form class="card sheet stack" onSubmit=${submit}>
    <h1>${given ? `${t("edit")}: ${t("number")} ${id}` : t(`new.${type}`)}</h1>
    ${FORMS[type].map(field)}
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
