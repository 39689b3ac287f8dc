// Documents in plain words: their lists, the stock balance, and conflicts.
import { address, call } from "./api.js";
import { FORMS } from "./form.js";
import { Badge, Card, Facts, html, Problem, refreshAll, Table, useAction, useLoad, useState } from "./ui.js";
import { decimal, t, when } from "./words.js";

export const REFRESH_MS = 3000;
const TONES = { RECORDED: "warn", APPLIED: "good", REJECTED: "bad" };
const DATES = ["reportedAt", "countedAt", "completedAt", "receivedAt", "neededBy", "dueBy"];
const named = (names, field, id) => (Object.hasOwn(names[field] ?? {}, id) ? names[field][id] : id);

function State({ of }) {
  const state = of.state === "PACKED" ? "RECORDED" : of.state;
  return html`<${Badge} tone=${TONES[state]}>${t(state)}<//>`;
}

const Empty = () => html`<p class="card sheet dim">${t("empty")}</p>`;

function said(names, field, value) {
  if (typeof value !== "string") return JSON.stringify(value);
  if (DATES.includes(field)) return when(value);
  if (field === "priority") return t(value.toLowerCase());
  return named(names, field, value);
}

function Content({ of: { type, id, body, attachments, damaged, cancelled, cancelReason }, names }) {
  if (damaged) return html`<p class="note bad">${t("damaged")}</p>`;
  const { lines, partsUsed, values, ...rest } = body;
  const parts = lines ?? partsUsed;
  const facts = Object.entries(rest)
    .filter(([, value]) => value !== null)
    .map(([field, value]) => [t(field), said(names, field, value)]);
  const part = (line) => html`<li>
    <b>${line.description ?? named(names, "itemId", line.itemId)}</b> — ${decimal(line.quantity)} ${line.unit}
    ${" "}<small>${line.partNumber ?? line.location}</small>
  </li>`;
  const attachment = ({ name, storedAshore, storedAboard }) => {
    if (!storedAboard) return html`<p>${name} <small>${t("fileNotAboard")}</small></p>`;
    return html`<p>
      <a href=${address(["attachments", type, id], { name })}>${name}</a>
      ${" "}<small>${t(storedAshore ? "fileAshore" : "fileWaits")}</small>
    </p>`;
  };
  return html`
    ${cancelled && html`<p class="note warn"><b>${t("cancelled")}:</b> ${cancelReason}</p>`}
    ${Array.isArray(parts) && html`<ol class="lines">${parts.map(part)}</ol>`}
    ${facts.length > 0 && html`<${Facts} of=${Object.fromEntries(facts)} />`}
    ${values && html`<${Facts} of=${values} />`}
    ${attachments.map(attachment)}`;
}

function Decision({ of: { type, body, requisition }, names }) {
  const decision = ({ line, itemId, method, quantity, expectedAt, note }) => {
    const asked = requisition?.lines[line - 1];
    const what = asked ? ` (${asked.description ?? named(names, "itemId", asked.itemId)})` : "";
    const answer = [itemId && named(names, "itemId", itemId), t(`method.${method.toLowerCase()}`, method)];
    const amount = quantity && `${decimal(quantity)} ${asked?.unit ?? ""}`;
    const more = [amount, expectedAt && `${t("expectedAt")} ${when(expectedAt)}`, note].filter(Boolean);
    return html`<p>${t("line")} ${line}${what}: ${[answer.filter(Boolean).join(" — "), ...more].join(", ")}</p>`;
  };
  return html`<div class="note ${requisition?.outdated ? "warn" : "good"}">
    <b>${t(type)}</b>${requisition?.outdated && html`<p>${t("outdated")}</p>`}${body.lines.map(decision)}
  </div>`;
}

function Answer({ of, names }) {
  const { type, body } = of;
  if (of.damaged) return html`<${Content} of=${of} />`;
  if (of.cancelled) return html`<div class="note">${t(type)}. ${t("cancelled")}: ${of.cancelReason}</div>`;
  if (type === "supply_decision") return html`<${Decision} of=${of} names=${names} />`;
  if (type.endsWith("_link")) return html`<div class="note">${t(type)}: ${body.itemId ?? body.equipmentId}</div>`;
  const field = type === "delivery" ? "receivedAt" : "completedAt";
  return html`<div class="note">${t(field)}: ${when(body[field])} <${State} of=${of} /></div>`;
}

function Document({ of, names, answers, open }) {
  const { type, id, body, state, receipt } = of;
  const reason = state === "REJECTED" && `${t("reason")}: `;
  const completion = { type: "work_completion", body: { repairOrderId: id } };
  const opener = (label, form) => html`<div><button onClick=${() => open(form)}>${t(label)}</button></div>`;
  return html`<article class="card sheet stack">
    <div class="row apart"><${State} of=${of} /><small>${t("number")} ${id} · ${when(of.writtenAt)}</small></div>
    <${Content} of=${of} names=${names} />
    ${receipt?.message && html`<div class="note ${TONES[state]}">${reason}${receipt.message}</div>`}
    ${of.conflict && html`<a class="note warn" href="#conflicts">${t("inConflict")}</a>`}
    ${Object.hasOwn(answers, id) && answers[id].map((each) => html`<${Answer} of=${each} names=${names} />`)}
    ${FORMS[type] && !of.cancelled && opener("edit", { type, id, body, names })}
    ${type === "repair_order" && !of.cancelled && opener("new.work_completion", completion)}
  </article>`;
}

export function Documents({ type, open }) {
  const [cursors, setCursors] = useState([""]);
  const query = { type, order: "newest", limit: 20, cursor: cursors[0] };
  const { data, error } = useLoad(() => call("GET", ["documents"], query), [query], REFRESH_MS);
  const article = (each) => html`
    <${Document} key=${each.id} of=${each} names=${data.names} answers=${data.answers} open=${open} />`;
  const pager = (label, next) => html`<button onClick=${() => setCursors(next)}>${t(label)}</button>`;
  return html`<section class="stack">
    <div class="row apart"><h1>${t(type)}</h1>
      ${FORMS[type] && html`<button class="primary" onClick=${() => open({ type })}>${t(`new.${type}`)}</button>`}</div>
    <${Problem} error=${error} />
    ${!error && data?.items.length === 0 && html`<${Empty} />`}
    ${data?.items.map(article)}
    <div class="row">
      ${cursors.length > 1 && pager("newer", cursors.slice(1))}
      ${data?.nextCursor && pager("older", [data.nextCursor, ...cursors])}
    </div>
  </section>`;
}

export function Balance() {
  const { data, error } = useLoad(() => call("GET", ["stock"]), [], 60_000);
  if (error) return html`<${Problem} error=${error} />`;
  if (!data) return null;
  const place = ({ location, quantity, unit }) => `${location || "—"}: ${decimal(quantity) ?? "?"} ${unit}`;
  const figure = (name) => [t(name), (row) => decimal(row[name]) ?? "—", "number"];
  const columns = [
    [t("name"), (row) => named(data.names, "itemId", row.itemId)],
    ...["counted", "physical", "book", "difference"].map(figure),
    [t("unit"), (row) => row.unit],
    [t("location"), (row) => row.places.map(place).join("; ")],
    ["", (row) => row.reason && t(`reason.${row.reason}`)],
    ["", (row) => row.datedAhead.length > 0 && t("datedAhead")],
  ];
  return html`
    <${Card} title=${t("balance")}><${Table} columns=${columns} rows=${data.items} empty=${t("empty")} /><//>`;
}

export function Conflicts() {
  const { data, error: loadError } = useLoad(() => call("GET", ["conflicts"]), [], REFRESH_MS);
  const { error, run } = useAction();
  const keep = ({ type, id, revisionId }) =>
    run(() => call("POST", ["conflicts", type, id], {}, { keep: revisionId }).finally(refreshAll));
  const choice = (version) => html`<article class="card sheet stack">
    <h2>${t(version.keep === "mine" ? "mine" : "other")}</h2><small>${when(version.writtenAt)}</small>
    <${Content} of=${version} names=${data.names} />
    <button onClick=${() => keep(version)}>${t("keep")}</button>
  </article>`;
  const conflict = ({ type, id, versions }) => html`
    <p><b>${t(type)}, ${t("number")} ${id}.</b> ${t("inConflict")}</p>
    <div class="columns">${versions.map(choice)}</div>`;
  return html`
    <h1>${t("conflicts")}</h1>
    <${Problem} error=${error ?? loadError} />
    ${!loadError && data?.items.length === 0 && html`<${Empty} />`}
    ${data?.items.map(conflict)}`;
}
