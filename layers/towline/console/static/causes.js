// Open cases, one line for each cause.
import { get } from "./api.js";
import { count } from "./assets/format.js";
import { Ago, Card, html, Loaded, useLoad, useState } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { Bulk } from "./bulk.js";
import { may, Rows } from "./parts.js";
import { link } from "./place.js";
import { nextStep } from "./wording.js";

const codeLink = ({ kind, code }) => html`<a href=${link("cases", { kind, code })}>${code}</a><small>${kind}</small>`;
const COLUMNS = [
  ["view.cases", (each) => html`<strong>${count(each.count)}</strong>`, "number"],
  ["code", codeLink, "tight"],
  ["causeAndStep", (each) => html`${each.cause}<small>${nextStep(each)}</small>`],
  ["oldest", (each) => html`<${Ago} at=${each.oldestAt} />`],
];

export function Causes() {
  const causes = useLoad(() => get("ops/v1/causes"));
  // The dialog is kept outside the table, because its row goes when the work succeeds.
  const [bulk, setBulk] = useState();
  const start = (action, { kind, code }) => setBulk({ action, filter: { kind, code } });
  const button = (cause, action) => html`
    <button class=${cause.action === action && "primary"} onClick=${() => start(action, cause)}>${t(action)}</button>`;
  const actions = (cause) => html`
    <div class="row">${cause.replayable && button(cause, "replay")}${button(cause, "dismiss")}</div>`;
  return html`<${Card} title=${t("casesByCause")}>
    <${Loaded} from=${causes}>${({ items }) => html`
      ${items.some((each) => each.capped) && html`<p class="note warn">${t("countsCut")}</p>`}
      <${Rows} rows=${items} columns=${[...COLUMNS, ["", (cause) => may("operator") && actions(cause), "actions"]]}
        id=${({ kind, code }) => `${kind} ${code}`} empty=${t("noCaseOpen")} />`}<//>
    ${bulk && html`<${Bulk} ...${bulk} onClose=${() => setBulk(null)} />`}
  <//>`;
}
