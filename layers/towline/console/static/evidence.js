// What a case holds. Where Towline has stored another version, the two stand side by side.
import { Badge, Card, html, useMemo } from "./assets/ui.js";
import { t, wordFor } from "./assets/words.js";
import { align } from "./diff.js";
import { Rows } from "./parts.js";

const value = (text) => (text === null ? html`<span class="dim">${t("absent")}</span>` : html`<code>${text}</code>`);
const DIFFERENCES = [
  ["fieldName", (each) => html`<code>${each.path}</code>`],
  ["stored", (each) => value(each.stored)],
  ["incoming", (each) => value(each.incoming)],
];

function SideBySide({ stored, incoming }) {
  const rows = useMemo(() => align(stored, incoming), [stored, incoming]);
  const cell = (line, mark) => html`
    <td><pre>${mark && line !== undefined ? html`<${mark}>${line}<//>` : line}</pre></td>`;
  const row = ({ left, right, changed }) => html`
    <tr>${cell(left, changed && "del")}${cell(right, changed && "ins")}</tr>`;
  return html`<div class="scroll" tabindex="0"><table class="compare">
    <thead><tr><th scope="col">${t("stored")}</th><th scope="col">${t("incoming")}</th></tr></thead>
    <tbody>${rows.map(row)}</tbody>
  </table></div>`;
}

export function Evidence({ evidence, differences, more }) {
  const unpaired = evidence.filter(({ label }) => !evidence.some((other) => label === `stored ${other.label}`));
  const cards = unpaired.map(({ label, text, truncated }) => {
    const stored = evidence.find((each) => each.label === `stored ${label}`);
    const cut = (truncated || stored?.truncated) && html`<${Badge} tone="warn">${t("onlyTheStart")}<//>`;
    return html`<${Card} key=${label} title=${wordFor(`evidence.${label}`, label)} actions=${cut}>
      ${stored && html`<${SideBySide} stored=${stored.text} incoming=${text} />`}
      ${!stored && html`<pre class="scroll pad" tabindex="0">${text}</pre>`}
    <//>`;
  });
  const summary = html`<${Card} title=${t("differences")}>
    ${more && html`<p class="note warn">${t("onlyTheFirst", { count: differences.length })}</p>`}
    <${Rows} rows=${differences} columns=${DIFFERENCES} />
  <//>`;
  return html`${differences.length > 0 && summary}${cards}`;
}
