// What a document says, in plain words.
import { call, download } from "./api.js";
import { codesOf, count, decimal, itemName, named, repairOrder, size, sizeAndTime, when } from "./shown.js";
import { Badge, Facts, html, Problem, refreshAll, save, useAction, useState } from "./ui.js";
import { has, t, wordFor } from "./words.js";

const TONES = { RECORDED: "warn", APPLIED: "good", REJECTED: "bad" };
const DATES = ["reportedAt", "countedAt", "completedAt", "receivedAt", "neededBy", "dueBy"];
const SHORE_MESSAGES = [
  [/^The ERP refused it with HTTP \d+\.$/, "noReasonGiven"],
  [/^The shore has recorded the cancellation/, "cancellationRecorded"],
];
const UNASKED_UP_TO_BYTES = 1024 * 1024;
const FIRST_LINES = 20;

export const typeName = (type) => wordFor(`one.${type}`, type);
export const title = ({ type, id }) => `${typeName(type)} ${t("numberIs", { id })}`;

export function State({ of }) {
  const state = of.state === "PACKED" ? "RECORDED" : of.state;
  const tone = of.cancelled && state === "APPLIED" ? "" : TONES[state];
  return html`<${Badge} tone=${tone}>${t(of.cancelled ? `cancellation.${state}` : `state.${state}`)}<//>`;
}

export function Receipt({ of: { state, receipt } }) {
  if (!receipt?.message) return null;
  const [, key] = SHORE_MESSAGES.find(([pattern]) => pattern.test(receipt.message)) ?? [];
  const label = t(state === "REJECTED" ? "whyRejected" : "officeSays");
  return html`<p class="note ${TONES[state]}">${key ? t(key) : html`<b>${label}:</b> ${receipt.message}`}</p>`;
}

/** Shows the first of a long list, and more on request. */
export function Some({ of, first = FIRST_LINES, children }) {
  const [shown, setShown] = useState(first);
  const more = html`<div><button type="button" onClick=${() => setShown(shown * 5)}>
    ${t("showMore", { shown: count(shown), all: count(of.length) })}</button></div>`;
  return html`${children(of.slice(0, shown))}${of.length > shown && more}`;
}

export function Parts({ lines, names }) {
  const part = (line) => html`<li>
    <b>${itemName(names, line)}</b> — ${decimal(String(line.quantity))} ${line.unit}
    <small>${[codesOf(names, line), line.location, line.note].filter(Boolean).join(" · ")}</small>
  </li>`;
  return html`<${Some} of=${lines}>${(some) => html`<ol class="lines">${some.map(part)}</ol>`}<//>`;
}

/** Fields that only the fleet knows the meaning of. */
function Tree({ of }) {
  if (Array.isArray(of)) return html`<ol class="lines">${of.map((each) => html`<li><${Tree} of=${each} /></li>`)}</ol>`;
  if (typeof of === "boolean") return t(of ? "yes" : "no");
  if (of === null || typeof of !== "object") return of ?? "—";
  const field = ([name, value]) => html`<div><dt>${name}</dt><dd><${Tree} of=${value} /></dd></div>`;
  return html`<dl class="facts">${Object.entries(of).map(field)}</dl>`;
}

function said(names, field, value) {
  if (DATES.includes(field)) return when(value);
  if (field === "priority") return wordFor(`priority.${value.toLowerCase()}`, value);
  if (field === "repairOrderId") return repairOrder(names, value);
  return named(names, field, value);
}

function Body({ body: { lines, partsUsed, values, extra, ...rest }, names }) {
  const given = Object.entries(rest).filter(([, value]) => value !== null);
  const facts = given.map(([field, value]) => [wordFor(`field.${field}`, field), said(names, field, value)]);
  const readings = Object.entries(values ?? {}).map(([name, value]) => [name, decimal(value)]);
  return html`
    ${(lines ?? partsUsed)?.length > 0 && html`<${Parts} lines=${lines ?? partsUsed} names=${names} />`}
    ${facts.length > 0 && html`<${Facts} of=${Object.fromEntries(facts)} />`}
    ${readings.length > 0 && html`<${Facts} of=${Object.fromEntries(readings)} />`}
    ${extra && html`<${Tree} of=${extra} />`}`;
}

function whereItIs(document, file) {
  if (!file.storedAboard) {
    return file.requested ? t("fileComing", { done: size(file.bytesAboard) }) : t("fileOnlyAshore");
  }
  if (document.state === "RECEIVED") return t("fileAboard");
  return file.storedAshore ? t("fileAshore") : t("fileWaits");
}

function Attachment({ of, file }) {
  const { error, run } = useAction();
  const { type, id, revisionId } = of;
  const { name } = file;
  const open = () => run(async () => save(name, await download(["attachments", type, id], { name, revisionId })));
  const fetching = (method) => () => run(() => call(method, ["fetch", type, id], { name }).finally(refreshAll));
  const canStop = of.state === "RECEIVED" && file.requested && file.size > UNASKED_UP_TO_BYTES;
  const canAsk = of.state === "RECEIVED" && !file.storedAboard && !file.requested;
  return html`<div class="row">
      ${file.storedAboard ? html`<button type="button" class="as-link" onClick=${open}>${name}</button>` : name}
      <small>${canAsk ? sizeAndTime(file.size) : size(file.size)} · ${whereItIs(of, file)}</small>
      ${canAsk && html`<button type="button" onClick=${fetching("POST")}>${t("fetch")}</button>`}
      ${canStop && html`<button type="button" onClick=${fetching("DELETE")}>${t("stopFetching")}</button>`}
    </div>
    <${Problem} error=${error} />`;
}

export function Content({ of, names, isFleets = !has(`one.${of.type}`) }) {
  if (of.damaged) return html`<p class="note bad">${t("damaged")}</p>`;
  return html`
    ${of.cancelled && html`<p class="note warn"><b>${t("cancelled")}:</b> ${of.cancelReason}</p>`}
    ${isFleets ? html`<${Tree} of=${of.body} />` : html`<${Body} body=${of.body} names=${names} />`}
    ${of.attachments.map((file) => html`<${Attachment} key=${file.name} of=${of} file=${file} />`)}`;
}

function Decision({ of, names }) {
  const { body, requisition } = of;
  const decision = ({ line, itemId, method, quantity, expectedAt, note }) => {
    const asked = requisition?.lines[line - 1];
    const said = [
      wordFor(`method.${method.toLowerCase()}`, method),
      itemId && `${named(names, "itemId", itemId)} (${codesOf(names, { itemId })})`,
      quantity && `${decimal(quantity)} ${asked?.unit ?? ""}`,
      expectedAt && t("expected", { date: when(expectedAt) }),
      note,
    ];
    const place = [t("lineNumber", { number: line }), asked && itemName(names, asked)].filter(Boolean).join(", ");
    return html`<p>${place}: ${said.filter(Boolean).join(" · ")}</p>`;
  };
  return html`<div class="note ${requisition?.outdated ? "warn" : "good"}">
    <b>${typeName(of.type)}</b>
    ${requisition?.outdated && html`<p><b>${t("outdated")}</b></p>`}
    <${Some} of=${body.lines}>${(some) => some.map(decision)}<//>
    ${body.extra && html`<${Tree} of=${body.extra} />`}
    ${of.attachments.map((file) => html`<${Attachment} key=${file.name} of=${of} file=${file} />`)}
  </div>`;
}

/** A document that answers the one above it. */
export function Answer({ of, names }) {
  const { type, body } = of;
  if (of.damaged) return html`<${Content} of=${of} />`;
  if (of.cancelled) return html`<p class="note">${title(of)}. ${t("cancelled")}: ${of.cancelReason}</p>`;
  if (type === "supply_decision") return html`<${Decision} of=${of} names=${names} />`;
  if (type.endsWith("_link")) return html`<p class="note">${typeName(type)}: ${body.itemId ?? body.equipmentId}</p>`;
  return html`<p class="note">${title(of)}, ${when(body.receivedAt ?? body.completedAt)} <${State} of=${of} /></p>`;
}

export const writtenWhen = (of) => t(of.writtenAtIsKnown ? "writtenAt" : "cameBackAt", { time: when(of.writtenAt) });
