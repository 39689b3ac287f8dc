// One vessel, as the fleet's office reads it: its documents, and its stock.
import { get, path } from "./api.js";
import { count, fileSize } from "./assets/format.js";
import { Card, html, Loaded, Select, useLoad } from "./assets/ui.js";
import { t, wordFor } from "./assets/words.js";
import { Document, DocumentLink, typeName } from "./document.js";
import { Choice, Filter, IfDays } from "./filters.js";
import { Exports, Listing, Status } from "./parts.js";
import { link, refine } from "./place.js";

const STATES = ["RECEIVED", "APPLIED", "REJECTED", "CANCELLED", "CONFLICT", "PACKED", "TRANSFERRED", "REFUSED"];

const files = ({ attachments, pendingBytes }) => html`${attachments > 0 && count(attachments)}
  ${pendingBytes > 0 && html`<small>${t("stillAboard", { size: fileSize(pendingBytes) })}</small>`}`;
const DOCUMENTS = [
  ["date", (each) => each.date, "tight"],
  ["document", (each) => html`<${DocumentLink} ...${each} /><small>${typeName(each.type)}</small>`],
  ["content", (each) => each.summary],
  ["field.status", (each) => html`<${Status} of=${each.state} /><small>${each.message}</small>`],
  ["attachments", (each) => files(each), "number"],
];

const place = ({ location, quantity, counted, unit }) =>
  html`<small>${location ?? "–"}: ${quantity ?? counted} ${unit}</small>`;

function warnings({ cause, datedAhead }, vesselId) {
  const named = (words, each) => html`
    <small>${words} <${DocumentLink} vesselId=${vesselId} ...${each}>${typeName(each.type)} ${each.id}<//></small>`;
  return [cause && named(t("leftInDoubtBy"), cause), ...datedAhead.map((each) => named(t("datedAhead"), each))];
}

const STOCK = [
  ["field.itemId", (each) => html`${each.name}<small>${[each.itemId, ...each.localItemIds].join(", ")}</small>`],
  ["physical", (each) => each.physical ?? "–", "number"],
  ["book", (each) => each.book ?? "–", "number"],
  ["difference", (each) => each.difference ?? html`<small>${wordFor(`stock.${each.reason}`, each.reason)}</small>`],
  ["field.unit", (each) => each.unit],
  ["field.countedAt", (each) => html`${each.countedAt?.slice(0, 10)}${each.places.map(place)}`],
];

function Documents({ vessel: { vesselId, types }, query }) {
  const { type, state, from, to, pending } = query;
  const options = [["", t("any")], ...Object.keys(types).map((each) => [each, typeName(each)])];
  const exports = html`<span class="dim">${t("exportReports")}</span>
    <${Exports} name="reports-${vesselId}" url=${path`fleet/v1/vessels/${vesselId}/reports/export`}
      query=${{ state, from, to, pending }} />`;
  return html`
    <div class="filters">
      <${Select} label=${t("kind")} options=${options} value=${type ?? ""}
        onPick=${(type) => refine({ ...query, type })} />
      <${Choice} name="state" label="field.status" prefix="status" values=${STATES} query=${query} />
      <${Filter} type="date" name="from" label="datedFrom" query=${query} />
      <${Filter} type="date" name="to" label="datedTo" query=${query} />
      <label class="check"><input type="checkbox" checked=${Boolean(pending)}
        onChange=${({ target }) => refine({ ...query, pending: target.checked })} />${t("pendingAttachments")}</label>
    </div>
    <${IfDays} from=${from} to=${to}>
      <${Card} title=${t("documents")} actions=${(!type || type === "report") && exports}>
        <${Listing} url=${path`fleet/v1/vessels/${vesselId}/documents`} query=${{ type, state, from, to, pending }}
          columns=${DOCUMENTS} id=${(each) => `${each.type} ${each.id}`} empty=${t("noDocumentMatches")} />
      <//>
    <//>`;
}

function Stock({ vesselId, query }) {
  const columns = [...STOCK, ["warnings", (each) => warnings(each, vesselId)]];
  const url = path`fleet/v1/vessels/${vesselId}/stock`;
  return html`<${Card} title=${t("stock")} actions=${html`<${Exports} name="stock-${vesselId}" url="${url}/export" />`}>
    <div class="filters pad"><${Filter} name="search" label="nameOrId" query=${query} /></div>
    <${Listing} url=${url} query=${{ search: query.search }} every=${0} columns=${columns} id=${(each) => each.itemId}
      empty=${t(query.search ? "noItemMatches" : "noStock")} />
  <//>`;
}

export function Vessel({ query }) {
  const { id, show } = query;
  const found = useLoad(() => get(path`fleet/v1/vessels/${id}`), [id], 0);
  if (query.document) return html`<${Document} key=${query.document} query=${query} />`;
  const tab = (name, words) => html`
    <a href=${link("fleet", { id, show: name })} aria-current=${name === show ? "page" : null}>${words}</a>`;
  return html`
    <div><a href=${link("fleet")}>← ${t("view.fleet")}</a></div>
    <${Loaded} from=${found}>${(vessel) => html`
      <div class="row tabs"><h1>${vessel.name}</h1>${tab(undefined, t("documents"))}${tab("stock", t("stock"))}</div>
      <${show ? Stock : Documents} vesselId=${id} vessel=${vessel} query=${query} />`}<//>`;
}
