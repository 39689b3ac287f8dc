import { post } from "./api.js";
import { plural } from "./assets/format.js";
import { Badge, Card, html, Problem, Table, useAction, useState } from "./assets/ui.js";
import { TraceLink } from "./parts.js";

const COLUMNS = [
  ["Subject", (each) => html`<${TraceLink} id=${each.subject} />`],
  ["Kind", (each) => each.kind, "tight"],
  ["Detail", (each) => each.detail],
  ["", (each) => each.mended && html`<${Badge} tone="good">Mended<//>`],
];

function toneOf(differences, finished) {
  if (differences.length) return "bad";
  return finished ? "good" : "";
}

function Findings({ checked, differences, notes, finished }) {
  const found = differences.length ? `${plural(differences.length, "difference")}.` : "The two sides agree.";
  return html`
    <p class="note ${toneOf(differences, finished)}" role="status">
      Checked ${plural(checked, "record")}${finished ? `. ${found}` : " so far."}
    </p>
    ${[...new Set(notes)].map((note) => html`<p class="empty">${note}</p>`)}
    ${differences.length > 0 && html`<${Table} rows=${differences} columns=${COLUMNS} />`}`;
}

export function Reconcile() {
  const [found, setFound] = useState();
  const { busy, error, run } = useAction();
  const check = async (repair) => {
    let soFar = { checked: 0, differences: [], notes: [] };
    let cursor;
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
  };
  const button = (label, repair) => html`
    <button aria-disabled=${busy} onClick=${() => run(() => check(repair))}>${label}</button>`;
  const actions = html`
    ${found?.differences.some((each) => !each.mended) && button("Repair", true)}
    ${button("Reconcile", false)}`;
  const about = html`
    <p class="empty">Compares fees with sources, bills with their lines, packets with receipts, and the audit with its
    journal.</p>`;
  return html`<${Card} title="Reconciliation" actions=${actions}>
    <${Problem} error=${error} />
    ${found ? html`<${Findings} ...${found} />` : about}
  <//>`;
}
