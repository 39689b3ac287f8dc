import { post } from "./api.js";
import { count } from "./assets/format.js";
import { Badge, Card, html, Problem, useAction, useState } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { May, Rows, TraceLink } from "./parts.js";

const COLUMNS = [
  ["subject", (each) => html`<${TraceLink} id=${each.subject} />`],
  ["kind", (each) => each.kind, "tight"],
  ["message", (each) => each.detail],
  ["", (each) => each.mended && html`<${Badge} tone="good">${t("mended")}<//>`],
];

function toneOf(differences, finished) {
  if (differences.length) return "bad";
  return finished ? "good" : "";
}

function Findings({ checked, differences, notes, finished }) {
  const found = differences.length ? t("differencesFound", { count: count(differences.length) }) : t("sidesAgree");
  return html`
    <p class="note ${toneOf(differences, finished)}" role="status">
      ${t(finished ? "checked" : "checkedSoFar", { count: count(checked) })} ${finished && found}
    </p>
    ${[...new Set(notes)].map((note) => html`<p class="empty">${note}</p>`)}
    ${differences.length > 0 && html`<${Rows} rows=${differences} columns=${COLUMNS} />`}`;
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
  const actions = html`<${May} role="operator">
    ${found?.differences.some((each) => !each.mended) && button(t("repair"), true)}
    ${button(t("reconcile"), false)}
  <//>`;
  const about = html`<p class="empty">${t("aboutReconciling")}</p>`;
  return html`<${Card} title=${t("reconciliation")} actions=${actions}>
    <${Problem} error=${error} />
    ${found ? html`<${Findings} ...${found} />` : about}
  <//>`;
}
