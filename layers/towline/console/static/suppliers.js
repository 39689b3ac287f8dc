// Finance's copy of the suppliers, which all tenants share.
import { dryRun, getIfThere, list, path, post, put, session, withQuery } from "./api.js";
import { count } from "./assets/format.js";
import {
  Ask,
  Card,
  closeModal,
  Field,
  html,
  Loaded,
  Modal,
  Problem,
  refreshAll,
  showDialog,
  useAction,
  useEffect,
  useLoad,
  useState,
} from "./assets/ui.js";
import { failure, t } from "./assets/words.js";
import { Filter, mentions } from "./filters.js";
import { May, may, Rows, Status } from "./parts.js";

const MAX_FILE_BYTES = 2 * 1024 * 1024;
const SHOWN = 500;
const COLUMNS = [
  ["field.supplierId", (each) => each.supplierId],
  ["field.name", (each) => each.name],
  ["field.category", (each) => each.category],
  ["field.status", (each) => html`<${Status} of=${each.status} />`],
];
const ANSWERS = {
  whichSheet: (sheet) => [{ sheet }, sheet],
  whichEncoding: ({ encoding, sample }) => [{ encoding }, sample || encoding],
};

const known = (id) => getIfThere(path`finance/v1/suppliers/${id}`);

/** `wanted` is laid over what is stored, and without it the dialog adds a supplier. */
export function EditSupplier({ label, wanted, primary }) {
  const prepare = async () => {
    const stored = wanted && (await known(wanted.supplierId));
    const category = wanted?.category ?? stored?.category;
    return { status: "ACTIVE", ...stored, ...wanted, name: stored?.name ?? wanted?.name, category };
  };
  const save = async ({ supplierId, name, category, active }) => {
    const supplier = { name, status: active ? "ACTIVE" : "DISABLED", category };
    const other = !wanted && (await known(supplierId));
    if (other && other.name !== name) throw failure("problem.idTaken", { id: supplierId });
    await put(path`finance/v1/suppliers/${supplierId}`, supplier);
  };
  return html`<${Ask} primary=${primary} label=${label} title=${label} verb=${t("save")} prepare=${prepare} act=${save}>
    ${({ supplierId, name, category, status }) => html`
      <${Field} label=${t("field.supplierId")} name="supplierId" initial=${supplierId}
        readonly=${Boolean(wanted)} required />
      <${Field} label=${t("field.name")} name="name" initial=${name} required />
      <${Field} label=${t("optional", { name: t("field.category") })} name="category" initial=${category ?? ""} />
      <label class="check"><input type="checkbox" name="active" defaultChecked=${status === "ACTIVE"} />
        ${t("status.ACTIVE")}</label>`}
  <//>`;
}

function Import({ file, onClose }) {
  const [options, setOptions] = useState({});
  const [found, setFound] = useState();
  const { busy, error, run } = useAction();
  const preview = async () => {
    if (file.size > MAX_FILE_BYTES) throw failure("problem.sheetTooLarge", { megabytes: MAX_FILE_BYTES >> 20 });
    setFound(await dryRun(withQuery("finance/v1/supplier-import", { ...options, dryRun: true }), file));
  };
  useEffect(() => {
    run(preview);
  }, [options]);
  const take = () =>
    run(() => post(withQuery("finance/v1/supplier-import", options), file).then(onClose).finally(refreshAll));
  const question = error?.problems?.find(({ kind }) => ANSWERS[kind]);
  const answer = ([choice, text]) =>
    html`<button onClick=${() => setOptions({ ...options, ...choice })}>${text}</button>`;
  const number = (change) => count(found.suppliers.filter((each) => each.change === change).length);
  const shown = () => html`
    <p><b>${t("importCounts", { added: number("NEW"), changed: number("CHANGED"), same: number("SAME") })}</b></p>
    ${found.leftOut.length > 0 && html`<p class="note">${t("leftOutOfFile", { names: found.leftOut.join(", ") })}</p>`}
    <${Rows} rows=${found.suppliers} columns=${[...COLUMNS, ["change", (each) => t(`change.${each.change}`)]]} />`;
  return html`<${Modal} title=${file.name} onClose=${onClose} isBusy=${busy && found}><div class="stack">
    ${found ? shown() : busy && html`<p class="dim">${t("loading")}</p>`}
    <${Problem} error=${error} />
    ${question && html`<div class="row">${question.choices.map(ANSWERS[question.kind]).map(answer)}</div>`}
    <div class="row end">
      <button disabled=${busy && found} onClick=${closeModal}>${t("cancel")}</button>
      ${found && html`<button class="primary" aria-disabled=${busy} onClick=${take}>${t("import")}</button>`}
    </div>
  </div><//>`;
}

function pickFile() {
  const input = Object.assign(document.createElement("input"), { type: "file", accept: ".csv,.tsv,.txt,.xlsx,.xls" });
  input.addEventListener("change", () => showDialog(Import, { file: input.files[0] }));
  input.click();
}

function Directory({ query }) {
  const all = useLoad(() => list("finance/v1/suppliers"), [], 60_000);
  const matches = ({ supplierId, name }) => mentions(query.q, supplierId, name);
  const edit = ({ supplierId }) =>
    html`<div class="row"><${EditSupplier} label=${t("edit")} wanted=${{ supplierId }} /></div>`;
  const columns = may("finance", true) ? [...COLUMNS, ["", edit, "actions"]] : COLUMNS;
  const actions = html`<${May} role="finance" shared>
    <button onClick=${pickFile}>${t("importFile")}</button><${EditSupplier} primary label=${t("addSupplier")} />
  <//>`;
  return html`
    <div class="filters" role="search"><${Filter} name="q" label="nameOrId" query=${query} /></div>
    <${Card} title=${t("view.suppliers")} actions=${actions}>
      <p class="empty">${t("aboutSuppliers")}</p>
      <${Loaded} from=${all}>${({ items }) => {
        const found = items.filter(matches);
        return html`
          ${found.length > SHOWN && html`<p class="note warn">${t("onlyTheFirst", { count: SHOWN })}</p>`}
          <${Rows} rows=${found.slice(0, SHOWN)} columns=${columns} id=${(each) => each.supplierId}
            empty=${t("noSupplier")} />`;
      }}<//>
    <//>`;
}

export const Suppliers = ({ query }) => html`
  <h1>${t("view.suppliers")}</h1>
  ${session.me.tenantId && html`<p class="note">${t("suppliersAreShared")}</p>`}
  ${!session.me.tenantId && html`<${Directory} query=${query} />`}`;
