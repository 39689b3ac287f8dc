import { get } from "./api.js";
import { amount, count, sum } from "./assets/format.js";
import { Card, html, Loaded, Tile, useLoad } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { May, Money, may, Party, Rows, WithTenant } from "./parts.js";
import { Pay } from "./payments.js";
import { link } from "./place.js";

function OfTenant({ tenantId }) {
  const balances = useLoad(() => get("finance/v1/balances", { tenantId }), [tenantId], 60_000);
  const bills = ({ direction, counterpartyId, openBills }) => html`
    <a href=${link("bills", { tenantId, direction, counterpartyId })}>${count(openBills)}</a>`;
  const pay = (party) => may("finance") && html`<div class="row"><${Pay} tenantId=${tenantId} party=${party} /></div>`;
  const columns = [
    ["counterparty", Party],
    ["openBills", bills, "number"],
    ["outstanding", (each) => html`<${Money} of=${each.outstanding} />`, "number"],
    ["", pay, "actions"],
  ];
  return html`<${Loaded} from=${balances}>${({ items, capped }) => {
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
    <div class="filters">${picker}</div>
    <${OfTenant} tenantId=${tenantId} />`}<//>`;
