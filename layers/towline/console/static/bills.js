import { getIfThere, list, path } from "./api.js";
import { count } from "./assets/format.js";
import { Ago, Card, html, Loaded, useLoad } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { Choice, Direction, Filter, IfDays } from "./filters.js";
import { BillLink, feeNamed, Listing, Money, Party, Rows, Status, WithTenant } from "./parts.js";
import { link, refine } from "./place.js";

const STATUSES = ["ISSUED", "BUILDING", "VOIDED", "FAILED"];
const BILL = ["bill", (each) => html`<${BillLink} id=${each.billId} tenantId=${each.tenantId} />`, "tight"];
const BILLS = [
  BILL,
  ["counterparty", Party],
  ["issued", (each) => each.firstIssuedOn, "tight"],
  ["field.status", (each) => html`<${Status} of=${each.payment ?? each.status} />`],
  ["version", (each) => each.version, "number"],
  ["lines", (each) => count(each.lineCount), "number"],
  ["total", (each) => html`<${Money} of=${each.total} currency=${each.currency} />`, "number"],
  ["outstanding", (each) => html`<${Money} of=${each.outstanding} />`, "number"],
];
const REVERSALS = [
  BILL,
  ["fee", feeNamed],
  ["cause", (each) => t(`why.${each.cause}`)],
  ["posted", (each) => each.postingDate, "tight"],
  ["opened", (each) => html`<${Ago} at=${each.openedAt} />`],
  ["billed", (each) => html`<${Money} of=${each.totalAmount} />`, "number"],
];

/** Of one bill, or else of the tenant. */
export function Reversals({ tenantId, billId, to }) {
  const open = useLoad(() => list("finance/v1/reversals", { tenantId, status: "OPEN" }), [tenantId]);
  return html`<${Loaded} from=${open}>${({ items }) => {
    const own = items.filter((each) => (!billId || each.billId === billId) && !(each.postingDate > to));
    if (!own.length) return null;
    return html`<${Card} title=${t("openReversals")}>
      <p class="note warn">${t("aboutReversals")} ${to && `${t("postedTo")}: ${to}`}</p>
      <${Rows} rows=${own} columns=${REVERSALS.slice(billId ? 1 : 0)} id=${(each) => each.sourceId} />
    <//>`;
  }}<//>`;
}

function PaymentNamed({ id, tenantId }) {
  const { data } = useLoad(() => getIfThere(path`finance/v1/payments/${id}`, { tenantId }), [id, tenantId], 0);
  const share = ({ billId, amount }) =>
    html` <${BillLink} id=${billId} tenantId=${tenantId} /> <${Money} of=${amount} />`;
  if (!data) return null;
  return html`<p class="note"><${Status} of=${data.status} /> ${t("paymentFound", { id })}${data.bills.map(share)}</p>`;
}

export function Bills({ query }) {
  const { q, status, direction, counterpartyId, unpaid, from, to } = query;
  const toggle = ({ target }) => refine({ ...query, unpaid: target.checked });
  const party = html`
    <a href=${link("bills", { ...query, counterpartyId: null })}>${t("onlyOf", { counterpartyId })}</a>`;
  return html`
    <h1>${t("view.bills")}</h1>
    <${WithTenant} view="bills" query=${query}>${(tenantId, picker) => html`
      <div class="filters" role="search">
        ${picker}
        <${Filter} name="q" label="numberOrCounterparty" query=${query} />
        <${Direction} query=${query} />
        <${Choice} name="status" label="field.status" prefix="status" values=${STATUSES} query=${query} />
        <${Filter} type="date" name="from" label="issuedFrom" query=${query} />
        <${Filter} type="date" name="to" label="issuedTo" query=${query} />
        <label class="check">
          <input type="checkbox" checked=${unpaid === "true"} onChange=${toggle} />${t("unpaidOnly")}
        </label>
      </div>
      ${q && html`<${PaymentNamed} id=${q} tenantId=${tenantId} />`}
      <${Reversals} tenantId=${tenantId} to=${query.reversalsTo} />
      <${IfDays} from=${from} to=${to}><${Card} title=${t("view.bills")} actions=${counterpartyId && party}>
        <${Listing} url="finance/v1/bills" query=${{ tenantId, q, status, direction, counterpartyId, unpaid, from, to }}
          columns=${BILLS} id=${(each) => each.billId} empty=${t("noBillMatches")} />
      <//><//>`}<//>`;
}
