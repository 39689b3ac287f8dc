import { get, path, post } from "./api.js";
import { Ask, Card, Facts, html, Loaded, Time, useLoad, useState } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { Evidence } from "./evidence.js";
import { Listing, May, Reason, Rows, Status, TraceLink } from "./parts.js";
import { link } from "./place.js";
import { nextStep } from "./wording.js";

const WHEN = ["when", (each) => html`<${Time} at=${each.at} />`];
const ATTEMPTS = [
  WHEN,
  ["code", (each) => each.code, "tight"],
  ["message", (each) => html`${each.message}${each.actor && html`<small>${each.actor}</small>`}`],
];
const AUDIT = [
  WHEN,
  ["who", (each) => each.actor, "tight"],
  ["action", (each) => html`${each.action} ${each.code}<small>${each.reason}</small><small>${each.detail}</small>`],
];

function Details({ found }) {
  const { caseId, subject, status } = found;
  const [failure, setFailure] = useState();
  const replay = async (order) => {
    const after = await post(path`ops/v1/cases/${caseId}/replay`, order);
    setFailure(after.status === "OPEN" && `${t("replayFailed")} ${after.attempts.at(-1)?.message ?? ""}`);
  };
  const dismiss = (order) => post(path`ops/v1/cases/${caseId}/dismiss`, order);
  const askReplay = html`<${Ask} primary=${found.action === "replay"} label=${t("replay")} title=${t("replay")}
    act=${replay}>
    <p>${t("aboutReplay")}</p><${Reason} />
  <//>`;
  const actions = html`<${May} role="operator">
    ${found.replayable && askReplay}
    <${Ask} danger primary=${found.action === "dismiss"} label=${t("dismiss")} title=${t("dismiss")}
      act=${dismiss}>
      <p>${t("aboutDismiss")}</p><${Reason} />
    <//>
  <//>`;
  const reopen = (order) => post(path`ops/v1/cases/${caseId}/reopen`, order);
  const askReopen = html`<${May} role="operator">
    <${Ask} label=${t("reopenCase")} title=${t("reopenCase")} act=${reopen}><${Reason} /><//>
  <//>`;
  return html`
    <div class="row"><h1>${found.code}</h1><${Status} of=${status} /></div>
    ${status === "OPEN" && failure && html`<p class="note bad" role="alert">${failure}</p>`}
    <${Card} title=${found.cause} actions=${{ OPEN: actions, DISMISSED: askReopen }[status]}><div class="stack pad">
      ${status === "OPEN" && html`<p class="note"><strong>${t("nextStep")}:</strong> ${nextStep(found)}</p>`}
      <${Facts} of=${{
        [t("subject")]: html`<${TraceLink} id=${subject} />`,
        [t("kind")]: found.kind,
        [t("tenant")]: found.tenantId,
        [t("vessel")]: found.vesselId,
        [t("opened")]: html`<${Time} at=${found.openedAt} />`,
        [t("closedBy")]: found.closedBy,
        [t("case")]: html`<code>${caseId}</code>`,
      }} />
    </div><//>
    <${Evidence} evidence=${found.evidence} differences=${found.differences} more=${found.moreDifferences} />
    <div class="columns">
      <${Card} title=${t("attempts")}>
        ${found.earlierAttempts && html`<p class="note warn">${t("onlyTheLast", { count: found.attempts.length })}</p>`}
        <${Rows} rows=${found.attempts} columns=${ATTEMPTS} empty=${t("noneRecorded")} />
      <//>
      <${Card} title=${t("audit")}>
        <${Listing} url="ops/v1/audit" query=${{ subject }} columns=${AUDIT}
          empty=${t("nobodyActed")} />
      <//>
    </div>`;
}

export function Case({ query: { id } }) {
  const found = useLoad(() => get(path`ops/v1/cases/${id}`), [id]);
  return html`
    <div><a href=${link("cases")}>← ${t("view.cases")}</a></div>
    <${Loaded} from=${found}>${(data) => html`<${Details} found=${data} />`}<//>`;
}
