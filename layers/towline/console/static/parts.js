// What several views share.
import { download, list } from "./api.js";
import {
  Badge,
  Field,
  html,
  Loaded,
  Problem,
  refreshAll,
  Select,
  Table,
  useAction,
  useLoad,
  useRef,
} from "./assets/ui.js";
import { go, link } from "./place.js";

const PAGE = 100;
const TENANT = "towline.tenant";
const TONES = {
  OPEN: "bad",
  FAILED: "bad",
  BUILDING: "warn",
  RESOLVED: "good",
  ISSUED: "good",
  DONE: "good",
  STANDING: "good",
};

export const holds = (me, role) => me.role === role || me.role === "admin";
export const Status = ({ of }) => html`<${Badge} tone=${TONES[of]}>${of}<//>`;
export const Reason = (input) => html`<${Field} label="Reason" name="reason" required ...${input} />`;
export const TraceLink = ({ id }) => html`<a href=${link("trace", { id })}><code>${id}</code></a>`;

/** An ID chosen before the request is sent, so that sending it again has no second effect. */
export function newId(prefix) {
  const random = crypto.getRandomValues(new Uint32Array(1))[0].toString(36).toUpperCase().padStart(7, "0");
  return `${prefix}-${new Date().toLocaleDateString("sv").replaceAll("-", "")}-${random}`;
}

/** A table of a paged route, which grows on request. */
export function Listing({ url, query, ...table }) {
  const most = useRef(PAGE);
  const found = useLoad(() => list(url, query, most.current), [url, query]);
  const grow = () => {
    most.current += PAGE;
    refreshAll();
  };
  return html`<${Loaded} from=${found}>${({ items, more }) => html`
    <${Table} rows=${items} ...${table} />
    ${more && html`<div class="pad"><button onClick=${grow}>Show more</button></div>`}`}<//>`;
}

export function Exports({ name, url, query }) {
  const { busy, error, run } = useAction();
  const fetchAs = (format) => run(() => download(`${name}.${format}`, url, { ...query, format }));
  const button = (format) => html`
    <button aria-disabled=${busy} onClick=${() => fetchAs(format)}>${format.toUpperCase()}</button>`;
  return html`<${Problem} error=${error} />${["csv", "xlsx"].map(button)}`;
}

/** Calls its child with the chosen tenant, and the control that chooses it. */
export function WithTenant({ view, query, children }) {
  const tenants = useLoad(() => list("finance/v1/tenants"), [], 60_000);
  const pick = (tenantId) => {
    sessionStorage.setItem(TENANT, tenantId);
    go(view, { tenantId });
  };
  return html`<${Loaded} from=${tenants}>${({ items }) => {
    const ids = items.map((each) => each.tenantId);
    const tenantId = [query.tenantId, sessionStorage.getItem(TENANT), ids[0]].find((id) => ids.includes(id));
    if (!tenantId) return html`<p class="note">No fee has reached Finance yet.</p>`;
    const options = ids.map((id) => [id, id]);
    return children(tenantId, html`<${Select} label="Tenant" value=${tenantId} options=${options} onPick=${pick} />`);
  }}<//>`;
}
