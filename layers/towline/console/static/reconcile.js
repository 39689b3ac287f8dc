import { post } from "./api.js";
import { plural } from "./assets/format.js";
import { Badge, Card, Problem, Table, html, useAction, useState } from "./assets/ui.js";
import { link } from "./place.js";

const COLUMNS = [
  ["Subject", ({ subject }) => html`<a href=${link("trace", { id: subject })}><code>${subject}</code></a>`],
  ["Kind", (each) => each.kind, "tight"],
  ["Detail", (each) => each.detail],
  ["", (each) => each.mended && html`<${Badge} tone="good">Mended<//>`],
];

function Findings({ checked, differences, notes, finished }) {
  const found = differences.length ? `${plural(differences.length, "difference")}.` : "The two sides agree.";
  const tone = differences.length ? "bad" : finished ? "good" : "";
  return html`
    <p class="note ${tone}" role="status">Checked ${plural(checked, "record")}${finished ? `. ${found}` : " so far."}</p>
    ${[...new Set(notes)].map((note) => html`<p class="empty">${note}</p>`)}
    ${differences.length > 0 && html`<${Table} rows=${differences} columns=${COLUMNS} />`}`;
}

export function Reconcile() {
  const [found, setFound] = useState();
  const { busy, error, run } = useAction();
  const check = (repair) => run(async () => {
    let soFar = { checked: 0, differences: [], notes: [] }, cursor;
    do {
      setFound(soFar);
      const page = await post("ops/v1/reconcile", { cursor, repair });
      cursor = page.nextCursor;
      soFar = {
        checked: soFar.checked + page.checked,
        differences: [...soFar.differences, ...page.differences],
        notes: [...soFar.notes, ...page.notes],
      };
    } while (cursor);
    setFound({ ...soFar, finished: true });
  });
  const actions = html`
    ${found?.differences.some((each) => !each.mended) && html`
      <button aria-disabled=${busy} onClick=${() => check(true)}>Repair by sending again</button>`}
    <button aria-disabled=${busy} onClick=${() => check(false)}>Reconcile</button>`;
  return html`<${Card} title="Reconciliation" actions=${actions}>
    <${Problem} error=${error} />
    ${found ? html`<${Findings} ...${found} />`
            : html`<p class="empty">Compares fees with sources, bills with their lines, and packets with receipts.</p>`}
  <//>`;
}
