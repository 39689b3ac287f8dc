// The lines of a form: parts from the catalogue, a description or a file, and a report's readings.
import { call } from "./api.js";
import { html, Problem, useAction, useLoad, useState } from "./ui.js";
import { t } from "./words.js";

const DIGITS = String.raw`\s*\d[\d ]*([.,]\d+)?([eE][+\-]?\d+)?\s*`;
const numeric = (sign = "") => ({
  required: true,
  inputmode: sign ? "text" : "decimal",
  pattern: sign + DIGITS,
  title: t("needsNumber"),
});

export const Input = ({ label, value, onValue, wide, ...input }) => html`
  <label class="field ${wide ? "wide" : ""}"><span>${t(label)}</span>
    <input autocomplete="off" value=${value ?? ""} onInput=${(event) => onValue(event.target.value)} ...${input} />
  </label>`;

/** The browser's own control would speak the browser's language, not the page's. */
export const FilePicker = ({ label, ...input }) => html`
  <label class="file">${t(label)}<input type="file" ...${input} /></label>`;

function Rows({ rows, onValue, children }) {
  return rows.map((row, at) => {
    const change = (name, value) => onValue(rows.map((each) => (each === row ? { ...row, [name]: value } : each)));
    const bound = (name) => ({ label: name, value: row[name], onValue: (value) => change(name, value) });
    return html`<div class="line">
      ${children(row, bound)}
      <button type="button" onClick=${() => onValue(rows.filter((_, index) => index !== at))}>${t("remove")}</button>
    </div>`;
  });
}

function Found({ items, total, onPick }) {
  const choice = (item) => html`<button type="button" onClick=${() => onPick(item)}>
    ${item.name}<small>${[item.partNumber, item.id, item.unit].filter(Boolean).join(" · ")}</small>
  </button>`;
  return html`<div class="found">
    ${items.map(choice)}
    <small>${items.length ? Number(total) > items.length && t("narrow") : t("notFound")}</small>
  </div>`;
}

function Search({ onPick }) {
  const [text, setText] = useState("");
  const { data, error } = useLoad(async () => text.trim() && call("GET", ["catalogue"], { q: text }), [text], 0);
  const pick = (item) => {
    onPick(item);
    setText("");
  };
  return html`
    <${Input} label="search" type="search" maxlength="200" placeholder=${t("searchHint")} value=${text}
      onValue=${setText} onKeyDown=${(event) => event.key === "Enter" && event.preventDefault()} />
    <${Problem} error=${error} />
    ${data && html`<${Found} items=${data.items} total=${data.total} onPick=${pick} />`}`;
}

export function Lines({ type, label, value: rows = [], onValue, names }) {
  const ordering = type === "requisition";
  const { error, run } = useAction();
  const [learnt, setLearnt] = useState(names?.itemId ?? {});
  const add = (lines, more) => {
    setLearnt({ ...learnt, ...more });
    onValue([...rows, ...lines]);
  };
  const pick = ({ id, name, unit, partNumber }) => {
    const line = { itemId: id, quantity: "", unit: unit ?? t("pieces") };
    add([ordering ? { ...line, quantity: "1", partNumber } : line], { [id]: name });
  };
  const describe = () => add([{ quantity: "1", unit: t("pieces") }]);
  const load = ({ target }) => {
    if (!target.files[0]) return;
    run(async () => {
      try {
        const loaded = await call("POST", ["lines"], { type }, target.files[0]);
        add(loaded.items, loaded.names.itemId);
      } finally {
        target.value = "";
      }
    });
  };
  const listed = ({ itemId, description, partNumber }) => html`
    <div class="wide"><b>${learnt[itemId] ?? description ?? itemId}</b><small>${partNumber ?? itemId}</small></div>`;
  const described = (bound) => html`
    <${Input} wide required ...${bound("description")} /><${Input} maxlength="256" ...${bound("partNumber")} />`;
  return html`
    <h2>${t(label)}</h2>
    <${Search} onPick=${pick} />
    <${Rows} rows=${rows} onValue=${onValue}>${(row, bound) => html`
      ${row.itemId ? listed(row) : described(bound)}
      <${Input} ...${numeric()} ...${bound("quantity")} />
      <${Input} required maxlength="256" ...${bound("unit")} />
      ${!ordering && html`<${Input} maxlength="256" ...${bound("location")} />`}`}
    <//>
    <div class="row">
      ${ordering && html`<button type="button" onClick=${describe}>${t("describe")}</button>`}
      ${label === "lines" && html`<${FilePicker} label="fromFile" accept=".csv,.xlsx" onChange=${load} />`}
    </div>
    <${Problem} error=${error} />`;
}

export const Readings = ({ value: rows = [], onValue }) => html`
  <${Rows} rows=${rows} onValue=${onValue}>${(_, bound) => html`
    <${Input} wide required ...${bound("name")} /><${Input} ...${numeric("-?")} ...${bound("value")} />`}
  <//>
  <div><button type="button" onClick=${() => onValue([...rows, {}])}>${t("addValue")}</button></div>`;
