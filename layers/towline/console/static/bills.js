import { amount, count } from "./assets/format.js";
import { Ago, Card, html, Select, Time } from "./assets/ui.js";
import { Listing, Status, WithTenant } from "./parts.js";
import { go, link } from "./place.js";

const STATUSES = [
  ["", "Any"],
  ["ISSUED", "Issued"],
  ["BUILDING", "Building"],
  ["VOIDED", "Voided"],
  ["FAILED", "Failed"],
];
const BILL = ["Bill", ({ billId: id, tenantId }) => html`<a href=${link("bills", { id, tenantId })}>${id}</a>`];
const BILLS = [
  BILL,
  ["Counterparty", (each) => html`${each.counterpartyName}<small>${each.direction.toLowerCase()}</small>`],
  ["Issued", (each) => html`<${Time} at=${each.issuedAt} />`],
  ["Status", (each) => html`<${Status} of=${each.status} />`],
  ["Version", (each) => each.version, "number"],
  ["Lines", (each) => count(each.lineCount), "number"],
  ["Total", (each) => `${amount(each.total)} ${each.currency}`, "number"],
  ["Outstanding", (each) => amount(each.outstanding), "number"],
];

export const REVERSALS = [
  BILL,
  ["Source", (each) => html`<code>${each.sourceId}</code>`],
  ["Cause", (each) => (each.cause === "VOIDED" ? "The fee was voided" : "The fee was adjusted")],
  ["Opened", (each) => html`<${Ago} at=${each.openedAt} />`],
  ["Billed", (each) => amount(each.totalAmount), "number"],
];

export const Bills = ({ query }) => html`
  <h1>Bills</h1>
  <${WithTenant} view="bills" query=${query}>${(tenantId, picker) => html`
    <div class="filters">
      ${picker}
      <${Select} label="Status" options=${STATUSES} value=${query.status ?? ""}
        onPick=${(status) => go("bills", { tenantId, status })} />
    </div>
    <${Card} title="Open reversals">
      <${Listing} url="finance/v1/reversals" query=${{ tenantId, status: "OPEN" }} columns=${REVERSALS}
        id=${(each) => each.sourceId} empty="No standing bill has a fee that has since changed." />
    <//>
    <${Card} title="Bills" actions=${html`<a href=${link("pool", { tenantId })}>Issue one from the pool</a>`}>
      <${Listing} url="finance/v1/bills" query=${{ tenantId, status: query.status }} columns=${BILLS}
        id=${(each) => each.billId} empty="No bill matches." />
    <//>`}<//>`;
