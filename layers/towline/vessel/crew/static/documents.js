// The lists of documents, and what can be done with each.
import { call } from "./api.js";
import { Answer, Content, Receipt, State, title, writtenWhen } from "./content.js";
import { FORMS, newDraft, toEdit } from "./drafts.js";
import { when } from "./shown.js";
import { Ask, Field, html, Problem, refreshAll, useAction, useLoad, useState } from "./ui.js";
import { t, wordFor } from "./words.js";

export const REFRESH_MS = 3000;
const SEARCH_REFRESH_MS = 30_000;

export const Empty = ({ isFiltered }) => html`<p class="card sheet dim">${t(isFiltered ? "notFound" : "empty")}</p>`;

/** The lines that have an item, as the office decided them if it has. */
function deliveryFor({ id, body }, answers) {
  const stands = (each) => each.type === "supply_decision" && !each.cancelled && each.requisition?.outdated === false;
  const decided = answers.filter(stands).flatMap((each) => each.body.lines);
  const lines = body.lines.map(({ itemId, unit }, index) => {
    const decision = decided.findLast(({ line }) => Number(line) === index + 1);
    return { itemId: decision ? decision.itemId : itemId, unit };
  });
  const withoutCode = lines.flatMap((line, index) => (line.itemId ? [] : index + 1)).join(", ");
  return { requisitionId: id, lines: lines.filter((line) => line.itemId), withoutCode };
}

function Actions({ of, names, answers, isFleets, open }) {
  const { error, run } = useAction();
  const { type, id, state } = of;
  const isOwn = state !== "RECEIVED";
  const isLive = !of.cancelled && !of.damaged && !isFleets;
  const button = (label, act, kind) => html`<button class=${kind} onClick=${() => run(act)}>${t(label)}</button>`;
  const resend = () => call("POST", ["resend", type, id]).finally(refreshAll);
  const edit = async () => open(toEdit(await call("GET", ["forms", type, id])));
  const begin = (kind, body) => () => open(newDraft(kind, body, names));
  const complete = begin("work_completion", { repairOrderId: id });
  const cancel = html`
    <${Ask} danger label=${t("cancelDocument")} back=${t("back")} title=${title(of)}
      act=${(reason) => call("POST", ["cancel", type, id], {}, reason)}>
      <p>${t("cancelMeans")}</p><${Field} label=${t("field.reason")} name="reason" maxlength="1000" />
    <//>`;
  return html`<div class="row">
      ${state === "REJECTED" && !of.conflict && button("sendAgain", resend, "primary")}
      ${FORMS[type] && !isFleets && !of.cancelled && !of.conflict && button(of.damaged ? "writeAgain" : "edit", edit)}
      ${isLive && type === "repair_order" && button("new.work_completion", complete)}
      ${isLive && type === "requisition" && button("new.delivery", begin("delivery", deliveryFor(of, answers)))}
      ${isOwn && !of.cancelled && !of.damaged && !of.conflict && cancel}
    </div>
    <${Problem} error=${error} />`;
}

function Document({ of, names, answers, fleetTypes, open }) {
  const isFleets = fleetTypes.includes(of.type);
  const time = of.state === "RECEIVED" ? t("receivedOnBoard", { time: when(of.writtenAt) }) : writtenWhen(of);
  return html`<article class="card sheet stack" aria-label=${title(of)}>
    <div class="row apart"><h2>${title(of)}</h2><${State} of=${of} /></div>
    <${Receipt} of=${of} />
    <${Content} of=${of} names=${names} isFleets=${isFleets} />
    ${of.conflict && html`<a class="note warn" href="#conflicts">${t("inConflict")}</a>`}
    ${answers.map((each) => html`<${Answer} key=${each.type + each.id} of=${each} names=${names} />`)}
    <small>${time}</small>
    <${Actions} of=${of} names=${names} answers=${answers} isFleets=${isFleets} open=${open} />
  </article>`;
}

const ASKED_BY = { supply_decision: "requisition", delivery: "requisition", work_completion: "repair_order" };
const LINKED = { item_link: "local_item", equipment_link: "equipment" };

function answersTo({ type, id }, answers) {
  const all = Object.hasOwn(answers, id) ? answers[id] : [];
  return all.filter((each) => (ASKED_BY[each.type] ?? LINKED[each.type]) === type);
}

/** Of one type, or else the rejected documents of every type. */
export function Documents({ type, filter, fleetTypes, open }) {
  const [cursors, setCursors] = useState([""]);
  const order = type === "catalogue_item" ? "id" : "newest";
  const query = { type, state: type ? "" : "REJECTED", order, limit: 20, cursor: cursors[0], ...filter };
  const isFiltered = Object.values(filter).some(Boolean);
  const every = isFiltered ? SEARCH_REFRESH_MS : REFRESH_MS;
  const { data, error } = useLoad(() => call("GET", ["documents"], query), [query], every);
  const article = (each) => html`
    <${Document} key=${each.type + each.id} of=${each} names=${data.names} answers=${answersTo(each, data.answers)}
      fleetTypes=${fleetTypes} open=${open} />`;
  const pager = (label, next) => html`<button onClick=${() => setCursors(next)}>${t(label)}</button>`;
  const add = html`<button class="primary" onClick=${() => open(newDraft(type))}>${t(`new.${type}`)}</button>`;
  const heading = type ? wordFor(`type.${type}`, type) : t("rejectedDocuments");
  return html`<section class="stack" aria-label=${heading}>
    <div class="row apart"><h1>${heading}</h1>${FORMS[type] && !fleetTypes.includes(type) && add}</div>
    <${Problem} error=${error} />
    ${!error && !data && html`<p class="dim">${t("loading")}</p>`}
    ${!error && data?.items.length === 0 && html`<${Empty} isFiltered=${isFiltered} />`}
    ${data?.items.map(article)}
    <div class="row">
      ${cursors.length > 1 && pager("previous", cursors.slice(1))}
      ${data?.nextCursor && pager("next", [data.nextCursor, ...cursors])}
    </div>
  </section>`;
}
