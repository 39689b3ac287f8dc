// What a case holds. Where Towline has stored another version, the two stand side by side.
import { Badge, Card, html, Table, useMemo } from "./assets/ui.js";
import { align } from "./diff.js";

const value = (text) => (text === null ? html`<span class="dim">absent</span>` : html`<code>${text}</code>`);
const DIFFERENCES = [
  ["Field", (each) => html`<code>${each.path}</code>`],
  ["Stored", (each) => value(each.stored)],
  ["Incoming", (each) => value(each.incoming)],
];

function SideBySide({ stored, incoming }) {
  const rows = useMemo(() => align(stored, incoming), [stored, incoming]);
  const cell = (line, mark) => html`
    <td><pre>${mark && line !== undefined ? html`<${mark}>${line}<//>` : line}</pre></td>`;
  const row = ({ left, right, changed }) => html`
    <tr>${cell(left, changed && "del")}${cell(right, changed && "ins")}</tr>`;
  return html`<div class="scroll"><table class="compare">
    <thead><tr><th scope="col">Stored</th><th scope="col">Incoming</th></tr></thead>
    <tbody>${rows.map(row)}</tbody>
  </table></div>`;
}

export function Evidence({ evidence, differences }) {
  const unpaired = evidence.filter(({ label }) => !evidence.some((other) => label === `stored ${other.label}`));
  const cards = unpaired.map(({ label, text, truncated }) => {
    const stored = evidence.find((each) => each.label === `stored ${label}`);
    const cut = (truncated || stored?.truncated) && html`<${Badge} tone="warn">Only the start is shown<//>`;
    return html`<${Card} key=${label} title=${label[0].toUpperCase() + label.slice(1)} actions=${cut}>
      ${stored && html`<${SideBySide} stored=${stored.text} incoming=${text} />`}
      ${!stored && html`<pre class="scroll pad">${text}</pre>`}
    <//>`;
  });
  const summary = html`<${Card} title="Differences"><${Table} rows=${differences} columns=${DIFFERENCES} /><//>`;
  return html`${differences.length > 0 && summary}${cards}`;
}
