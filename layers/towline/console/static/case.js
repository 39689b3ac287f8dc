import { get, path, post } from "./api.js";
import { Ask, Card, Facts, html, Loaded, Table, Time, useLoad, useState } from "./assets/ui.js";
import { Evidence } from "./evidence.js";
import { Listing, Reason, Status, TraceLink } from "./parts.js";
import { link } from "./place.js";

const WHEN = ["When", (each) => html`<${Time} at=${each.at} />`];
const ATTEMPTS = [
  WHEN,
  ["Code", (each) => each.code, "tight"],
  ["Message", (each) => html`${each.message}${each.actor && html`<small>by ${each.actor}</small>`}`],
];
const AUDIT = [
  WHEN,
  ["Who", (each) => each.actor, "tight"],
  ["Action", (each) => html`${each.action} ${each.code}<small>${each.reason}</small><small>${each.detail}</small>`],
];

function Details({ found }) {
  const { caseId, subject, status } = found;
  const [failure, setFailure] = useState();
  const replay = async (order) => {
    const after = await post(path`ops/v1/cases/${caseId}/replay`, order);
    setFailure(after.status === "OPEN" && `The replay did not work. ${after.attempts.at(-1)?.message ?? ""}`);
  };
  const dismiss = (order) => post(path`ops/v1/cases/${caseId}/dismiss`, order);
  const askReplay = html`<${Ask} primary label="Replay" title="Replay this case" act=${replay}>
    <p>It runs again through the normal path, and closes only if that works.</p><${Reason} />
  <//>`;
  const actions = html`
    ${found.replayable && askReplay}
    <${Ask} danger label="Dismiss" title="Dismiss this case" act=${dismiss}>
      <p>It closes without running again. Its record stays.</p><${Reason} />
    <//>`;
  return html`
    <div class="row"><h1>${found.code}</h1><${Status} of=${status} /></div>
    ${status === "OPEN" && failure && html`<p class="note bad" role="alert">${failure}</p>`}
    <${Card} title=${found.cause} actions=${status === "OPEN" && actions}><div class="stack pad">
      ${status === "OPEN" && html`<p class="note"><strong>Next step.</strong> ${found.nextStep}</p>`}
      <${Facts} of=${{
        Subject: html`<${TraceLink} id=${subject} />`,
        Kind: found.kind,
        Tenant: found.tenantId,
        Vessel: found.vesselId,
        Opened: html`<${Time} at=${found.openedAt} />`,
        Case: html`<code>${caseId}</code>`,
      }} />
    </div><//>
    <${Evidence} evidence=${found.evidence} differences=${found.differences} />
    <div class="columns">
      <${Card} title="Attempts">
        <${Table} rows=${found.attempts} columns=${ATTEMPTS} empty="No attempt is recorded." />
      <//>
      <${Card} title="Audit">
        <${Listing} url="ops/v1/audit" query=${{ subject }} columns=${AUDIT}
          empty="Nobody has acted on this subject." />
      <//>
    </div>`;
}

export function Case({ query: { id } }) {
  const found = useLoad(() => get(path`ops/v1/cases/${id}`), [id]);
  return html`
    <div><a href=${link("cases")}>← Cases</a></div>
    <${Loaded} from=${found}>${(data) => html`<${Details} found=${data} />`}<//>`;
}
