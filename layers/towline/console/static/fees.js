// Finding fees, and the held ones with their reasons and remedies.
import { list, path, post } from "./api.js";
import { Ask, Card, html, Loaded, useLoad } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { Choice, Direction, Filter, IfDays, PostedDays } from "./filters.js";
import { BillLink, Listing, May, Money, Party, Reason, Rows, Status, WithTenant } from "./parts.js";
import { link } from "./place.js";
import { EditSupplier } from "./suppliers.js";

const RELEASABLE = ["VERSION_GAP", "LOST_CHANGE", "FIRSTLEG_BEHIND", "CLOSED_DAY", "LOST_HEAD", "LOST_VOID"];
const HOLDS = ["SUPPLIER", "CURRENCY", "EARLIER_VERSION_BILLED", "LOST_BILL", ...RELEASABLE];
const HELD_SHOWN = 20;
const FEES_REFRESH_MS = 60_000;

function Remedy({ hold, fee }) {
  const { tenantId, counterpartyId, counterpartyName, supplierCategory, earlierBillId, sourceId } = fee;
  if (hold === "EARLIER_VERSION_BILLED") return html`<${BillLink} id=${earlierBillId} tenantId=${tenantId} />`;
  if (hold === "SUPPLIER" && counterpartyId) {
    const wanted = { supplierId: counterpartyId, name: counterpartyName, status: "ACTIVE", category: supplierCategory };
    return html`<${May} role="finance" shared><${EditSupplier} label=${t("setUpSupplier")} wanted=${wanted} /><//>`;
  }
  if (!RELEASABLE.includes(hold)) return null;
  const release = (order) => post(path`finance/v1/sources/${sourceId}/release`, order);
  return html`<${May} role="finance"><${Ask} label=${t("release")} title=${t("releaseFee", { id: fee.feeId })}
    act=${release}><p>${t(`why.${hold}`)}</p><${Reason} /><//><//>`;
}

function Standing(fee) {
  const hold = (each) => html`
    <strong>${t(`hold.${each}`)}</strong>
    <small>${t(each === "SUPPLIER" && !fee.counterpartyId ? "namesNoSupplier" : `why.${each}`)}
      ${each === "SUPPLIER" && fee.supplierCategory && ` ${t("needsCategory", { category: fee.supplierCategory })}`}
    </small>
    <div class="row"><${Remedy} hold=${each} fee=${fee} /></div>`;
  if (fee.holds.length) return fee.holds.map(hold);
  return html`<${Status} of=${fee.status} /> <${BillLink} id=${fee.billId} tenantId=${fee.tenantId} />`;
}

function Carriage({ snapshot: { inboundCode, inboundId, containerNo, containerId } }) {
  return html`${inboundCode ?? inboundId}<small>${containerNo ?? containerId}</small>`;
}

export const FEE = [
  ["posted", (each) => each.postingDate, "tight"],
  ["counterparty", Party],
  ["item", (each) => html`${each.snapshot.feeItemName}<small>${each.feeId} v${each.feeVersion}</small>`],
  ["carriage", Carriage],
  ["field.amount", (each) => html`<${Money} of=${each.totalAmount} currency=${each.currency} />`, "number"],
];
const COLUMNS = [...FEE, ["field.status", Standing]];
const idOf = (fee) => fee.sourceId;

/** Those that the filter would have found, were they not held. */
export function HeldAmong({ filter }) {
  const held = useLoad(() => list("finance/v1/fees", { ...filter, hold: "ANY" }, HELD_SHOWN), [filter]);
  const all = html`<a href=${link("held", filter)}>${t("moreAreHeld")}</a>`;
  const card = ({ items, more }) => html`<${Card} title=${t("heldAndLeftOut")} actions=${more && all}>
    <${Rows} rows=${items} columns=${COLUMNS} id=${idOf} />
  <//>`;
  return html`<${Loaded} from=${held}>${(found) => found.items.length > 0 && card(found)}<//>`;
}

function Search({ view, query, hold, empty }) {
  const { customer, inbound, container, direction, counterpartyId, from, to } = query;
  const filter = { customer, inbound, container, direction, counterpartyId, from, to, hold };
  const party = html`<a href=${link(view, { ...query, counterpartyId: null })}>${t("onlyOf", { counterpartyId })}</a>`;
  return html`
    <h1>${t(`view.${view}`)}</h1>
    <${WithTenant} view=${view} query=${query}>${(tenantId, picker) => html`
      <div class="filters" role="search">
        ${picker}
        <${Filter} name="customer" label="customerOrSupplier" query=${query} />
        <${Filter} name="inbound" label="inboundCode" query=${query} />
        <${Filter} name="container" label="container" query=${query} />
        <${Direction} query=${query} />
        <${Choice} name="hold" label="hold" prefix="hold" values=${HOLDS} query=${query} />
        <${PostedDays} query=${query} />
      </div>
      <${IfDays} from=${from} to=${to}><${Card} title=${t(`view.${view}`)} actions=${counterpartyId && party}>
        <${Listing} url="finance/v1/fees" query=${{ tenantId, ...filter }} every=${FEES_REFRESH_MS}
          columns=${COLUMNS} id=${idOf} empty=${empty} />
      <//><//>`}<//>`;
}

export const Fees = ({ query }) => html`
  <${Search} view="fees" query=${query} hold=${query.hold} empty=${t("noFeeMatches")} />`;
export const Held = ({ query }) => html`
  <${Search} view="held" query=${query} hold=${query.hold ?? "ANY"} empty=${t("noHeldFee")} />`;
