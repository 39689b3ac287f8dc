// Money that moves for bills: payments, refunds, and undoing either.
import { list, path, post, put, withQuery } from "./api.js";
import { amount, readAmount, sum } from "./assets/format.js";
import { Ask, Card, Field, html, useState } from "./assets/ui.js";
import { failure, t } from "./assets/words.js";
import { IdField, Listing, Money, may, Reason, Rows, Status, typedAmount } from "./parts.js";

const MAX_BILLS = 30;

/** A bill's ID is unique only in its tenant. */
export const address = ({ billId, tenantId }, ending = "") =>
  withQuery(path`finance/v1/bills/${billId}` + ending, { tenantId });

const negated = (text) => (text.startsWith("-") ? text.slice(1) : `-${text}`);

const TransferFields = ({ prefix, children, ...input }) => html`
  <${Field} label=${t("amountIn", { currency: "CNY" })} name="amount" inputmode="decimal" required ...${input} />
  ${children}
  <${Field} label=${t("optional", { name: t("field.paidOn") })} name="paidOn" type="date" max="9999-12-31" />
  <${Field} label=${t("transferId")} name="bankId" />
  <${Field} label=${t("optional", { name: t("field.reference") })} name="reference" />
  <div hidden><${IdField} prefix=${prefix} /></div>`;

const idIn = ({ bankId, id }) => bankId ?? id;

function transferOf({ amount, paidOn, reference }, bill) {
  return { amount: typedAmount(amount), currency: "CNY", paidOn, reference, outstanding: bill?.outstanding };
}

export function Settle({ bill }) {
  const settle = (fields) => put(address(bill, path`/settlements/${idIn(fields)}`), transferOf(fields, bill));
  return html`<${Ask} primary label=${t("settle")} title=${t("recordPayment")} verb=${t("record")} act=${settle}>
    <p>${bill.billId} · ${t("outstanding")}: <${Money} of=${bill.outstanding} /></p>
    <${TransferFields} prefix="S" />
  <//>`;
}

export function Refund({ bill }) {
  const refund = (fields) => put(address(bill, path`/refunds/${idIn(fields)}`), transferOf(fields, bill));
  return html`<${Ask} primary label=${t("refund")} title=${t("recordRefund")} verb=${t("record")} act=${refund}>
    <p>${bill.billId} · ${t("status.OVERPAID")}: <${Money} of=${negated(bill.outstanding)} /></p>
    <${TransferFields} prefix="F" />
  <//>`;
}

/** The oldest bills are paid first. */
function spread(total, bills) {
  let left = sum([total]);
  return bills.map(({ outstanding }) => {
    const share = sum([left, negated(outstanding)]).startsWith("-") ? left : outstanding;
    left = sum([left, negated(share)]);
    return Number(share) ? amount(share) : "";
  });
}

function Shares({ bills }) {
  const [total, setTotal] = useState();
  const shares = total ? spread(total, bills) : [];
  const share = (bill) => html`<${Field} label=${t("shareOf", { id: bill.billId })} name="share ${bill.billId}"
    key=${total} inputmode="decimal" initial=${shares[bills.indexOf(bill)]} />`;
  const columns = [
    ["bill", (each) => each.billId, "tight"],
    ["outstanding", (each) => html`<${Money} of=${each.outstanding} />`, "number"],
    ["", share],
  ];
  return html`<${TransferFields} prefix="S" onInput=${({ target }) => setTotal(readAmount(target.value))}>
    <small>${t("aboutShares", { count: MAX_BILLS })}</small>
    <${Rows} rows=${bills} columns=${columns} id=${(each) => each.billId} empty=${t("noBillMatches")} />
  <//>`;
}

export function Pay({ tenantId, party: { direction, counterpartyId, counterpartyName } }) {
  const unpaid = async () => {
    const { items } = await list("finance/v1/bills", { tenantId, direction, counterpartyId, unpaid: true });
    return items.reverse().slice(0, MAX_BILLS);
  };
  const pay = (fields, open) => {
    const transfer = transferOf(fields);
    const given = open.filter(({ billId }) => fields[`share ${billId}`]);
    const shares = given.map(({ billId, outstanding }) => ({
      billId,
      outstanding,
      amount: typedAmount(fields[`share ${billId}`]),
    }));
    const bills = shares.filter((each) => Number(each.amount));
    if (!bills.length) throw failure("problem.notPositive");
    return put(path`finance/v1/payments/${idIn(fields)}`, { ...transfer, tenantId, bills });
  };
  return html`<${Ask} label=${t("recordPayment")} title="${t("recordPayment")}: ${counterpartyName}"
    verb=${t("record")} prepare=${unpaid} act=${pay}>${(bills) => html`<${Shares} bills=${bills} />`}<//>`;
}

/** `kind` is "settlements" or "refunds". */
export function Transfers({ bill, kind }) {
  const idOf = (entry) => entry.settlementId ?? entry.refundId;
  const particulars = (entry) => [entry.paidOn, entry.reference, entry.recordedBy].filter(Boolean).join(" · ");
  const reverse = (entry) => {
    const act = (order) => post(address(bill, path`/${kind}/${idOf(entry)}/reverse`), order);
    return html`<div class="row"><${Ask} danger label=${t("reverse")}
      title="${t("reverse")}: ${idOf(entry)}" act=${act}>
      <p>${t("aboutReversing", { bills: (entry.billIds?.length ? entry.billIds : [bill.billId]).join(", ") })}</p>
      <${Reason} />
    <//></div>`;
  };
  const columns = [
    ["number", (each) => html`${idOf(each)}<small>${particulars(each)}</small>`],
    ["field.status", (each) => html`<${Status} of=${each.status} /><small>${each.reason}</small>`],
    ["field.amount", (each) => html`<${Money} of=${each.amount} />`, "number"],
    ["", (each) => each.status === "STANDING" && may("finance") && reverse(each), "actions"],
  ];
  return html`<${Card} title=${t(kind)}>
    <${Listing} url=${path`finance/v1/bills/${bill.billId}/${kind}`} query=${{ tenantId: bill.tenantId }}
      columns=${columns} id=${idOf} empty=${t("noneRecorded")} />
  <//>`;
}
