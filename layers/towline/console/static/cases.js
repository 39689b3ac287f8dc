import { Ago, Card, html, Select, useState } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { Bulk } from "./bulk.js";
import { Causes } from "./causes.js";
import { Filter } from "./filters.js";
import { Listing, May, Status } from "./parts.js";
import { go, link } from "./place.js";

const STATUSES = ["OPEN", "RESOLVED", "DISMISSED", "ANY"];
const FILTERS = { kind: "kind", code: "code", tenantId: "tenant", vesselId: "vessel" };
const caseLink = ({ caseId, subject }) => html`<a href=${link("cases", { id: caseId })}><code>${subject}</code></a>`;
const COLUMNS = [
  ["subject", (each) => html`${caseLink(each)}<small>${each.cause}</small>`],
  ["code", (each) => html`${each.code}<small>${each.kind}</small>`, "tight"],
  ["tenantOrVessel", (each) => each.tenantId ?? each.vesselId],
  ["opened", (each) => html`<${Ago} at=${each.openedAt} />`],
  ["field.status", (each) => html`<${Status} of=${each.status} />`],
];

export function Cases({ query }) {
  const status = query.status ?? "OPEN";
  const filter = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, query[name]]));
  const [action, setAction] = useState();
  const field = ([name, label]) => html`<${Filter} label=${label} name=${name} query=${query} />`;
  const actions = html`<${May} role="operator">
    <button onClick=${() => setAction("replay")}>${t("replayAll")}</button>
    <button onClick=${() => setAction("dismiss")}>${t("dismissAll")}</button>
  <//>`;
  return html`
    <h1>${t("view.cases")}</h1>
    <${Causes} />
    <${Card} title=${t("caseList")} actions=${status === "OPEN" && actions}>
      <div class="filters pad" role="search">
        <${Select} label=${t("field.status")} options=${STATUSES.map((each) => [each, t(`status.${each}`)])}
          value=${status} onPick=${(status) => go("cases", { ...filter, status })} />
        ${Object.entries(FILTERS).map(field)}
      </div>
      <${Listing} url="ops/v1/cases" query=${{ ...filter, status: status !== "ANY" && status }}
        columns=${COLUMNS} id=${(each) => each.caseId} empty=${t("noCaseMatches")} />
    <//>
    ${action && html`<${Bulk} action=${action} filter=${filter} onClose=${() => setAction(null)} />`}`;
}
