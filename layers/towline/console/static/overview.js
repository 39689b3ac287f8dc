// Is anything stuck, why, and what to press.
import { get } from "./api.js";
import { count, duration } from "./assets/format.js";
import { Ago, Badge, Card, html, Loaded, Select, Tile, Time, useEffect, useLoad, useState } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { Causes } from "./causes.js";
import { Chart } from "./chart.js";
import { Rows } from "./parts.js";
import { link } from "./place.js";
import { Reconcile } from "./reconcile.js";

const BACKLOG = ["Pending", "Retrying", "OpenCases", "DeadLetters", "Conflicts"];
const LATENCY = ["SnapshotLatency", "EventToPoolLatency", "PacketLatency"];
const WINDOWS_MINUTES = [15, 60, 360, 1440];
const STALE_MS = 25_000; // two refreshes have not come
const ALARMS = [
  ["alarm", (alarm) => html`<${Badge} tone="bad">${alarm.state}<//> ${alarm.name}`],
  ["meaning", (alarm) => alarm.description],
];
const OUTBOXES = [
  ["field.name", (each) => html`${each.name}<small>${each.tenantId}</small>`],
  ["lastContact", (each) => html`<${Ago} at=${each.reportedAt} />`],
  ["metric.Pending", (each) => count(each.rows), "number"],
  ["oldestWaiting", (each) => html`<${Ago} at=${each.oldestSince} /><small lang="en">${each.why}</small>`],
];

function verdict({ openCases, retrying, outboxes }, ringing) {
  const trouble = [
    openCases && t("casesWaiting", { count: count(openCases) }),
    ringing.length && t("alarmsRinging", { count: count(ringing.length) }),
  ].filter(Boolean);
  if (trouble.length) return ["bad", trouble.join(" ")];
  if (retrying) return ["warn", t("isRetrying", { count: count(retrying) })];
  if (outboxes.some((each) => each.why || each.silent)) return ["warn", t("outboxNeedsALook")];
  return ["good", t("nothingStuck")];
}

/** In place of the verdict, once the answer that it rests on is old. */
function Verdict({ tone, words, at }) {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  if (now - at > STALE_MS) {
    return html`<p class="note warn" role="status"><b>${t("dataIsOld", { age: duration((now - at) / 1000) })}</b></p>`;
  }
  return html`<p class="note ${tone} row apart">
    <strong role="status">${words}</strong><small>${t("asOf")} <${Time} at=${new Date(at).toJSON()} /></small>
  </p>`;
}

const failureIn = ({ state, lastFailure: { at, code, message } }) => html`<p class="note warn">
  <b>${t("lastFailure")}</b> (${state}, <${Ago} at=${at} />): <span lang="en"><code>${code}</code> ${message}</span>
</p>`;

function Health({ status, at }) {
  const { pending, retrying, openCases, oldest, vessels, waiting } = status;
  const { fees, vessel } = status.deadLetters;
  const ringing = status.alarms.filter((alarm) => alarm.state === "ALARM");
  const [tone, words] = verdict(status, ringing);
  const atLeast = status.capped ? `${t("atLeast")} ` : "";
  const traceIt = (id) => html`<a href=${link("trace", { id })}>${t("trace")}</a>`;
  const { parts, version } = status.deployment;
  const fleet = html`
    <${Tile} label=${t("fleetBacklog")} value=${count(vessels.reduce((total, each) => total + each.backlog, 0))}
      hint=${html`<a href=${link("fleet")}>${t("vessels")}: ${count(vessels.length)}</a>`} />`;
  const outboxes = html`
    <${Card} title=${t("outboxTables")}><${Rows} rows=${status.outboxes} columns=${OUTBOXES} /><//>`;
  const alarms = html`
    <${Card} title=${t("ringingAlarms")}><${Rows} rows=${ringing} columns=${ALARMS} id=${(alarm) => alarm.name} /><//>`;
  return html`
    <${Verdict} tone=${tone} words=${words} at=${at} />
    ${waiting.filter((each) => each.lastFailure).map(failureIn)}
    <div class="tiles">
      <${Tile} label=${t("metric.OpenCases")} value=${count(openCases)} tone=${openCases ? "bad" : ""}
        hint=${html`${atLeast}<a href=${link("cases")}>${t("seeCases")}</a>`} />
      <${Tile} label=${t("metric.DeadLetters")} value=${count(fees + vessel)} tone=${fees + vessel ? "bad" : ""}
        hint=${parts.length > 1 && t("feesAndVessels", { fees: count(fees), vessels: count(vessel) })} />
      <${Tile} label=${t("metric.Retrying")} value=${count(retrying)} tone=${retrying ? "warn" : ""}
        hint=${atLeast + t("dueAgain")} />
      <${Tile} label=${t("metric.Pending")} value=${count(pending)} hint=${atLeast + t("onTheirWay")} />
      <${Tile} label=${t("oldestWaiting")} value=${oldest ? duration(oldest.ageSeconds) : "–"}
        hint=${oldest?.subject && oldest.state !== "IN_A_DATABASE" ? traceIt(oldest.subject) : oldest?.state} />
      ${parts.includes("vessels") && fleet}
    </div>
    <${Causes} />
    ${status.outboxes.length > 0 && outboxes}
    ${ringing.length > 0 && alarms}
    <p class="dim">Towline ${version}</p>`;
}

function Charts() {
  const [minutes, setMinutes] = useState(60);
  const metrics = useLoad(() => get("ops/v1/metrics", { minutes }), [minutes], 30_000);
  const chart = (labels) =>
    html`<${Loaded} from=${metrics}>${({ series }) => html`
    <${Chart} series=${series} labels=${labels} minutes=${minutes} whole=${labels === BACKLOG} />`}<//>`;
  const windows = WINDOWS_MINUTES.map((each) => [each, duration(each * 60)]);
  const picker = html`
    <${Select} label=${t("last")} options=${windows} value=${minutes} onPick=${(text) => setMinutes(Number(text))} />`;
  return html`<div class="columns charts">
    <${Card} title=${t("backlog")}>${chart(BACKLOG)}<//>
    <${Card} title=${t("latency")} actions=${picker}>${chart(LATENCY)}<//>
  </div>`;
}

export function Overview() {
  const status = useLoad(() => get("ops/v1/status"));
  return html`
    <h1>${t("view.overview")}</h1>
    <${Loaded} from=${status}>${(data) => html`<${Health} status=${data} at=${status.at} />`}<//>
    <${Charts} />
    <${Reconcile} />`;
}
