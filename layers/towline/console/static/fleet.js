import { path, post } from "./api.js";
import { count, fileSize } from "./assets/format.js";
import { Ago, Ask, Badge, Card, Field, html, save, useState } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { holds, IdField, Listing, May, Reason } from "./parts.js";
import { link } from "./place.js";

const DAY_SECONDS = 86400;

const VesselLink = ({ vesselId, name }) =>
  html`<a href=${link("fleet", { id: vesselId })}><strong>${name}</strong></a>`;

function attention({ vesselId, pendingBytes }, number, filter) {
  if (number === null) return html`<span class="dim">${t("beingCounted")}</span>`;
  if (!number) return "0";
  return html`<a href=${link("fleet", { id: vesselId, ...filter })}><strong>${count(number)}</strong></a>
    ${filter.pending && html`<small>${fileSize(pendingBytes)}</small>`}`;
}

const COLUMNS = [
  ["vessel", (each) => html`<${VesselLink} ...${each} /><small><code>${each.vesselId}</code></small>`],
  ["imo", (each) => each.imo, "tight"],
  ["key", ({ revoked }) => html`<${Badge} tone=${revoked ? "bad" : "good"}>${t(revoked ? "revoked" : "valid")}<//>`],
  [
    "lastContact",
    ({ lastContact: at }) => (at ? html`<${Ago} at=${at} />` : html`<span class="dim">${t("never")}</span>`),
  ],
  [
    "version",
    ({ version, withheld }) => html`${version}${withheld > 0 && html`<small>${t("withheld", { withheld })}</small>`}`,
  ],
  ["backlog", (each) => count(each.backlog), "number"],
  ["openAboard", (each) => count(each.openAboard), "number"],
  ["rejectedByErp", (each) => attention(each, each.rejected, { state: "REJECTED" }), "number"],
  ["pendingAttachments", (each) => attention(each, each.pendingAttachments, { pending: true }), "number"],
];

const saveEnrolment = (enrolment) =>
  save(`${enrolment.vesselId}.enrolment.json`, new Blob([JSON.stringify(enrolment)], { type: "application/json" }));

const Particulars = ({ name, imo }) => html`
  <${Field} label=${t("field.name")} name="name" initial=${name} required />
  <${Field} label=${t("optional", { name: t("imo") })} name="imo" initial=${imo ?? ""} inputmode="numeric" />`;

function Commands({ vessel, onKey }) {
  const act = (verb, body) => post(path`ops/v1/vessels/${vessel.vesselId}/${verb}`, body);
  const rotate = ({ days, reason }) => act("rotate-key", { overlap: Number(days) * DAY_SECONDS, reason }).then(onKey);
  const askRevoke = html`
    <${Ask} danger label=${t("revoke")} title="${t("revoke")}: ${vessel.name}" act=${(order) => act("revoke", order)}>
      <p>${t("aboutRevoke")}</p><${Reason} />
    <//>`;
  return html`<div class="row">
    <${Ask} label=${t("rename")} title="${t("rename")}: ${vessel.name}"
      act=${(fields) => act("rename", { imo: null, ...fields })}>
      <${Particulars} ...${vessel} />
    <//>
    <${Ask} label=${t("rotateKey")} title="${t("rotateKey")}: ${vessel.name}" act=${rotate}>
      <${Field} label=${t("overlapDays")} name="days" type="number" min="0" max="3650"
        initial="120" required />
      <${Reason} />
    <//>
    ${!vessel.revoked && askRevoke}
  </div>`;
}

const Enrolment = ({ of }) => html`<div class="note warn row apart" role="status">
  <span>${t("aboutEnrolment", of)}</span>
  <button onClick=${() => saveEnrolment(of)}>${t("downloadAgain")}</button>
</div>`;

export function Fleet() {
  const operates = holds("operator");
  const [enrolment, setEnrolment] = useState();
  const onKey = (issued) => {
    setEnrolment(issued);
    saveEnrolment(issued);
  };
  const add = (fields) => post("ops/v1/vessels", fields).then(onKey);
  const askAdd = html`
    <${Ask} primary label=${t("addVessel")} title=${t("addVessel")} verb=${t("add")} act=${add}>
      <${Particulars} /><div hidden><${IdField} name="requestId" prefix="V" /></div>
    <//>`;
  const mayAdd = html`<${May} role="operator">${askAdd}<//>`;
  const commands = ["", (vessel) => html`<${Commands} vessel=${vessel} onKey=${onKey} />`, "actions"];
  return html`
    <h1>${t("view.fleet")}</h1>
    ${enrolment && html`<${Enrolment} of=${enrolment} />`}
    <${Card} title=${t("vessels")} actions=${!holds("fleet") || operates ? mayAdd : null}>
      <${Listing} url="fleet/v1/vessels" id=${(each) => each.vesselId}
        columns=${operates ? [...COLUMNS, commands] : COLUMNS} empty=${t("noVessel")} />
    <//>`;
}
