import { dryRun, get, path, post } from "./api.js";
import { amount, count } from "./assets/format.js";
import { Ask, Card, html, Loaded, Tile, Time, useLoad } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { Reversals } from "./bills.js";
import { Paper } from "./paper.js";
import { Exports, feeNamed, May, Money, Reason, Rows, Status } from "./parts.js";
import { address, Refund, Settle, Transfers } from "./payments.js";
import { link } from "./place.js";
import { whyNot } from "./wording.js";

const AMOUNT = ["field.amount", (each) => html`<${Money} of=${each.totalAmount} />`, "number"];
const LINES = [
  ["posted", (each) => each.postingDate, "tight"],
  ["item", (each) => html`${each.feeItemName} <span class="dim">${each.feeItemCode}</span>`],
  ["fee", (each) => `${each.feeId} v${each.feeVersion}`],
  ["carriage", (each) => html`${each.inboundCode}<small>${each.containerNo}</small>`],
  AMOUNT,
];
const FAULTS = [
  ["fee", feeNamed],
  ["cause", whyNot],
];
const CHANGES = [
  ["fee", (each) => html`${each.feeItemName}<small>${each.feeId}</small>`],
  ["before", (each) => html`<${Money} of=${each.totalAmount} />`, "number"],
  ["after", (each) => (each.now ? html`<${Money} of=${each.now.totalAmount} />` : t("dropsOut")), "number"],
  ["cause", (each) => (each.dropped ? whyNot(each.dropped) : t("why.SUPERSEDED"))],
];

function Changes({ bill, next }) {
  const feeOf = (line) => `${line.sourceType} ${line.feeId}`;
  const lines = new Map(next.lines.map((line) => [feeOf(line), line]));
  const dropped = new Map(next.dropped.map((each) => [each.sourceId, each]));
  const compared = bill.lines.map((line) => ({
    ...line,
    now: lines.get(feeOf(line)),
    dropped: dropped.get(line.sourceId),
  }));
  const changed = compared.filter((line) => line.now?.sourceId !== line.sourceId);
  const figure = (name) =>
    html`<p>${t(name)}: <${Money} of=${bill[name]} /> → <strong><${Money} of=${next[name]} /></strong></p>`;
  return html`
    <p>${t("aboutReissue", { version: next.version })}</p>
    <${Rows} rows=${changed} columns=${CHANGES} empty=${t("noLineChanges")} />
    <div>${["total", "outstanding"].map(figure)}</div>
    <${Reason} />`;
}

function Commands({ bill }) {
  const fromVersion = bill.version;
  const preview = () => dryRun(address(bill, "/reissue"), { fromVersion, dryRun: true });
  const reissue = ({ reason }, { linesDigest }) =>
    post(address(bill, "/reissue"), { fromVersion, reason, linesDigest });
  const makeVoid = ({ reason }) => post(address(bill, "/void"), { fromVersion, reason });
  return html`
    <${Ask} danger label=${t("void")} title="${t("void")}: ${bill.billId}" act=${makeVoid}>
      <p>${t("aboutVoid")}</p><${Reason} />
    <//>
    <${Ask} label=${t("reissue")} title="${t("reissue")}: ${bill.billId}" prepare=${preview} act=${reissue}>
      ${(next) => html`<${Changes} bill=${bill} next=${next} />`}
    <//>
    ${bill.payment === "OVERPAID" && html`<${Refund} bill=${bill} />`}
    ${["UNPAID", "PART_PAID"].includes(bill.payment) && html`<${Settle} bill=${bill} />`}`;
}

function History({ bill: { billId: id, tenantId, history } }) {
  const versionLink = ({ version }) =>
    html`<a href=${link("bills", { id, tenantId, version })}>${t("version")} ${version}</a>`;
  const columns = [
    ["when", (each) => html`<${Time} at=${each.at} /><small>${versionLink(each)}</small>`],
    ["change", (each) => html`${t(`status.${each.action}`)} · ${each.actor}<small>${each.reason}</small>`],
    ["total", (each) => html`<${Money} of=${each.total} />`, "number"],
  ];
  return html`<${Card} title=${t("history")}><${Rows} rows=${history} columns=${columns} /><//>`;
}

function Lines({ bill: { billId: id, tenantId, version }, url }) {
  const sent = useLoad(() => get(`${url}/document`, { tenantId, version }), [url, tenantId, version], 0);
  const exports = html`<${Exports} name=${id} url="${url}/export" query=${{ tenantId, version }} />`;
  return html`<${Card} title=${t("lines")} actions=${exports}><${Loaded} from=${sent}>${({ lines }) => html`
    <${Rows} rows=${lines} columns=${LINES} id=${(each) => each.sourceId} empty=${t("noLines")} />`}<//><//>`;
}

function Details({ bill, url }) {
  const { billId: id, tenantId, version, currency, faults, dropped } = bill;
  const card = (title, rows, columns) =>
    rows.length > 0 && html`<${Card} title=${t(title)}><${Rows} rows=${rows} columns=${columns} /><//>`;
  const latest = html`<a href=${link("bills", { id, tenantId })}>${t("seeLatest")}</a>`;
  return html`
    <div class="row apart">
      <div class="row"><h1>${t("bill")} ${id}</h1><${Status} of=${bill.payment ?? bill.status} /></div>
      <div class="row">
        <a href=${link("bills", { id, tenantId, version, print: "yes" })}>${t("billToSend")}</a>
        ${bill.status === "ISSUED" && html`<${May} role="finance"><${Commands} bill=${bill} /><//>`}
      </div>
    </div>
    <p><strong>${bill.counterpartyName}</strong>
      <span class="dim"> · ${bill.counterpartyId} · ${t(`direction.${bill.direction}`)} ·
        ${" "}${t("tenant")} ${tenantId}</span></p>
    ${bill.status === "SUPERSEDED" && html`<p class="note warn">${t("earlierVersion")} ${latest}</p>`}
    <div class="tiles">
      <${Tile} label=${t("total")} value=${amount(bill.total)} hint=${currency} />
      <${Tile} label=${t("outstanding")} value=${amount(bill.outstanding)} hint=${currency} />
      <${Tile} label=${t("lines")} value=${count(bill.lineCount)} />
      <${Tile} label=${t("version")} value=${version} hint=${html`<${Time} at=${bill.issuedAt} />`} />
    </div>
    ${card("whyItFailed", faults, FAULTS)}
    ${card("leftOutByVersion", dropped, [...FAULTS, AMOUNT])}
    <${Reversals} tenantId=${tenantId} billId=${id} />
    <${Lines} bill=${bill} url=${url} />
    <div class="columns">
      <${Transfers} bill=${bill} kind="settlements" />
      <${Transfers} bill=${bill} kind="refunds" />
    </div>
    <${History} bill=${bill} />`;
}

function OnScreen({ url, query: { tenantId, version } }) {
  const bill = useLoad(() => get(url, { tenantId, version }), [url, tenantId, version]);
  return html`
    <div><a href=${link("bills", { tenantId: bill.data?.tenantId })}>← ${t("view.bills")}</a></div>
    <${Loaded} from=${bill}>${(data) => html`<${Details} bill=${data} url=${url} />`}<//>`;
}

export const Bill = ({ query }) => html`
  <${query.print ? Paper : OnScreen} url=${path`finance/v1/bills/${query.id}`} query=${query} />`;
