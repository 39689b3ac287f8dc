// What is on board, against the office's books.
import { call } from "./api.js";
import { Some, title } from "./content.js";
import { codesOf, decimal, folded, itemName, when } from "./shown.js";
import { Card, html, Loaded, Table, useLoad } from "./ui.js";
import { t } from "./words.js";

const REFRESH_MS = 60_000;

function place({ location, counted, quantity, unit }) {
  const figure = quantity === null ? t("countedWas", { number: decimal(counted) }) : decimal(quantity);
  return html`<div>${location?.trim() || t("noPlace")}: ${figure} ${unit}
    ${counted === null && html`<small>${t("neverCounted")}</small>`}</div>`;
}

function remarks({ reason, cause, datedAhead, localItemIds }, names) {
  const own = localItemIds.map((itemId) => itemName(names, { itemId }));
  const said = [
    reason && [t(`reason.${reason}`), cause && title(cause)].filter(Boolean).join(": "),
    datedAhead.length > 0 && t("datedAhead", { documents: datedAhead.map(title).join(", ") }),
    own.length > 0 && t("includesOwn", { items: own.join(", ") }),
  ];
  return said.filter(Boolean).map((text) => html`<div>${text}</div>`);
}

function Rows({ items, names, search }) {
  const words = folded(search).split(/\s+/).filter(Boolean);
  const matches = (row) => {
    const ids = [row.itemId, ...row.localItemIds].map((itemId) => ({ itemId }));
    const texts = [...ids.map((id) => `${itemName(names, id)} ${codesOf(names, id)}`)];
    const text = folded([...texts, ...row.places.map((each) => each.location)].join(" "));
    return words.every((word) => text.includes(word));
  };
  const figure = (name) => [t(`stock.${name}`), (row) => decimal(row[name]) ?? "—", "number"];
  const counted = (row) => html`${decimal(row.counted) ?? "—"}<small>${when(row.countedAt?.slice(0, 10))}</small>`;
  const columns = [
    [t("field.name"), (row) => html`<b>${itemName(names, row)}</b><small>${codesOf(names, row)}</small>`],
    [t("stock.counted"), counted, "number"],
    ...["physical", "book", "difference"].map(figure),
    [t("field.unit"), (row) => row.unit, "tight"],
    [t("stock.places"), (row) => row.places.map(place)],
    [t("stock.remarks"), (row) => remarks(row, names)],
  ];
  const table = (rows) => html`
    <${Table} columns=${columns} rows=${rows} empty=${t(words.length ? "notFound" : "empty")} />`;
  return html`<${Some} of=${words.length ? items.filter(matches) : items} first=${15}>${table}<//>`;
}

export function Balance({ search }) {
  const loaded = useLoad(() => call("GET", ["stock"]), [], REFRESH_MS);
  return html`<${Card} title=${t("balance")}>
    <${Loaded} from=${loaded}>${(data) => html`<${Rows} ...${data} search=${search} />`}<//>
  <//>`;
}
