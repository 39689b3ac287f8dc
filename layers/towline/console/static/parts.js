// What several views share.
import { download, list, session, withQuery } from "./api.js";
import { amount, readAmount } from "./assets/format.js";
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
  useMemo,
} from "./assets/ui.js";
import { failure, t } from "./assets/words.js";
import { go, link } from "./place.js";
import { statusName } from "./wording.js";

const PAGE = 100;
const TENANT = "towline.tenant";
const TONES = {
  bad: ["OPEN", "FAILED", "REFUSED", "REJECTED", "CONFLICT"],
  warn: ["BUILDING", "UNPAID", "PART_PAID", "OVERPAID", "CHANGED", "DISABLED"],
  good: ["RESOLVED", "ISSUED", "STANDING", "PAID", "ACTIVE", "APPLIED"],
};

export const holds = (role) => [role, "admin"].includes(session.me.role);
export const reads = (role) => holds(role) || session.me.role === "auditor";
export const may = (role, shared) => holds(role) && !(shared && session.me.tenantId);

/** Its children, or else who may use them. `shared` things need a token for all tenants. */
export function May({ role, shared, children }) {
  if (may(role, shared)) return children;
  return html`<small>${t(shared ? "needsRoleForAll" : "needsRole", { role })}</small>`;
}

export function Status({ of }) {
  const tone = Object.keys(TONES).find((each) => TONES[each].includes(of));
  return html`<${Badge} tone=${tone}>${statusName(of)}<//>`;
}

export const Reason = (input) => html`<${Field} label=${t("field.reason")} name="reason" required ...${input} />`;
export const TraceLink = ({ id }) => html`<a href=${link("trace", { id })}><code>${id}</code></a>`;
export const CaseLink = ({ id }) => id && html`<a href=${link("cases", { id })}>${t("openTheCase")}</a>`;
export const BillLink = ({ id, tenantId }) => id && html`<a href=${link("bills", { id, tenantId })}>${id}</a>`;
export const feeNamed = ({ sourceId }) => sourceId.replace(/^[A-Z]+:(.*):(\d+)$/, "$1 v$2");
export const Money = ({ of, currency = "" }) => html`<span class="figure">${amount(of)} ${currency}</span>`;
export const Party = ({ counterpartyName, counterpartyId, direction }) => html`
  ${counterpartyName}<small>${counterpartyId} · ${t(`direction.${direction}`)}</small>`;

/** An ID chosen before the request is sent, so that sending it again has no second effect. */
export function newId(prefix) {
  const random = crypto.getRandomValues(new Uint32Array(1))[0].toString(36).toUpperCase().padStart(7, "0");
  return `${prefix}-${new Date().toLocaleDateString("sv").replaceAll("-", "")}-${random}`;
}

/** Each dialog that opens suggests another. */
export function IdField({ prefix, ...input }) {
  return html`<${Field} name="id" initial=${useMemo(() => newId(prefix), [])} required ...${input} />`;
}

export function typedAmount(text = "") {
  const exact = readAmount(text);
  if (!exact) throw failure("notAnAmount", { text });
  return exact;
}

/** A `Table` whose headings are keys of the catalogue. */
export function Rows({ columns, ...table }) {
  return html`<${Table} columns=${columns.map(([key, ...rest]) => [key && t(key), ...rest])} ...${table} />`;
}

const lengths = new Map();

/** A table of a paged route, which grows on request, and is as long again after Back. */
export function Listing({ url, query, every, ...table }) {
  const key = withQuery(url, query);
  const most = () => lengths.get(key) ?? PAGE;
  const found = useLoad(() => list(url, query, most()), [key], every);
  const grow = () => {
    lengths.set(key, most() + PAGE);
    refreshAll();
  };
  return html`<${Loaded} from=${found}>${({ items, more }) => html`
    <div class="listing"><${Rows} rows=${items} ...${table} /></div>
    ${more && html`<div class="pad"><button onClick=${grow}>${t("showMore")}</button></div>`}`}<//>`;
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
  const tenants = useLoad(() => list("finance/v1/tenants"));
  const pick = (tenantId) => {
    sessionStorage.setItem(TENANT, tenantId);
    go(view, { ...query, counterpartyId: null, tenantId });
  };
  return html`<${Loaded} from=${tenants}>${({ items }) => {
    const ids = [...new Set([...items.map((each) => each.tenantId), query.tenantId].filter(Boolean))];
    const tenantId = [query.tenantId, sessionStorage.getItem(TENANT), ids[0]].find((id) => ids.includes(id));
    if (!tenantId) return html`<p class="note">${t("noFeeYet")}</p>`;
    const options = ids.map((id) => [id, id]);
    return children(
      tenantId,
      html`<${Select} label=${t("tenant")} value=${tenantId} options=${options} onPick=${pick} />`,
    );
  }}<//>`;
}
