import { path, post } from "./api.js";
import { count } from "./assets/format.js";
import { Ago, Ask, Badge, Card, Field, html, save, useState } from "./assets/ui.js";
import { holds, Listing, Reason } from "./parts.js";

const DAY_SECONDS = 86400;
const COLUMNS = [
  ["Vessel", (each) => html`<strong>${each.name}</strong><small><code>${each.vesselId}</code></small>`],
  ["IMO", (each) => each.imo, "tight"],
  ["Key", ({ revoked }) => html`<${Badge} tone=${revoked ? "bad" : "good"}>${revoked ? "Revoked" : "Valid"}<//>`],
  ["Last contact", ({ lastContact: at }) => (at ? html`<${Ago} at=${at} />` : html`<span class="dim">never</span>`)],
  ["Version", ({ version, withheld }) => html`${version}${withheld > 0 && html`<small>${withheld} withheld</small>`}`],
  ["Backlog", (each) => count(each.backlog), "number"],
  ["Open aboard", (each) => count(each.openAboard), "number"],
];

const saveEnrolment = (enrolment) =>
  save(`${enrolment.vesselId}.enrolment.json`, new Blob([JSON.stringify(enrolment)], { type: "application/json" }));

const Particulars = ({ name, imo }) => html`
  <${Field} label="Name" name="name" initial=${name} required />
  <${Field} label="IMO number (optional)" name="imo" initial=${imo ?? ""} inputmode="numeric" />`;

function Commands({ vessel, onKey }) {
  const act = (verb, body) => post(path`ops/v1/vessels/${vessel.vesselId}/${verb}`, body);
  const rotate = ({ days, reason }) => act("rotate-key", { overlap: Number(days) * DAY_SECONDS, reason }).then(onKey);
  const askRevoke = html`
    <${Ask} danger label="Revoke" title="Revoke ${vessel.name}" act=${(order) => act("revoke", order)}>
      <p>Every key of the vessel ends at once. Its documents stay, and a new key lets it back in.</p><${Reason} />
    <//>`;
  return html`<div class="row">
    <${Ask} label="Rename" title="Rename ${vessel.name}" act=${(fields) => act("rename", fields)}>
      <${Particulars} ...${vessel} />
    <//>
    <${Ask} label="Rotate key" title="New key for ${vessel.name}" act=${rotate}>
      <${Field} label="Days for which the old key stays valid" name="days" type="number" min="0" max="3650"
        initial="120" required />
      <${Reason} />
    <//>
    ${!vessel.revoked && askRevoke}
  </div>`;
}

const Enrolment = ({ of }) => html`<div class="note warn row apart" role="status">
  <span>The enrolment of <strong>${of.name}</strong> holds its key. Take the file aboard, and keep it secret.
    ${" "}It cannot be downloaded once you leave this view.</span>
  <button onClick=${() => saveEnrolment(of)}>Download again</button>
</div>`;

export function Fleet({ me }) {
  const operates = holds(me, "operator");
  const [enrolment, setEnrolment] = useState();
  const onKey = (issued) => {
    setEnrolment(issued);
    saveEnrolment(issued);
  };
  const add = (fields) => post("ops/v1/vessels", fields).then(onKey);
  const askAdd = html`
    <${Ask} primary label="Add vessel" title="Add a vessel" verb="Add" act=${add}><${Particulars} /><//>`;
  const commands = ["", (vessel) => html`<${Commands} vessel=${vessel} onKey=${onKey} />`, "actions"];
  return html`
    <h1>Fleet</h1>
    ${enrolment && html`<${Enrolment} of=${enrolment} />`}
    <${Card} title="Vessels" actions=${operates && askAdd}>
      <${Listing} url=${operates ? "ops/v1/vessels" : "erp/v1/vessels"} id=${(each) => each.vesselId}
        columns=${operates ? [...COLUMNS, commands] : COLUMNS} empty="No vessel is registered." />
    <//>`;
}
