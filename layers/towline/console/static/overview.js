// Is anything stuck, why, and what to press.
import { get } from "./api.js";
import { count, duration, plural } from "./assets/format.js";
import { Badge, Card, html, Loaded, Select, Table, Tile, useLoad, useState } from "./assets/ui.js";
import { Causes } from "./causes.js";
import { Chart } from "./chart.js";
import { link } from "./place.js";
import { Reconcile } from "./reconcile.js";

const BACKLOG = {
  Pending: "Pending",
  Retrying: "Retrying",
  OpenCases: "Open cases",
  DeadLetters: "Dead letters",
  Conflicts: "New conflicts",
};
const LATENCY = {
  SnapshotLatency: "Snapshot",
  EventToPoolLatency: "Event to pool",
  PacketLatency: "Packet to receipt",
};
const WINDOWS = [
  [15, "15 minutes"],
  [60, "1 hour"],
  [360, "6 hours"],
  [1440, "24 hours"],
];
const ALARMS = [
  ["Alarm", (alarm) => html`<${Badge} tone="bad">${alarm.state}<//> ${alarm.name}`],
  ["Meaning", (alarm) => alarm.description],
];

function verdict({ openCases, retrying }, ringing) {
  const trouble = [
    openCases && `${plural(openCases, "case")} waiting for a person.`,
    ringing.length && `${plural(ringing.length, "alarm")} ringing.`,
  ].filter(Boolean);
  if (trouble.length) return ["bad", trouble.join(" ")];
  if (retrying) return ["warn", `Towline is retrying ${plural(retrying, "item")}. Nothing needs a person yet.`];
  return ["good", "Nothing is stuck."];
}

function Health({ status }) {
  const { pending, retrying, openCases, oldest, vessels, waiting } = status;
  const { fees, vessel } = status.deadLetters;
  const ringing = status.alarms.filter((alarm) => alarm.state === "ALARM");
  const [tone, words] = verdict(status, ringing);
  const atLeast = waiting.some((each) => each.capped) ? "at least; " : "";
  const alarms = html`
    <${Card} title="Ringing alarms"><${Table} rows=${ringing} columns=${ALARMS} id=${(alarm) => alarm.name} /><//>`;
  return html`
    <p class="note ${tone}" role="status"><strong>${words}</strong></p>
    <div class="tiles">
      <${Tile} label="Open cases" value=${count(openCases)} tone=${openCases ? "bad" : ""}
        hint=${html`<a href=${link("cases")}>See the cases</a>`} />
      <${Tile} label="Dead letters" value=${count(fees + vessel)} tone=${fees + vessel ? "bad" : ""}
        hint="fees ${count(fees)}, vessels ${count(vessel)}" />
      <${Tile} label="Retrying" value=${count(retrying)} tone=${retrying ? "warn" : ""}
        hint="${atLeast}failed, due again" />
      <${Tile} label="Pending" value=${count(pending)} hint="${atLeast}on their way" />
      <${Tile} label="Oldest waiting" value=${oldest ? duration(oldest.ageSeconds) : "–"}
        hint=${oldest?.subject ? html`<a href=${link("trace", { id: oldest.subject })}>Trace it</a>` : oldest?.state} />
      <${Tile} label="Fleet backlog" value=${count(vessels.reduce((total, each) => total + each.backlog, 0))}
        hint=${html`<a href=${link("fleet")}>${plural(vessels.length, "vessel")}</a>`} />
    </div>
    <${Causes} />
    ${ringing.length > 0 && alarms}`;
}

function Charts() {
  const [minutes, setMinutes] = useState(60);
  const metrics = useLoad(() => get("ops/v1/metrics", { minutes }), [minutes], 30_000);
  const chart = (labels) =>
    html`<${Loaded} from=${metrics}>${({ series }) => html`
    <${Chart} series=${series} labels=${labels} minutes=${minutes} whole=${labels === BACKLOG} />`}<//>`;
  const picker = html`
    <${Select} label="Last" options=${WINDOWS} value=${minutes} onPick=${(text) => setMinutes(Number(text))} />`;
  return html`<div class="columns charts">
    <${Card} title="Backlog">${chart(BACKLOG)}<//>
    <${Card} title="Latency, in seconds" actions=${picker}>${chart(LATENCY)}<//>
  </div>`;
}

export function Overview() {
  const status = useLoad(() => get("ops/v1/status"));
  return html`
    <h1>Overview</h1>
    <${Loaded} from=${status}>${(data) => html`<${Health} status=${data} />`}<//>
    <${Charts} />
    <${Reconcile} />`;
}
