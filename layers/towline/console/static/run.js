// A bill run: the bills that it would issue, and then how far it has got.
import { get, list, path, put } from "./api.js";
import { count, sum } from "./assets/format.js";
import { Ask, Card, html, Loaded, Time, useEffect, useLoad, useState } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { HeldAmong } from "./fees.js";
import { IfDays, PostedDays } from "./filters.js";
import { BillLink, IdField, May, Money, Party, Rows, Status, WithTenant } from "./parts.js";
import { go, link } from "./place.js";

const MAX_BILLS = 1000;
const PLANNED = [
  ["counterparty", Party],
  ["lines", (each) => count(each.lineCount), "number"],
  ["total", (each) => html`<${Money} of=${each.total} />`, "number"],
];

function Totals({ bills }) {
  const total = (direction) => {
    const totals = bills.filter((each) => each.direction === direction).map((each) => each.total);
    const words = t("billsAndTotal", { direction: t(`direction.${direction}`), count: count(totals.length) });
    return totals.length > 0 && html`<p><strong>${words} <${Money} of=${sum(totals)} currency="CNY" /></strong></p>`;
  };
  return html`<div>${["RECEIVABLE", "PAYABLE"].map(total)}</div>`;
}

function Start({ filter, bills }) {
  const start = async ({ id }) => {
    await put(path`finance/v1/bill-runs/${id}`, { ...filter, bills });
    go("run", { id, tenantId: filter.tenantId });
  };
  return html`<${Ask} primary label=${t("issueAll")} title=${t("issueAll")} verb=${t("issue")} act=${start}>
    <p>${t("postedBetween", filter)}</p>
    <${Totals} bills=${bills} />
    <p>${t("aboutRun")}</p>
    <${IdField} label=${t("field.runId")} prefix="R" />
  <//>`;
}

function Plan({ filter }) {
  const plan = useLoad(() => list("finance/v1/bill-plan", filter, MAX_BILLS), [filter], 0);
  const { items = [], more } = plan.data ?? {};
  const lines = ({ direction, counterpartyId, lineCount }) => html`
    <a href=${link("pool", { ...filter, direction, counterpartyId })}>${count(lineCount)}</a>`;
  const actions = html`
    <${Totals} bills=${items} /><${May} role="finance"><${Start} filter=${filter} bills=${items} /><//>`;
  return html`<${Card} title=${t("runPreview")} actions=${items.length > 0 && actions}>
    ${more && html`<p class="note warn">${t("runAgainForRest", { count: count(MAX_BILLS) })}</p>`}
    <${Loaded} from=${plan}>${() => html`
      <${Rows} rows=${items} columns=${PLANNED.with(1, ["lines", lines, "number"])}
        empty=${t("nothingBillable")} />`}<//>
  <//>`;
}

export const RunPlan = ({ query: { from, to }, query }) => html`
  <h1>${t("view.run")}</h1>
  <${WithTenant} view="run" query=${query}>${(tenantId, picker) => html`
    <div class="filters">${picker}<${PostedDays} query=${query} /></div>
    <${IfDays} from=${from} to=${to} required>
      <${HeldAmong} filter=${{ tenantId, from, to }} />
      <${Plan} filter=${{ tenantId, from, to }} />
    <//>`}<//>`;

function Progress({ run: { tenantId, from, to, status, bills, actor, startedAt } }) {
  const issued = bills.filter((each) => each.status === "ISSUED");
  const isWhole = issued.length === bills.length;
  const outcome = status === "DONE" && !isWhole ? "PARTLY" : status;
  const tone = { DONE: "good", PARTLY: "warn", FAILED: "bad" }[outcome];
  const result = (each) => html`<${Status} of=${each.status} />
    ${each.status === "CHANGED" && html`<small>${t("changedSincePreview")}</small>`}
    ${each.status === "REFUSED" && html`<small lang="en">${each.whySkipped}</small>`}`;
  const bill = ["bill", (each) => html`<${BillLink} id=${each.billId} tenantId=${tenantId} />`, "tight"];
  return html`
    <p class="dim">${t("postedBetween", { from, to })} ${actor}, <${Time} at=${startedAt} /></p>
    <p class="note ${tone}" role="status">
      ${t(`run.${outcome}`, { issued: count(issued.length), all: count(bills.length) })}
      ${" "}${status === "DONE" && html`<a href=${link("run", { tenantId, from, to })}>${t("seeWhatIsLeft")}</a>`}
    </p>
    <${Card} title=${t("view.bills")} actions=${html`<${Totals} bills=${issued} />`}>
      <${Rows} rows=${bills} columns=${[bill, ...PLANNED, ["field.status", result]]} />
    <//>`;
}

export function Run({ query: { id, tenantId } }) {
  const [isDone, setIsDone] = useState(false);
  const run = useLoad(() => get(path`finance/v1/bill-runs/${id}`, { tenantId }), [id, tenantId], isDone ? 0 : 1500);
  useEffect(() => setIsDone(run.data?.status === "DONE"), [run.data?.status]);
  return html`
    <h1>${t("view.run")} ${id}</h1>
    <${Loaded} from=${run}>${(data) => html`<${Progress} run=${data} />`}<//>`;
}
