// The lines of a form: parts from the catalogue, a description or a file, and a report's readings.
import { call } from "./api.js";
import { withExact } from "./drafts.js";
import { FilePicker, Input, NumberInput } from "./fields.js";
import { Preview } from "./preview.js";
import { codesOf, count, itemName } from "./shown.js";
import { Field, html, Problem, useEffect, useLoad, useState } from "./ui.js";
import { t } from "./words.js";

const ROWS_PER_PAGE = 50;
const SHEETS = ".csv,.tsv,.txt,.xlsx,.xlsm,.xls";

/** A long list is edited a page at a time. It turns to a new row, and to the one that `faultAt` names. */
function Rows({ rows, onValue, faultAt, children }) {
  const [wanted, setWanted] = useState({ page: 0, length: rows.length });
  const last = Math.max(0, Math.ceil(rows.length / ROWS_PER_PAGE) - 1);
  const page = rows.length === wanted.length + 1 ? last : Math.min(wanted.page, last);
  const turnTo = (other) => setWanted({ page: other, length: rows.length });
  useEffect(() => turnTo(page), [rows.length]);
  useEffect(() => {
    if (faultAt >= 0) turnTo(Math.floor(faultAt / ROWS_PER_PAGE));
  }, [faultAt]);
  const first = page * ROWS_PER_PAGE;
  const shown = rows.slice(first, first + ROWS_PER_PAGE);
  const row = (each, index) => {
    const at = first + index;
    const change = (name) => (value) => onValue(rows.map((old) => (old === each ? { ...old, [name]: value } : old)));
    const bound = (name) => ({ label: t(`field.${name}`), value: each[name], onValue: change(name) });
    const remove = () => onValue(rows.filter((old) => old !== each));
    return html`<div class="line ${at === faultAt ? "faulty" : ""}" role="group"
      aria-label=${t("lineNumber", { number: at + 1 })}>
      <b class="ordinal">${at + 1}</b>
      ${children(each, bound)}
      <button type="button" onClick=${remove}>${t("remove")}</button>
    </div>`;
  };
  const pager = (label, other) => html`<button type="button" onClick=${() => turnTo(other)}>${t(label)}</button>`;
  const range = t("linesShown", {
    first: count(first + 1),
    last: count(first + shown.length),
    all: count(rows.length),
  });
  const goTo = ({ target }) => target.value >= 1 && turnTo(Math.floor((target.value - 1) / ROWS_PER_PAGE));
  const pages = html`<div class="row">
    ${page > 0 && pager("previous", page - 1)}${range}${page < last && pager("next", page + 1)}
    <${Field} label=${t("goToLine")} inputmode="numeric" size="6" onInput=${goTo} />
  </div>`;
  return html`${shown.map(row)}${last > 0 && pages}`;
}

function Found({ items, total, onPick }) {
  const choice = (item) => html`<button type="button" onClick=${() => onPick(item)}>
    ${item.name}<small>${[codesOf({}, { ...item, itemId: item.id }), item.unit].filter(Boolean).join(" · ")}</small>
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
  const pickScanned = async ({ key, target }) => {
    if (key !== "Enter") return;
    const code = target.value.trim();
    const found = await call("GET", ["catalogue"], { q: code }).catch(() => null);
    const item = found?.items.find(({ id }) => id === code);
    if (item) pick(item);
  };
  return html`
    <${Input} label=${t("findItem")} type="search" maxlength="200" placeholder=${t("findItemHint")} value=${text}
      onValue=${setText} onKeyDown=${pickScanned} />
    <${Problem} error=${error} />
    ${data && html`<${Found} items=${data.items} total=${data.total} onPick=${pick} />`}`;
}

function Places({ id, rows }) {
  const { data } = useLoad(() => call("GET", ["places"]), [], 0);
  const typed = rows.map((row) => row.location?.trim()).filter(Boolean);
  const places = new Set([...(data?.items ?? []), ...typed]);
  const option = (place) => html`<option key=${place} value=${place} />`;
  return html`<datalist id=${id}>${[...places].map(option)}</datalist>`;
}

export function Lines({ draft: { key, type, names }, label, value: rows, onValue, onNames, faultAt }) {
  const ordering = type === "requisition";
  const [file, setFile] = useState();
  const [twice, setTwice] = useState();
  const pick = ({ id, name, unit, partNumber }) => {
    const numbers = rows.flatMap((row, at) => (row.itemId === id ? at + 1 : [])).join(", ");
    setTwice(numbers && { name, numbers });
    const line = { itemId: id, quantity: "", unit: unit ?? t("pieces") };
    onNames({ itemId: { [id]: name }, partNumber: partNumber ? { [id]: partNumber } : {} });
    onValue([...rows, ordering ? { ...line, quantity: "1", partNumber } : line]);
  };
  const describe = () => onValue([...rows, { quantity: "1", unit: t("pieces") }]);
  const load = (loaded) => {
    onNames(loaded.names);
    onValue(loaded.items.map(withExact));
    setFile();
  };
  const listed = (row) =>
    html`<div class="wide"><b>${itemName(names, row)}</b><small>${codesOf(names, row)}</small></div>`;
  const described = (bound) => html`
    <${Input} wide ...${bound("description")} /><${Input} maxlength="256" ...${bound("partNumber")} />`;
  const preview = html`
    <${Preview} file=${file} type=${type} replaces=${rows.length} onLoad=${load} onClose=${() => setFile()} />`;
  return html`
    <h2>${label}</h2>
    <${Search} onPick=${pick} />
    ${twice && html`<p class="note warn" role="status">${t("alreadyListed", twice)}</p>`}
    <${Rows} rows=${rows} onValue=${onValue} faultAt=${faultAt}>${(row, bound) => html`
      ${row.itemId ? listed(row) : described(bound)}
      <${NumberInput} inputmode="decimal" ...${bound("quantity")} />
      <${Input} maxlength="256" ...${bound("unit")} />
      ${!ordering && html`<${Input} maxlength="256" list="places-${key}" ...${bound("location")} />`}
      <${Input} ...${bound("note")} />`}
    <//>
    ${!ordering && html`<${Places} id="places-${key}" rows=${rows} />`}
    <div class="row">
      ${ordering && html`<button type="button" onClick=${describe}>${t("describe")}</button>`}
      <${FilePicker} label=${t("fromFile")} accept=${SHEETS} onFiles=${([picked]) => setFile(picked)} />
    </div>
    ${file && preview}`;
}

export const Readings = ({ value: rows, onValue }) => html`
  <${Rows} rows=${rows} onValue=${onValue}>${(_, bound) => html`
    <${Input} wide ...${bound("name")} /><${NumberInput} ...${bound("value")} />`}
  <//>
  <div><button type="button" onClick=${() => onValue([...rows, {}])}>${t("addReading")}</button></div>`;
