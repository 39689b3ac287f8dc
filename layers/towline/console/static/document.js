// One document of a vessel: its content, its attachments, and each revision with its receipt.
import { get, getExactly, path } from "./api.js";
import { fileSize } from "./assets/format.js";
import { Card, html, Loaded, Problem, Table, Time, useAction, useLoad } from "./assets/ui.js";
import { t, wordFor } from "./assets/words.js";
import { Rows, reads, Status, TraceLink } from "./parts.js";
import { link } from "./place.js";

export const typeName = (type) => wordFor(`type.${type}`, type);
export const DocumentLink = ({ vesselId, type, id, open, children = id }) => html`
  <a href=${link("fleet", { id: vesselId, type, document: id, revision: open })}>${children}</a>`;

const fieldName = (name) => wordFor(`field.${name}`, name);
const isObject = (value) => value !== null && typeof value === "object";

/** Any JSON: an object as facts, and a list of objects as a table. The names of readings are the ship's own. */
function Value({ of, name = fieldName }) {
  if (!isObject(of)) return html`<span class="text">${String(of ?? "")}</span>`;
  if (!Array.isArray(of)) {
    const fact = ([key, value]) => html`<div class=${isObject(value) && "wide"}>
      <dt>${name(key)}</dt><dd><${Value} of=${value} name=${Array.isArray(value) ? name : String} /></dd>
    </div>`;
    return html`<dl class="facts">${Object.entries(of).map(fact)}</dl>`;
  }
  if (!of.every(isObject)) return of.map((each) => html`<div><${Value} of=${each} name=${name} /></div>`);
  const cell = (key) => [name(key), ([, row]) => html`<${Value} of=${row[key]} name=${String} />`];
  const columns = [["#", ([index]) => index + 1, "number"], ...[...new Set(of.flatMap(Object.keys))].map(cell)];
  return html`<${Table} columns=${columns} rows=${[...of.entries()]} empty="–" />`;
}

/** With each item's name beside its ID. */
function withNames(value, names) {
  if (Array.isArray(value)) return value.map((each) => withNames(each, names));
  if (!isObject(value)) return value;
  const named = (key, each) => key === "itemId" && Object.hasOwn(names, each) && `${names[each]} (${each})`;
  const fields = Object.entries(value).map(([key, each]) => [key, named(key, each) || withNames(each, names)]);
  return Object.fromEntries(fields);
}

function Supply({ lines, vesselId }) {
  const answer = ({ decisionId, method, itemId, quantity, expectedAt, note, outdated }) => html`<div>
    <${DocumentLink} vesselId=${vesselId} type="supply_decision" id=${decisionId} />${": "}
    ${[method, itemId, quantity, expectedAt, note].filter(Boolean).join(" · ")}
    ${outdated && html`<small>${t("lineChangedSince")}</small>`}
  </div>`;
  const columns = [
    ["field.line", (each) => each.line, "number"],
    ["field.status", (each) => each.open && html`<${Status} of="OPEN" />`, "tight"],
    ["type.supply_decision", (each) => each.decisions.map(answer)],
  ];
  return html`<${Card} title=${t("supply")}><${Rows} rows=${lines} columns=${columns} /><//>`;
}

function Attachments({ files, url, revision }) {
  const { error, run } = useAction();
  const fetchFile = async ({ name }) => {
    const found = await get(url + path`/attachments/${name}`, { revision });
    location.assign(found.url);
  };
  const action = (file) =>
    file.ashore === false
      ? t("stillAboard", { size: fileSize(Number(file.pendingBytes)) })
      : html`<button onClick=${() => run(() => fetchFile(file))}>${t("download")}</button>`;
  const columns = [
    ["field.name", (each) => each.name],
    ["size", (each) => fileSize(Number(each.size)), "number"],
    ["", action, "actions"],
  ];
  return html`<${Card} title=${t("attachments")}>
    <${Problem} error=${error} /><${Rows} rows=${files} columns=${columns} />
  <//>`;
}

function History({ document }) {
  const { history, historyComplete } = document;
  const number = ({ revision, revisionId }) => html`
    <${DocumentLink} ...${document} open=${revisionId}>${t("revisionNumber", { revision })}<//>`;
  const receipt = ({ receipt, state, cancelReason }) => html`
    <${Status} of=${state === "REJECTED" && receipt ? "REFUSED" : (receipt?.state ?? state)} />
    <small>${receipt?.message}</small>
    ${cancelReason && html`<small>${t("status.CANCELLED")}: ${cancelReason}</small>`}`;
  const columns = [
    ["version", (each) => number(each), "tight"],
    ["when", (each) => html`<${Time} at=${each.at} />`],
    ["receipt", (each) => receipt(each)],
    ["", (each) => reads("operator") && html`<${TraceLink} id=${each.packetId} />`],
  ];
  return html`<${Card} title=${t("history")}>
    ${!historyComplete && html`<p class="note warn">${t("onlyTheLast", { count: history.length })}</p>`}
    <${Rows} rows=${[...history].reverse()} columns=${columns} />
  <//>`;
}

export function Document({ query: { id, type, document: name, revision } }) {
  const url = path`fleet/v1/vessels/${id}/documents/${type}/${name}`;
  const load = () => Promise.all([getExactly(url), revision && getExactly(url + path`/revisions/${revision}`)]);
  const found = useLoad(load, [url, revision]);
  const page = ([{ vesselName, state, document, attachments, supply, itemNames }, asked]) => {
    const isEarlier = asked && asked.revisionId !== document.revisionId;
    const shown = isEarlier ? asked : document;
    const body = withNames(shown.body, itemNames);
    const files = isEarlier ? asked.attachments : attachments;
    const message = shown.cancelReason ?? shown.receipt?.message;
    const earlier = html`<p class="note warn">
      ${t("earlierVersion")} <${DocumentLink} ...${document}>${t("seeLatest")}<//></p>`;
    return html`
      <div><a href=${link("fleet", { id })}>← ${vesselName}</a></div>
      <div class="row"><h1>${typeName(type)}: ${name}</h1>${!isEarlier && html`<${Status} of=${state} />`}</div>
      ${isEarlier && earlier}
      ${message && html`<p class="note">${message}</p>`}
      <${Card} title=${t("revisionNumber", shown)}><div class="pad">
        ${shown.bodyUrl ? html`<a href=${shown.bodyUrl}>${t("download")}</a>` : html`<${Value} of=${body} />`}
      </div><//>
      ${!isEarlier && supply.length > 0 && html`<${Supply} lines=${withNames(supply, itemNames)} vesselId=${id} />`}
      ${files.length > 0 && html`<${Attachments} files=${files} url=${url} revision=${shown.revisionId} />`}
      <${History} document=${document} />`;
  };
  return html`<${Loaded} from=${found}>${page}<//>`;
}
