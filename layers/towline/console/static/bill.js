import { get, list, path, post, put, withQuery } from "./api.js";
import { amount, count } from "./assets/format.js";
import { Ask, Card, Field, html, Loaded, Table, Tile, Time, useLoad, useState } from "./assets/ui.js";
import { REVERSALS } from "./bills.js";
import { Exports, Listing, newId, Reason, Status } from "./parts.js";
import { link } from "./place.js";

const LINES = [
  ["Posted", (each) => each.postingDate, "tight"],
  ["Item", (each) => html`${each.feeItemName} <span class="dim">${each.feeItemCode}</span>`],
  ["Fee", (each) => `${each.feeId} v${each.feeVersion}`],
  ["Belongs to", (each) => `${each.sourceType.toLowerCase()} ${each.parentId}`],
  ["Amount", (each) => amount(each.totalAmount), "number"],
];
const FAULTS = [
  ["Source", (each) => html`<code>${each.sourceId}</code>`],
  ["Why", (each) => each.message],
];

const DROPPED = [...FAULTS, ["Amount", (each) => amount(each.totalAmount), "number"]];

/** A bill's ID is unique only in its tenant. */
const address = ({ billId, tenantId }, ending = "") =>
  withQuery(path`finance/v1/bills/${billId}` + ending, { tenantId });

const particulars = ({ paidOn, reference, recordedBy }) => [paidOn, reference, recordedBy].filter(Boolean).join(" · ");

function Commands({ bill }) {
  const [settlementId, setSettlementId] = useState(() => newId("S"));
  const settle = async ({ id, ...payment }) => {
    await put(address(bill, path`/settlements/${id}`), { ...payment, currency: bill.currency });
    setSettlementId(newId("S"));
  };
  const reissue = ({ reason }) => post(address(bill, "/reissue"), { fromVersion: bill.version, reason });
  return html`
    <${Ask} danger label="Void" title="Void this bill" act=${(order) => post(address(bill, "/void"), order)}>
      <p>This is final. Sources that are still current return to the pool, on an open day.</p><${Reason} />
    <//>
    <${Ask} label="Reissue" title="Reissue this bill" act=${reissue}>
      <p>Makes version ${bill.version + 1} from each fee's current version. Settlements stay.</p><${Reason} />
    <//>
    <${Ask} primary label="Settle" title="Record a payment" verb="Record" act=${settle}>
      <${Field} label="Amount in ${bill.currency}" name="amount" inputmode="decimal" required
        placeholder="${bill.outstanding} is outstanding" />
      <${Field} label="Paid on (optional)" name="paidOn" type="date" />
      <${Field} label="Reference (optional)" name="reference" />
      <${Field} label="Settlement ID" name="id" initial=${settlementId} required />
    <//>`;
}

function Reverse({ bill, settlement: { settlementId, status, billIds } }) {
  if (status !== "STANDING") return null;
  const reverse = (order) => post(address(bill, path`/settlements/${settlementId}/reverse`), order);
  const where = billIds.length > 1 ? ` on all the bills that it paid (${billIds.join(", ")})` : "";
  return html`<div class="row">
    <${Ask} danger label="Reverse" title="Reverse ${settlementId}" act=${reverse}>
      <p>The payment is undone${where}, and the record of both stays.</p><${Reason} />
    <//>
  </div>`;
}

function Settlements({ bill, url }) {
  const columns = [
    ["Payment", (each) => html`${each.settlementId}<small>${particulars(each)}</small>`],
    ["Status", (each) => html`<${Status} of=${each.status} /><small>${each.reason}</small>`],
    ["Amount", (each) => amount(each.amount), "number"],
    ["", (each) => html`<${Reverse} bill=${bill} settlement=${each} />`, "actions"],
  ];
  return html`<${Card} title="Settlements">
    <${Listing} url="${url}/settlements" query=${{ tenantId: bill.tenantId }} columns=${columns}
      id=${(each) => each.settlementId} empty="No payment is recorded." />
  <//>`;
}

function Refunds({ bill: { tenantId }, url }) {
  const refunds = useLoad(() => list(`${url}/refunds`, { tenantId }), [url, tenantId]);
  const columns = [
    ["Refund", (each) => html`${each.refundId}<small>${particulars(each)}</small>`],
    ["Status", (each) => html`<${Status} of=${each.status} /><small>${each.reason}</small>`],
    ["Amount", (each) => amount(each.amount), "number"],
  ];
  const card = (items) => html`<${Card} title="Refunds"><${Table} rows=${items} columns=${columns} /><//>`;
  return html`<${Loaded} from=${refunds}>${({ items }) => items.length > 0 && card(items)}<//>`;
}

function Reversals({ bill: { tenantId, billId } }) {
  const open = useLoad(() => list("finance/v1/reversals", { tenantId, status: "OPEN" }), [tenantId]);
  return html`<${Loaded} from=${open}>${({ items }) => {
    const own = items.filter((each) => each.billId === billId);
    if (!own.length) return null;
    return html`<${Card} title="Open reversals">
      <p class="note warn">These fees changed after they were billed. Reissue the bill, or void it.</p>
      <${Table} rows=${own} columns=${REVERSALS.slice(1)} />
    <//>`;
  }}<//>`;
}

function History({ bill: { billId: id, tenantId, history } }) {
  const versionLink = ({ action, version }) =>
    action === "FAILED" ? version : html`<a href=${link("bills", { id, tenantId, version })}>Version ${version}</a>`;
  const columns = [
    ["When", (each) => html`<${Time} at=${each.at} /><small>${versionLink(each)}</small>`],
    ["Change", (each) => html`${each.action.toLowerCase()} by ${each.actor}<small>${each.reason}</small>`],
    ["Total", (each) => amount(each.total), "number"],
  ];
  return html`<${Card} title="History"><${Table} rows=${history} columns=${columns} /><//>`;
}

function Details({ bill, url }) {
  const { billId: id, tenantId, version, currency, faults, dropped } = bill;
  const leftOut = html`<${Card} title="Left out by this version"><${Table} rows=${dropped} columns=${DROPPED} /><//>`;
  const latest = link("bills", { id, tenantId });
  const superseded = html`<p class="note warn">This is an earlier version. <a href=${latest}>See the latest</a>.</p>`;
  return html`
    <div class="row apart">
      <div class="row"><h1>Bill ${id}</h1><${Status} of=${bill.status} /></div>
      <div class="row">${bill.status === "ISSUED" && html`<${Commands} bill=${bill} />`}</div>
    </div>
    <p><strong>${bill.counterpartyName}</strong>
      <span class="dim"> · ${bill.counterpartyId} · ${bill.direction.toLowerCase()} · tenant ${bill.tenantId}</span></p>
    ${bill.status === "SUPERSEDED" && superseded}
    <div class="tiles">
      <${Tile} label="Total" value=${amount(bill.total)} hint=${currency} />
      <${Tile} label="Outstanding" value=${amount(bill.outstanding)}
        hint=${bill.outstanding.startsWith("-") ? `${currency}, overpaid` : currency} />
      <${Tile} label="Lines" value=${count(bill.lineCount)} />
      <${Tile} label="Version" value=${version} hint=${html`<${Time} at=${bill.issuedAt} />`} />
    </div>
    ${faults.length > 0 && html`<${Card} title="Why it failed"><${Table} rows=${faults} columns=${FAULTS} /><//>`}
    ${dropped.length > 0 && leftOut}
    <${Reversals} bill=${bill} />
    <${Card} title="Lines"
      actions=${html`<${Exports} name=${id} url="${url}/export" query=${{ tenantId, version }} />`}>
      <${Table} rows=${bill.lines} columns=${LINES} id=${(each) => each.sourceId} empty="The bill has no lines." />
    <//>
    <div class="columns">
      <${Settlements} bill=${bill} url=${url} />
      <${History} bill=${bill} />
    </div>
    <${Refunds} bill=${bill} url=${url} />`;
}

export function Bill({ query: { id, tenantId, version } }) {
  const url = path`finance/v1/bills/${id}`;
  const bill = useLoad(() => get(url, { tenantId, version }), [id, tenantId, version]);
  return html`
    <div><a href=${link("bills", { tenantId: bill.data?.tenantId })}>← Bills</a></div>
    <${Loaded} from=${bill}>${(data) => html`<${Details} bill=${data} url=${url} />`}<//>`;
}
