// The last reconciliation's results, and the progress of one that runs. Both are kept by the service.
import { get, path, post } from "./api.js";
import { count } from "./assets/format.js";
import { Badge, Card, html, Loaded, Problem, refreshAll, Time, useAction, useLoad, useState } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { CaseLink, Listing, May, TraceLink } from "./parts.js";

const TONES = { OPEN: "warn", NOT_MENDED: "bad", MENDED: "good" };
const COLUMNS = [
  ["subject", (each) => html`<${TraceLink} id=${each.subject} /><small>${each.kind}</small>`],
  [
    "causeAndStep",
    (each) => html`<span lang="en">${each.detail}<small>${each.nextStep}</small></span>
    <${CaseLink} id=${each.caseId} />`,
  ],
  [
    "field.status",
    ({ verdict, acceptedBy }) =>
      html`<${Badge} tone=${TONES[verdict]}>${t(`verdict.${verdict}`)}<//><small>${acceptedBy}</small>`,
  ],
];

function Progress({ status, actor, atTheAudit, itemsRead, itemsExpected }) {
  if (status === "FAILED") return html`<p class="note bad" role="alert">${t("reconciliationFailed")}</p>`;
  return html`<p class="note" role="status">
    ${t(atTheAudit ? "atTheAudit" : "readSoFar", { actor, count: count(itemsRead), all: count(itemsExpected) })}
  </p>`;
}

function Findings({ runId, actor, startedAt, checked, left, mended, accepted, notes }) {
  const url = path`ops/v1/reconciliations/${runId}/differences`;
  const rows = (query) => html`<${Listing} key=${runId} url=${url} query=${query} every=${0} columns=${COLUMNS} />`;
  return html`
    <p class="note row apart ${left ? "bad" : "good"}">
      <span role="status">
        ${t("checked", { count: count(checked) })}${" "}
        ${left ? t("differencesFound", { count: count(left) }) : t("sidesAgree")}
      </span>
      <small>${actor}, <${Time} at=${startedAt} /></small>
    </p>
    ${notes.map((note) => html`<p class="empty" lang="en">${note}</p>`)}
    ${left + mended > 0 && rows()}
    ${accepted > 0 && html`<p class="note">${t("acceptedOnes", { count: count(accepted) })}</p>`}
    ${accepted > 0 && rows({ accepted: true })}`;
}

export function Reconcile() {
  const latest = useLoad(() => get("ops/v1/reconciliations/latest"));
  const [own, setOwn] = useState();
  const { busy, error, run } = useAction();
  const [endedBefore, setEndedBefore] = useState();
  const check = async (repair) => {
    setEndedBefore(last?.runId);
    let page = { run: { status: "RUNNING" } };
    try {
      while (page.run.status === "RUNNING") {
        page = await post("ops/v1/reconcile", { cursor: page.nextCursor, repair });
        setOwn(page.run);
      }
    } finally {
      refreshAll();
    }
  };
  const last = own?.status === "DONE" && !(latest.data?.last?.startedAt > own.startedAt) ? own : latest.data?.last;
  const unfinished = busy ? own : latest.data?.unfinished;
  const button = (label, repair) => html`
    <button aria-disabled=${busy} onClick=${() => run(() => check(repair))}>${label}</button>`;
  const actions = html`<${May} role="operator">
    ${last?.left > 0 && button(t("repair"), true)}
    ${button(t("reconcile"), false)}
  <//>`;
  const about = html`<p class="empty">${t("aboutReconciling")}</p>`;
  return html`<${Card} title=${t("reconciliation")} actions=${actions}>
    <${Problem} error=${last?.runId === endedBefore && error} />
    ${unfinished && unfinished.runId !== last?.runId && html`<${Progress} ...${unfinished} />`}
    <${Loaded} from=${latest}>${() => (last ? html`<${Findings} ...${last} />` : about)}<//>
  <//>`;
}
