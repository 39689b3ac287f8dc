// Open cases, one line for each cause.
import { get } from "./api.js";
import { count } from "./assets/format.js";
import { Ago, Card, Loaded, Table, html, useLoad, useState } from "./assets/ui.js";
import { Bulk } from "./bulk.js";
import { link } from "./place.js";

export function Causes() {
  const causes = useLoad(() => get("ops/v1/causes"));
  // The dialog is kept outside the table, because its row goes when the work succeeds.
  const [bulk, setBulk] = useState();
  const actions = ({ kind, code, replayable }) => html`<div class="row">
    ${replayable && html`<button class="primary" onClick=${() => setBulk({ action: "replay", filter: { kind, code } })}>Replay</button>`}
    <button onClick=${() => setBulk({ action: "dismiss", filter: { kind, code } })}>Dismiss</button>
  </div>`;
  return html`<${Card} title="Open cases by cause">
    <${Loaded} from=${causes}>${({ items }) => html`
      <${Table} rows=${items} id=${({ kind, code }) => `${kind} ${code}`} empty="No case is open." columns=${[
        ["Cases", (each) => html`<strong>${count(each.count)}</strong>`, "number"],
        ["Code", ({ kind, code }) => html`<a href=${link("cases", { kind, code })}>${code}</a><small>${kind}</small>`, "tight"],
        ["Cause and next step", (each) => html`${each.cause}<small>${each.nextStep}</small>`],
        ["Oldest", (each) => html`<${Ago} at=${each.oldestAt} />`],
        ["", actions, "actions"],
      ]} />`}<//>
    ${bulk && html`<${Bulk} ...${bulk} onClose=${() => setBulk(null)} />`}
  <//>`;
}
