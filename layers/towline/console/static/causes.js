// Open cases, one line for each cause.
import { get } from "./api.js";
import { count } from "./assets/format.js";
import { Ago, Card, html, Loaded, Table, useLoad, useState } from "./assets/ui.js";
import { Bulk } from "./bulk.js";
import { link } from "./place.js";

const codeLink = ({ kind, code }) => html`<a href=${link("cases", { kind, code })}>${code}</a><small>${kind}</small>`;
const COLUMNS = [
  ["Cases", (each) => html`<strong>${count(each.count)}</strong>`, "number"],
  ["Code", codeLink, "tight"],
  ["Cause and next step", (each) => html`${each.cause}<small>${each.nextStep}</small>`],
  ["Oldest", (each) => html`<${Ago} at=${each.oldestAt} />`],
];

export function Causes() {
  const causes = useLoad(() => get("ops/v1/causes"));
  // The dialog is kept outside the table, because its row goes when the work succeeds.
  const [bulk, setBulk] = useState();
  const start = (action, { kind, code }) => setBulk({ action, filter: { kind, code } });
  const actions = (cause) => html`<div class="row">
    ${cause.replayable && html`<button class="primary" onClick=${() => start("replay", cause)}>Replay</button>`}
    <button onClick=${() => start("dismiss", cause)}>Dismiss</button>
  </div>`;
  return html`<${Card} title="Open cases by cause">
    <${Loaded} from=${causes}>${({ items }) => html`
      <${Table} rows=${items} columns=${[...COLUMNS, ["", actions, "actions"]]}
        id=${({ kind, code }) => `${kind} ${code}`} empty="No case is open." />`}<//>
    ${bulk && html`<${Bulk} ...${bulk} onClose=${() => setBulk(null)} />`}
  <//>`;
}
