// Documents in plain words: their lists, the stock balance, and conflicts.
import { address, call } from "./api.js";
import { FORMS } from "./form.js";
import { Badge, Card, Facts, Problem, Table, html, refreshAll, useAction, useLoad, useState } from "./ui.js";
import { decimal, t, when } from "./words.js";

export const REFRESH_MS = 3000;
const TONES = { RECORDED: "warn", APPLIED: "good", REJECTED: "bad" };
const DATES = ["reportedAt", "countedAt", "completedAt", "neededBy", "dueBy"];
const named = (names, field, id) => (Object.hasOwn(names[field] ?? {}, id) ? names[field][id] : id);

function State({ of }) {
  const state = of.state === "PACKED" ? "RECORDED" : of.state;
  return html`<${Badge} tone=${TONES[state]}>${t(state)}<//>`;
}

function Content({ of: { type, id, body, attachments }, names }) {
  const { lines, partsUsed, values, ...rest } = body, parts = lines ?? partsUsed;
  const said = (field, value) => typeof value !== "string" ? JSON.stringify(value)
    : DATES.includes(field) ? when(value) : field === "priority" ? t(value.toLowerCase()) : named(names, field, value);
  const facts = Object.entries(rest).filter(([, value]) => value !== null).map(([field, value]) => [t(field), said(field, value)]);
  return html`
    ${Array.isArray(parts) && html`<ol class="lines">${parts.map((line) => html`<li>
      <b>${line.description ?? named(names, "itemId", line.itemId)}</b> — ${decimal(line.quantity)} ${line.unit}
      ${" "}<small>${line.partNumber ?? line.location}</small></li>`)}</ol>`}
    ${facts.length > 0 && html`<${Facts} of=${Object.fromEntries(facts)} />`}
    ${values && html`<${Facts} of=${values} />`}
    ${attachments.map(({ name, storedAshore }) => html`<p>
      <a href=${address(["attachments", type, id], { name })}>${name}</a> <small>${t(storedAshore ? "fileAshore" : "fileWaits")}</small></p>`)}`;
}

const Answer = ({ of, names }) => of.type === "supply_decision"
  ? html`<div class="note good"><b>${t(of.type)}</b>${of.body.lines.map(({ line, itemId, method }) => html`
      <p>${t("line")} ${line}: ${named(names, "itemId", itemId)} — ${t(`method.${method.toLowerCase()}`, method)}</p>`)}</div>`
  : html`<div class="note">${t("completedAt")}: ${when(of.body.completedAt)} <${State} of=${of} /></div>`;

const Document = ({ of, names, answers, open }) => html`<article class="card sheet stack">
  <div class="row apart"><${State} of=${of} /><small>${t("number")} ${of.id} · ${when(of.writtenAt)}</small></div>
  <${Content} of=${of} names=${names} />
  ${of.receipt?.message && html`<div class="note ${TONES[of.state]}">${of.state === "REJECTED" && `${t("reason")}: `}${of.receipt.message}</div>`}
  ${of.conflict && html`<a class="note warn" href="#conflicts">${t("inConflict")}</a>`}
  ${Object.hasOwn(answers, of.id) && answers[of.id].map((each) => html`<${Answer} of=${each} names=${names} />`)}
  ${FORMS[of.type] && html`<div><button onClick=${() => open({ type: of.type, id: of.id, body: of.body, names })}>${t("edit")}</button></div>`}
  ${of.type === "repair_order" && html`<div>
    <button onClick=${() => open({ type: "work_completion", body: { repairOrderId: of.id } })}>${t("new.work_completion")}</button></div>`}
</article>`;

export function Documents({ type, open }) {
  const [cursors, setCursors] = useState([""]);
  const query = { type, order: "newest", limit: 20, cursor: cursors[0] };
  const { data, error } = useLoad(() => call("GET", ["documents"], query), [query], REFRESH_MS);
  return html`<section class="stack">
    <div class="row apart"><h1>${t(type)}</h1>
      ${FORMS[type] && html`<button class="primary" onClick=${() => open({ type })}>${t(`new.${type}`)}</button>`}</div>
    <${Problem} error=${error} />
    ${data?.items.length === 0 && html`<p class="card sheet dim">${t("empty")}</p>`}
    ${data?.items.map((each) => html`<${Document} key=${each.id} of=${each} names=${data.names} answers=${data.answers} open=${open} />`)}
    <div class="row">
      ${cursors.length > 1 && html`<button onClick=${() => setCursors(cursors.slice(1))}>${t("newer")}</button>`}
      ${data?.nextCursor && html`<button onClick=${() => setCursors([data.nextCursor, ...cursors])}>${t("older")}</button>`}
    </div>
  </section>`;
}

export function Balance() {
  const { data } = useLoad(() => call("GET", ["stock"]), [], 60_000);
  const figures = ["physical", "book", "difference"].map((name) => [t(name), (row) => decimal(row[name]) ?? "—", "number"]);
  const columns = [[t("name"), (row) => named(data.names, "itemId", row.itemId)], ...figures, [t("unit"), (row) => row.unit]];
  return data && html`<${Card} title=${t("balance")}><${Table} columns=${columns} rows=${data.items} empty=${t("empty")} /><//>`;
}

export function Conflicts() {
  const { data } = useLoad(() => call("GET", ["conflicts"]), [], REFRESH_MS), { error, run } = useAction();
  const keep = ({ type, id, revisionId }) => run(() => call("POST", ["conflicts", type, id], {}, { keep: revisionId }).finally(refreshAll));
  return html`<h1>${t("conflicts")}</h1><${Problem} error=${error} />
    ${data?.items.length === 0 && html`<p class="card sheet dim">${t("empty")}</p>`}
    ${data?.items.map(({ type, id, versions }) => html`
      <p><b>${t(type)}, ${t("number")} ${id}.</b> ${t("inConflict")}</p>
      <div class="columns">${versions.map((version) => html`<article class="card sheet stack">
        <h2>${t(version.keep === "mine" ? "mine" : "other")}</h2><small>${when(version.writtenAt)}</small>
        <${Content} of=${version} names=${data.names} />
        <button onClick=${() => keep(version)}>${t("keep")}</button>
      </article>`)}</div>`)}`;
}
