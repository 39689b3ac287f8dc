// What the fleet has asked for, and nobody has answered.
import { Ago, Badge, Card, html } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { DocumentLink } from "./document.js";
import { Listing } from "./parts.js";

const COLUMNS = [
  ["field.priority", (each) => each.priority && html`<${Badge} tone=${each.urgent ? "bad" : ""}>${each.priority}<//>`],
  ["vessel", (each) => each.vesselName],
  ["document", (each) => html`<${DocumentLink} ...${each} type="requisition" />`],
  ["content", (each) => each.summary],
  ["openLines", (each) => `${each.openLines} / ${each.lines}`, "number"],
  ["field.neededBy", (each) => each.neededBy?.slice(0, 10), "tight"],
  ["cameAshore", (each) => html`<${Ago} at=${each.since} />`],
];

export const Requisitions = () => html`
  <h1>${t("view.requisitions")}</h1>
  <${Card} title=${t("openRequisitions")}>
    <p class="empty">${t("aboutRequisitions")}</p>
    <${Listing} url="fleet/v1/requisitions" columns=${COLUMNS} id=${(each) => `${each.vesselId} ${each.id}`}
      empty=${t("noRequisitionOpen")} />
  <//>`;
