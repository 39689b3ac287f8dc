// The billable sources. Choosing a counterparty turns the list into the preview of a bill.
import { list, path, put } from "./api.js";
import { count, sum } from "./assets/format.js";
import { Ask, Card, html, Loaded, Select, useLoad } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { FEE, HeldAmong } from "./fees.js";
import { IfDays, PostedDays } from "./filters.js";
import { Exports, IdField, May, Money, Party, Rows, WithTenant } from "./parts.js";
import { go, link } from "./place.js";

const MAX_LINES = 2000;
const BROWSED_LINES = 200;

const partyKey = ({ direction, counterpartyId }) => (counterpartyId ? `${direction}:${counterpartyId}` : "");
const partyName = ({ counterpartyName, counterpartyId, direction }) =>
  `${counterpartyName} (${counterpartyId}, ${t(`direction.${direction}`)})`;

const Total = ({ sources }) => html`<strong>${t("linesAndTotal", { count: count(sources.length) })}
  ${" "}<${Money} of=${sum(sources.map((each) => each.totalAmount))} currency=${sources[0].currency} /></strong>`;

function Issue({ tenantId, sources }) {
  const issue = async ({ id }) => {
    await put(path`finance/v1/bills/${id}`, { tenantId, sourceIds: sources.map((each) => each.sourceId) });
    go("bills", { id, tenantId });
  };
  return html`<${Ask} primary label=${t("issueBill")} title=${t("issueBill")} verb=${t("issue")} act=${issue}>
    <p>${partyName(sources[0])}</p>
    <p><${Total} sources=${sources} /></p>
    <p>${t("issuedIsFrozen")}</p>
    <${IdField} label=${t("field.billId")} prefix="B" />
  <//>`;
}

function Sources({ filter }) {
  const chosen = Boolean(filter.counterpartyId && filter.direction);
  const most = chosen ? MAX_LINES : BROWSED_LINES;
  const pool = useLoad(() => list("finance/v1/pool", filter, most), [filter], chosen ? 0 : undefined);
  const { items = [], more } = pool.data ?? {};
  const party = (fee) => {
    const own = link("pool", { ...filter, direction: fee.direction, counterpartyId: fee.counterpartyId });
    return Party({ ...fee, counterpartyName: html`<a href=${own}>${fee.counterpartyName}</a>` });
  };
  const columns = FEE.with(1, ["counterparty", party]);
  const billable = chosen && items.length > 0 && !more;
  const actions = html`
    ${billable && html`<${Total} sources=${items} />`}
    <${Exports} name="pool" url="finance/v1/pool/export" query=${filter} />
    ${billable && html`<${May} role="finance"><${Issue} tenantId=${filter.tenantId} sources=${items} /><//>`}`;
  return html`<${Card} title=${t(chosen ? "billPreview" : "billableFees")} actions=${actions}>
    ${!chosen && items.length > 0 && html`<p class="empty">${t("chooseCounterparty")}</p>`}
    ${more && html`<p class="note warn">${t(chosen ? "tooManyLines" : "onlyTheFirst", { count: count(most) })}</p>`}
    <${Loaded} from=${pool}>${() => html`
      <${Rows} rows=${items} columns=${columns} id=${(each) => each.sourceId} empty=${t("nothingBillable")} />`}
    <//>
  <//>`;
}

function TenantPool({ tenantId, picker, query: { direction, counterpartyId, from, to } }) {
  const filter = { tenantId, direction, counterpartyId, from, to };
  const listed = useLoad(() => list("finance/v1/counterparties", { tenantId }), [tenantId], 60_000).data?.items ?? [];
  const isGone = counterpartyId && direction && !listed.some((each) => partyKey(each) === partyKey(filter));
  const parties = isGone ? [...listed, { direction, counterpartyId, counterpartyName: counterpartyId }] : listed;
  const options = [["", t("any")], ...parties.map((each) => [partyKey(each), partyName(each)])];
  const pick = (key) => {
    const party = parties.find((each) => partyKey(each) === key);
    go("pool", { ...filter, direction: party?.direction, counterpartyId: party?.counterpartyId });
  };
  return html`
    <div class="filters">
      ${picker}
      <${Select} label=${t("counterparty")} value=${partyKey(filter)} options=${options} onPick=${pick} />
      <${PostedDays} query=${filter} />
    </div>
    <${IfDays} from=${from} to=${to}><${HeldAmong} filter=${filter} /><${Sources} filter=${filter} /><//>`;
}

export const Pool = ({ query }) => html`
  <h1>${t("view.pool")}</h1>
  <${WithTenant} view="pool" query=${query}>${(tenantId, picker) => html`
    <${TenantPool} tenantId=${tenantId} picker=${picker} query=${query} />`}<//>`;
