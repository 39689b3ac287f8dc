// A bill as it is sent. The browser prints the sheet alone.
import { get } from "./api.js";
import { amount } from "./assets/format.js";
import { Facts, html, Loaded, Select, useLoad } from "./assets/ui.js";
import { language as pageLanguage, t } from "./assets/words.js";
import { Exports } from "./parts.js";
import { link, refine } from "./place.js";
import { LANGUAGES } from "./sign-in.js";

const TEXTS = { postingDate: "tight", inboundCode: "", containerNo: "", feeItemName: "", feeId: "" };

function Sheet({ bill, language }) {
  const { words, direction } = bill;
  const totals = bill.status === "ISSUED" ? ["total", "paid", "outstanding"] : ["total"];
  const line = (each) => html`<tr key=${each.sourceId}>
    ${Object.entries(TEXTS).map(([name, kind]) => html`<td class=${kind}>${each[name]}</td>`)}
    <td class="number">${amount(each.totalAmount)}</td>
  </tr>`;
  const total = (name) => html`<tr>
    <th scope="row" colspan="5">${words[name]}, ${bill.currency}</th><td class="number">${amount(bill[name])}</td>
  </tr>`;
  return html`<article class="paper" lang=${language} tabindex="0">
    ${bill.letterhead && html`<p class="letterhead">${bill.letterhead}</p>`}
    <h1>${words[`title.${direction}`]} ${bill.billId}</h1>
    ${words[bill.status] && html`<p class="stamp">${words[bill.status]}</p>`}
    <${Facts} of=${{
      [words[`party.${direction}`]]: `${bill.counterpartyName} (${bill.counterpartyId})`,
      [words.issuedOn]: bill.issuedOn,
      [words.version]: bill.version,
    }} />
    <table>
      <thead><tr class="running"><td colspan="6">${bill.billId} · ${words.version} ${bill.version}</td></tr><tr>
        ${Object.keys(TEXTS).map((name) => html`<th scope="col">${words[name]}</th>`)}
        <th scope="col" class="number">${words.totalAmount}</th>
      </tr></thead>
      <tbody>${bill.lines.map(line)}</tbody>
      <tbody class="totals">${totals.map(total)}</tbody>
    </table>
  </article>`;
}

export function Paper({ url, query }) {
  const { id, tenantId, version, language = pageLanguage } = query;
  const wanted = { tenantId, version, language };
  const bill = useLoad(() => get(`${url}/document`, wanted), [url, wanted], 0);
  return html`
    <div class="filters controls">
      <a class="check" href=${link("bills", { id, tenantId })}>← ${t("bill")} ${id}</a>
      <${Select} label=${t("billLanguage")} options=${Object.entries(LANGUAGES)} value=${language}
        onPick=${(chosen) => refine({ ...query, language: chosen })} />
      <${Exports} name="${id}-${language}" url="${url}/export" query=${{ ...wanted, layout: "bill" }} />
      <button class="primary" disabled=${!bill.data} onClick=${() => print()}>${t("printOrPdf")}</button>
    </div>
    <${Loaded} from=${bill}>${(data) => html`<${Sheet} bill=${data} language=${language} />`}<//>`;
}
