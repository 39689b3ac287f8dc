// A file's lines before they are loaded, and the questions that the file leaves open.
import { call } from "./api.js";
import { Parts, Some } from "./content.js";
import { Choice } from "./fields.js";
import { count, unambiguous } from "./shown.js";
import { closeModal, html, Modal, Problem, useLoad, useState } from "./ui.js";
import { failure, t } from "./words.js";

const MAX_SHEET_BYTES = 10 * 1024 * 1024;
const ABOUT_COLUMNS = ["unknownColumn", "twoColumns", "missingColumn", "noHeader"];

/** For each kind of question: the choice that answers it, and its words. */
const ANSWERS = {
  whichSheet: (sheet) => [{ sheet, columns: {} }, sheet],
  whichEncoding: ({ encoding, sample }) => [{ encoding }, sample || encoding],
  whichNumber: ({ mark, number }) => [{ decimal: mark }, unambiguous(number)],
};

function Columns({ columns, fields, isOpen, onPick }) {
  const options = [...fields.map((field) => [field, t(`field.${field}`)]), ["ignore", t("leaveOut")]];
  const column = ({ number, heading, example, field, leftOut }) => {
    const label = t("columnLike", { column: heading || number, example });
    const value = field ?? (leftOut ? "ignore" : "");
    return html`<${Choice} key=${number} label=${label} value=${value} options=${options}
      onValue=${(meaning) => onPick(number, meaning)} />`;
  };
  return html`<details open=${isOpen}><summary>${t("columnMeanings")}</summary>
    <div class="pair">${columns.filter((each) => each.example).map(column)}</div>
  </details>`;
}

function LeftOut({ columns, leftOutRows, leftOutSheets }) {
  const column = ({ heading, number, leftOut }) =>
    `${t("columnNamed", { column: heading || number })}: ${t(`leftOut.${leftOut}`)}`;
  const row = ({ number, why, text }) =>
    `${t("rowNumber", { number })} ${t("quoted", { text })}: ${t(`leftOut.${why}`)}`;
  const sheets = leftOutSheets.map((sheet) => t("sheetLeftOut", { sheet }));
  const all = [...sheets, ...columns.filter((each) => each.leftOut).map(column), ...leftOutRows.map(row)];
  const list = (some) => html`<ul>${some.map((text) => html`<li>${text}</li>`)}</ul>`;
  return all.length > 0 && html`<div class="note"><b>${t("leftOut")}</b><${Some} of=${all}>${list}<//></div>`;
}

const Unknown = ({ codes }) => html`<div class="note warn">
  <b>${t("unknownCodes", { count: count(codes.length) })}</b>
  <${Some} of=${codes}>${(some) => html`<p>${some.join(", ")}</p>`}<//>
</div>`;

export function Preview({ file, type, replaces, onLoad, onClose }) {
  const [chosen, setChosen] = useState({ columns: {} });
  const read = async () => {
    if (file.size > MAX_SHEET_BYTES) throw failure("problem.sheetTooLarge", { megabytes: MAX_SHEET_BYTES >> 20 });
    const meanings = Object.entries(chosen.columns).filter(([, meaning]) => meaning);
    return call("POST", ["lines"], { ...chosen, type, columns: meanings.map((pair) => pair.join(":")).join() }, file);
  };
  const { data, error } = useLoad(read, [chosen], 0);
  const problems = error?.problems ?? [];
  const question = problems.find(({ kind }) => ANSWERS[kind]);
  const answer = ([choice, text]) => html`
    <button type="button" onClick=${() => setChosen({ ...chosen, ...choice })}>${text}</button>`;
  const table = error ? problems.find((each) => each.columns) : data;
  const pick = (number, meaning) => setChosen({ ...chosen, columns: { ...chosen.columns, [number]: meaning } });
  const isAboutColumns = ABOUT_COLUMNS.includes(problems[0]?.kind) || Object.keys(chosen.columns).length > 0;
  const isAnswered = chosen.sheet || chosen.encoding || chosen.decimal;
  const startOver = () => setChosen({ columns: {} });
  const found = data && !error && data;
  return html`<${Modal} title=${file.name} onClose=${onClose}><div class="stack">
    ${!data && !error && html`<p class="dim">${t("loading")}</p>`}
    <${Problem} error=${error} />
    ${question && html`<div class="found">${question.choices.map(ANSWERS[question.kind]).map(answer)}</div>`}
    ${table && html`<${Columns} ...${table} isOpen=${isAboutColumns} onPick=${pick} />`}
    ${found && html`<${Lines} ...${found} replaces=${replaces} />`}
    <div class="row end">
      ${isAnswered && html`<button type="button" onClick=${startOver}>${t("startOver")}</button>`}
      <button type="button" onClick=${closeModal}>${t("back")}</button>
      ${found && html`<button type="button" class="primary" onClick=${() => onLoad(found)}>${t("loadLines")}</button>`}
    </div>
  </div><//>`;
}

const Lines = ({ items, names, sheet, unknownItems, replaces, ...rest }) => html`
  <p><b>${t("linesFound", { count: count(items.length) })}</b> ${sheet && t("onSheet", { sheet })}</p>
  <${Parts} lines=${items} names=${names} />
  ${unknownItems.length > 0 && html`<${Unknown} codes=${unknownItems} />`}
  <${LeftOut} ...${rest} />
  ${replaces > 0 && html`<p class="note warn">${t("replacesLines", { count: count(replaces) })}</p>`}`;
