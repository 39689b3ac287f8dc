// The fees that Finance has refused. Each has a case, which only an operator can replay or dismiss.
import { session } from "./api.js";
import { Ago, Card, html } from "./assets/ui.js";
import { t, wordFor } from "./assets/words.js";
import { Filter, IfDays } from "./filters.js";
import { holds, Listing, Money } from "./parts.js";
import { link } from "./place.js";
import { nextStep } from "./wording.js";

const which = ({ fee, eventId, caseId }) =>
  caseId
    ? html`${fee.supplierName ?? fee.customerName} ${fee.feeItemName}
      <small><code>${fee.feeId ?? eventId}</code></small>`
    : t("ofUnknownTenant");
const why = ({ code, cause }) => html`${wordFor(`code.${code}`, code)}<small lang="en">${code} ${cause}</small>`;
const theCase = ({ caseId: id }) =>
  holds("operator")
    ? html`<a href=${link("cases", { id })}>${t("openTheCase")}</a>`
    : html`${t("case")} <code>${id}</code>`;
const COLUMNS = [
  ["fee", which],
  ["tenant", (each) => each.tenantId],
  ["businessDate", (each) => each.fee.businessDate, "tight"],
  [
    "field.amount",
    ({ fee }) => fee.totalAmount && html`<${Money} of=${fee.totalAmount} currency=${fee.currency} />`,
    "number",
  ],
  ["cause", (each) => each.caseId && why(each)],
  ["nextStep", (each) => each.caseId && html`${nextStep(each)}<small>${theCase(each)}</small>`],
  ["opened", (each) => html`<${Ago} at=${each.openedAt} />`],
];

export const Refused = ({ query: { tenantId, through }, query }) => html`
  <h1>${t("view.refused")}</h1>
  <div class="filters" role="search">
    ${!session.me.tenantId && html`<${Filter} name="tenantId" label="tenant" query=${query} />`}
    <${Filter} type="date" name="through" label="through" query=${query} />
  </div>
  <${IfDays} to=${through}><${Card} title=${t("refusedFees")}>
    <p class="empty">${t("aboutRefused")} ${!holds("operator") && t("operatorDecides")}</p>
    <${Listing} url="finance/v1/refused" query=${{ tenantId, through }} columns=${COLUMNS} empty=${t("noRefusedFee")} />
  <//><//>`;
