import { Ago, Card, Field, html, Select, submitted, useState } from "./assets/ui.js";
import { Bulk } from "./bulk.js";
import { Causes } from "./causes.js";
import { Listing, Status } from "./parts.js";
import { go, link } from "./place.js";

const STATUSES = [
  ["OPEN", "Open"],
  ["RESOLVED", "Resolved"],
  ["DISMISSED", "Dismissed"],
  ["ANY", "Any"],
];
const FILTERS = { kind: "Kind", code: "Code", tenantId: "Tenant", vesselId: "Vessel" };
const caseLink = ({ caseId, subject }) => html`<a href=${link("cases", { id: caseId })}><code>${subject}</code></a>`;
const COLUMNS = [
  ["Subject", (each) => html`${caseLink(each)}<small>${each.cause}</small>`],
  ["Code", (each) => html`${each.code}<small>${each.kind}</small>`, "tight"],
  ["Tenant or vessel", (each) => each.tenantId ?? each.vesselId],
  ["Opened", (each) => html`<${Ago} at=${each.openedAt} />`],
  ["Status", (each) => html`<${Status} of=${each.status} />`],
];

export function Cases({ query }) {
  const status = query.status ?? "OPEN";
  const filter = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, query[name]]));
  const [action, setAction] = useState();
  const field = ([name, label]) => html`<${Field} label=${label} name=${name} initial=${filter[name]} />`;
  const actions = html`
    <button onClick=${() => setAction("replay")}>Replay all that match</button>
    <button onClick=${() => setAction("dismiss")}>Dismiss all that match</button>`;
  return html`
    <h1>Cases</h1>
    <${Causes} />
    <${Card} title="Case list" actions=${status === "OPEN" && actions}>
      <form class="filters pad" onSubmit=${submitted((fields) => go("cases", { ...fields, status }))}>
        <${Select} label="Status" options=${STATUSES} value=${status}
          onPick=${(status) => go("cases", { ...filter, status })} />
        ${Object.entries(FILTERS).map(field)}
        <button>Filter</button>
      </form>
      <${Listing} url="ops/v1/cases" query=${{ ...filter, status: status !== "ANY" && status }}
        columns=${COLUMNS} id=${(each) => each.caseId} empty="No case matches." />
    <//>
    ${action && html`<${Bulk} action=${action} filter=${filter} onClose=${() => setAction(null)} />`}`;
}
