// The billable sources. Choosing a counterparty turns the list into the preview of a bill.
import { list, path, put } from "./api.js";
import { amount, count, plural, sum } from "./assets/format.js";
import { Ask, Card, Field, html, Loaded, Select, Table, useLoad, useMemo } from "./assets/ui.js";
import { Exports, newId, WithTenant } from "./parts.js";
import { go, link } from "./place.js";

const MAX_LINES = 2000;
const BROWSED_LINES = 200;
const TOO_MANY = `A bill holds up to ${count(MAX_LINES)} lines, and more match. Narrow the dates.`;

const partyKey = ({ direction, counterpartyId }) => (counterpartyId ? `${direction}:${counterpartyId}` : "");
const partyName = (party) => `${party.counterpartyName} (${party.counterpartyId}, ${party.direction.toLowerCase()})`;
const totalOf = (sources) => `${amount(sum(sources.map((each) => each.totalAmount)))} ${sources[0].currency}`;

function Issue({ tenantId, sources }) {
  const suggested = useMemo(() => newId("B"), []);
  const issue = async ({ id }) => {
    await put(path`finance/v1/bills/${id}`, { tenantId, sourceIds: sources.map((each) => each.sourceId) });
    go("bills", { id, tenantId });
  };
  return html`<${Ask} primary label="Issue bill" title="Issue a bill" verb="Issue" act=${issue}>
    <p><strong>${sources[0].counterpartyName}</strong>: ${plural(sources.length, "line")},
      ${" "}<strong>${totalOf(sources)}</strong>. An issued bill is frozen.</p>
    <${Field} label="Bill ID" name="id" initial=${suggested} required />
  <//>`;
}

function Sources({ filter }) {
  const chosen = Boolean(filter.counterpartyId && filter.direction);
  const most = chosen ? MAX_LINES : BROWSED_LINES;
  // A preview has no timer, so that lines do not join a bill while the clerk is confirming it.
  const pool = useLoad(() => list("finance/v1/pool", filter, most), [filter], chosen ? 0 : undefined);
  const { items = [], more } = pool.data ?? {};
  const party = ({ direction, counterpartyId, counterpartyName }) => html`
    <a href=${link("pool", { ...filter, direction, counterpartyId })}>${counterpartyName}</a>`;
  const columns = [
    ["Posted", (each) => each.postingDate, "tight"],
    ["Counterparty", party],
    ["Direction", (each) => each.direction.toLowerCase(), "tight"],
    ["Item", (each) => each.snapshot.feeItemName],
    ["Fee", (each) => `${each.feeId} v${each.feeVersion}`],
    ["Amount", (each) => amount(each.totalAmount), "number"],
  ];
  const billable = chosen && items.length > 0 && !more;
  const actions = html`
    ${billable && html`<strong>${plural(items.length, "line")}, ${totalOf(items)}</strong>`}
    <${Exports} name="pool" url="finance/v1/pool/export" query=${filter} />
    ${billable && html`<${Issue} tenantId=${filter.tenantId} sources=${items} />`}`;
  return html`<${Card} title=${chosen ? "Preview of the bill" : "Billable sources"} actions=${actions}>
    ${!chosen && items.length > 0 && html`<p class="empty">Choose a counterparty to preview and issue its bill.</p>`}
    ${more && html`<p class="note warn">${chosen ? TOO_MANY : `These are the first ${BROWSED_LINES}.`}</p>`}
    <${Loaded} from=${pool}>${() => html`
      <${Table} rows=${items} columns=${columns} id=${(each) => each.sourceId} empty="Nothing billable matches." />`}
    <//>
  <//>`;
}

function TenantPool({ tenantId, picker, query: { direction, counterpartyId, from, to } }) {
  const filter = { tenantId, direction, counterpartyId, from, to };
  const parties = useLoad(() => list("finance/v1/counterparties", { tenantId }), [tenantId], 60_000).data?.items ?? [];
  const options = parties.map((each) => [partyKey(each), partyName(each)]);
  const pick = (key) => {
    const party = parties.find((each) => partyKey(each) === key);
    go("pool", { ...filter, direction: party?.direction, counterpartyId: party?.counterpartyId });
  };
  const pickDay = (name, day) => {
    // A year that is still being typed starts with a zero.
    if (!day.startsWith("0")) go("pool", { ...filter, [name]: day });
  };
  const day = (name, label) => html`<${Field} label=${label} type="date" max="9999-12-31" initial=${filter[name]}
    onChange=${(event) => pickDay(name, event.target.value)} />`;
  return html`
    <div class="filters">
      ${picker}
      <${Select} label="Counterparty" value=${partyKey(filter)} options=${[["", "All"], ...options]} onPick=${pick} />
      ${day("from", "Posted from")}${day("to", "Posted to")}
    </div>
    <${Sources} filter=${filter} />`;
}

export const Pool = ({ query }) => html`
  <h1>Pool</h1>
  <${WithTenant} view="pool" query=${query}>${(tenantId, picker) => html`
    <${TenantPool} tenantId=${tenantId} picker=${picker} query=${query} />`}<//>`;
