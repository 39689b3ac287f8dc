// The end of a month: what is still open, the close, and the export for the books.
import { get, put } from "./api.js";
import { count } from "./assets/format.js";
import { Ask, Card, Field, html, Loaded, refreshAll, useLoad } from "./assets/ui.js";
import { failure, t } from "./assets/words.js";
import { IfDays, PostedDays } from "./filters.js";
import { Exports, May, Money, Reason, Rows, reads, WithTenant } from "./parts.js";
import { link } from "./place.js";

const check = (through, tenantId) => get("finance/v1/period/check", { through, tenantId });

/** Each with the address of its rows, where a view lists them. */
function figuresOf(found, tenantId) {
  const to = found.through;
  const figure = (name, address) => ({ ...found[name], label: t(`open.${name}`), address });
  const held = ([hold, tally]) => {
    const label = `${t("status.HELD")}: ${t(`hold.${hold}`)}`;
    return { ...tally, label, address: link("held", { tenantId, hold, to }) };
  };
  return [
    figure("unbilled", link("pool", { tenantId, to })),
    ...Object.entries(found.held).map(held),
    figure("refused", link("refused", { tenantId, through: to })),
    figure("reversals", link("bills", { tenantId, reversalsTo: to })),
    figure("onItsWay"),
    figure("billsInProgress"),
    figure("damaged", reads("operator") && link("cases", { kind: "UNREADABLE" })),
  ];
}

function Check({ found, tenantId }) {
  const totals = (direction) => (figure) =>
    Object.entries(figure.totals[direction] ?? {}).map(
      ([currency, total]) => html`<div><${Money} of=${total} currency=${currency} /></div>`,
    );
  const what = ({ label, address, examples, count: all }) => {
    if (!tenantId) return label;
    if (address) return html`<a href=${address}>${label}</a>`;
    return html`${label}<small>${examples.join(", ")}${examples.length < all && " …"}</small>`;
  };
  const columns = [
    ["stillOpen", what],
    ["count", (figure) => count(figure.count), "number"],
    ["direction.RECEIVABLE", totals("RECEIVABLE"), "number"],
    ["direction.PAYABLE", totals("PAYABLE"), "number"],
  ];
  const open = figuresOf(found, tenantId).filter((figure) => figure.count > 0);
  return html`
    <p class="note ${found.ready ? "good" : "warn"}" role="status">
      <strong>${t(found.ready ? "nothingOpen" : "notReady", found)}</strong>
      ${found.noteCodes.map((code) => ` ${t(`note.${code}`)}`)}
    </p>
    ${open.length > 0 && html`<${Rows} rows=${open} columns=${columns} />`}`;
}

function OpenFigures({ tenantId, through }) {
  const found = useLoad(() => check(through, tenantId), [through, tenantId], 0);
  const again = html`<button onClick=${refreshAll}>${t("checkAgain")}</button>`;
  return html`<${Card} title=${t("stillOpen")} actions=${again}>
    <${Loaded} from=${found}>${(data) => html`<${Check} found=${data} tenantId=${tenantId} />`}<//>
  <//>`;
}

function Close({ through }) {
  const close = async (_, seen) => {
    const [now, period] = await Promise.all([check(through), get("finance/v1/period")]);
    const hasChanged = !now.ready && JSON.stringify(now) !== JSON.stringify(seen);
    if (hasChanged && period.closedThrough !== through) throw failure("figuresChanged");
    await put("finance/v1/period", { closedThrough: through });
  };
  const label = t("closeThrough", { through });
  return html`<${Ask} primary label=${label} title=${label} verb=${t("closePeriod")}
    prepare=${() => check(through)} act=${close}>
    ${(found) => html`
      <p>${t("aboutClosing")}</p>
      <${Check} found=${found} />
      ${!found.ready && html`<label class="check"><input type="checkbox" required />${t("closeAnyway")}</label>`}`}
  <//>`;
}

function Reopen({ closedThrough }) {
  const reopen = ({ through = null, reason }) => put("finance/v1/period", { closedThrough: through, reason });
  const monthBefore = new Date(new Date(closedThrough).setUTCDate(0)).toJSON().slice(0, 10);
  return html`<${Ask} danger label=${t("reopen")} title=${t("reopen")} act=${reopen}>
    <${Field} label=${t("keepClosedThrough")} name="through" type="date" max=${closedThrough} initial=${monthBefore} />
    <${Reason} />
  <//>`;
}

function Closing({ through }) {
  const period = useLoad(() => get("finance/v1/period"));
  return html`<${Loaded} from=${period}>${({ closedThrough }) => {
    const actions = html`<${May} role="finance" shared>
      ${closedThrough && html`<${Reopen} closedThrough=${closedThrough} />`}
      ${through > (closedThrough ?? "") && html`<${Close} through=${through} />`}
    <//>`;
    return html`<${Card} title=${t("theClose")} actions=${actions}>
      <p class="pad">${closedThrough ? t("closedThrough", { closedThrough }) : t("nothingClosed")}</p>
    <//>`;
  }}<//>`;
}

function Books({ filter }) {
  const name = `accounting-${filter.from}-${filter.to}`;
  const actions = html`<${Exports} name=${name} url="finance/v1/accounting/export" query=${filter} />`;
  return html`<${Card} title=${t("forAccounting")} actions=${actions}><p class="empty">${t("aboutAccounting")}</p><//>`;
}

export const Period = ({ query: { from, to }, query }) => html`
  <h1>${t("view.period")}</h1>
  <${WithTenant} view="period" query=${query}>${(tenantId, picker) => html`
    <div class="filters">${picker}<${PostedDays} query=${query} /></div>
    <${IfDays} from=${from} to=${to} required>
      <${OpenFigures} tenantId=${tenantId} through=${to} />
      <${Closing} through=${to} />
      <${Books} filter=${{ tenantId, from, to }} />
    <//>`}<//>`;
