import { get } from "./api.js";
import { amount, count, sum } from "./assets/format.js";
import { Card, html, Loaded, Tile, useLoad } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { Filter, mentions } from "./filters.js";
import { May, Money, may, Party, Rows, WithTenant } from "./parts.js";
import { Pay } from "./payments.js";
import { link } from "./place.js";

function OfTenant({ tenantId, q }) {
  const balances = useLoad(() => get("finance/v1/balances", { tenantId }), [tenantId], 60_000);
  const bills = ({ direction, counterpartyId, openBills }) => html`
    <a href=${link("bills", { tenantId, direction, counterpartyId })}>${count(openBills)}</a>`;
  const refund = (id) => html`<a href=${link("bills", { id, tenantId })}>${t("refund")}: ${id}</a>`;
  const pay = (party) => html`<div class="row">
    ${party.overpaidBills.map(refund)}
    ${party.openBills > party.overpaidBills.length && html`<${Pay} tenantId=${tenantId} party=${party} />`}
  </div>`;
  const columns = [
    ["counterparty", Party],
    ["openBills", bills, "number"],
    ["outstanding", (each) => html`<${Money} of=${each.outstanding} />`, "number"],
    ["", (party) => may("finance") && pay(party)],
  ];
  return html`<${Loaded} from=${balances}>${({ items: all, capped }) => {
    const items = all.filter((each) => mentions(q, each.counterpartyId, each.counterpartyName));
    const tile = (direction) => {
      const total = sum(items.filter((each) => each.direction === direction).map((each) => each.outstanding));
      return html`<${Tile} label=${t(`direction.${direction}`)} value=${amount(total)} hint="CNY" />`;
    };
    return html`
      ${capped && html`<p class="note warn">${t("balancesCut")}</p>`}
      <div class="tiles">${["RECEIVABLE", "PAYABLE"].map(tile)}</div>
      <${Card} title=${t("view.balances")} actions=${html`<${May} role="finance" />`}>
        <${Rows} rows=${items} columns=${columns} id=${(each) => each.direction + each.counterpartyId}
          empty=${t("nothingOutstanding")} />
      <//>`;
  }}<//>`;
}

export const Balances = ({ query }) => html`
  <h1>${t("view.balances")}</h1>
  <${WithTenant} view="balances" query=${query}>${(tenantId, picker) => html`
    <div class="filters">${picker}<${Filter} name="q" label="nameOrId" query=${query} /></div>
    <${OfTenant} tenantId=${tenantId} q=${query.q} />`}<//>`;
