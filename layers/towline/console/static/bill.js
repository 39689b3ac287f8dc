import { get, list, path, post, put } from "./api.js";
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

const particulars = ({ paidOn, reference, recordedBy }) => [paidOn, reference, recordedBy].filter(Boolean).join(" · ");

function Commands({ bill, url }) {
  const [settlementId, setSettlementId] = useState(() => newId("S"));
  const settle = async ({ id, ...payment }) => {
    await put(url + path`/settlements/${id}`, { ...payment, currency: bill.currency });
    setSettlementId(newId("S"));
  };
  const reissue = ({ reason }) => post(`${url}/reissue`, { fromVersion: bill.version, reason });
  return html`
    <${Ask} danger label="Void" title="Void this bill" act=${(order) => post(`${url}/void`, order)}>
      <p>This is final. Sources that are still current return to the pool.</p><${Reason} />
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

function Reverse({ url, settlement: { settlementId, status } }) {
  if (status !== "STANDING") return null;
  const reverse = (order) => post(url + path`/${settlementId}/reverse`, order);
  return html`<div class="row">
    <${Ask} danger label="Reverse" title="Reverse ${settlementId}" act=${reverse}>
      <p>The payment is undone, and the record of both stays.</p><${Reason} />
    <//>
  </div>`;
}

function Settlements({ url }) {
  const columns = [
    ["Payment", (each) => html`${each.settlementId}<small>${particulars(each)}</small>`],
    ["Status", (each) => html`<${Status} of=${each.status} /><small>${each.reason}</small>`],
    ["Amount", (each) => amount(each.amount), "number"],
    ["", (each) => html`<${Reverse} url=${url} settlement=${each} />`, "actions"],
  ];
  return html`<${Card} title="Settlements">
    <${Listing} url=${url} columns=${columns} id=${(each) => each.settlementId} empty="No payment is recorded." />
  <//>`;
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

function History({ bill: { billId: id, history } }) {
  const versionLink = ({ action, version }) =>
    action === "FAILED" ? version : html`<a href=${link("bills", { id, version })}>Version ${version}</a>`;
  const columns = [
    ["When", (each) => html`<${Time} at=${each.at} /><small>${versionLink(each)}</small>`],
    ["Change", (each) => html`${each.action.toLowerCase()} by ${each.actor}<small>${each.reason}</small>`],
    ["Total", (each) => amount(each.total), "number"],
  ];
  return html`<${Card} title="History"><${Table} rows=${history} columns=${columns} /><//>`;
}

function Details({ bill, url }) {
  const { billId: id, version, currency, faults } = bill;
  const superseded = html`
    <p class="note warn">This is an earlier version. <a href=${link("bills", { id })}>See the latest</a>.</p>`;
  return html`
    <div class="row apart">
      <div class="row"><h1>Bill ${id}</h1><${Status} of=${bill.status} /></div>
      <div class="row">${bill.status === "ISSUED" && html`<${Commands} bill=${bill} url=${url} />`}</div>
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
    <${Reversals} bill=${bill} />
    <${Card} title="Lines" actions=${html`<${Exports} name=${id} url="${url}/export" query=${{ version }} />`}>
      <${Table} rows=${bill.lines} columns=${LINES} id=${(each) => each.sourceId} empty="The bill has no lines." />
    <//>
    <div class="columns">
      <${Settlements} url="${url}/settlements" />
      <${History} bill=${bill} />
    </div>`;
}

export function Bill({ query: { id, version } }) {
  const url = path`finance/v1/bills/${id}`;
  const bill = useLoad(() => get(url, { version }), [id, version]);
  return html`
    <div><a href=${link("bills", { tenantId: bill.data?.tenantId })}>← Bills</a></div>
    <${Loaded} from=${bill}>${(data) => html`<${Details} bill=${data} url=${url} />`}<//>`;
}
