import { get, path } from "./api.js";
import { Badge, Card, Field, html, Loaded, submitted, Time, useLoad } from "./assets/ui.js";
import { t } from "./assets/words.js";
import { CaseLink, TraceLink } from "./parts.js";
import { go } from "./place.js";

function Timeline({ id, tenantId }) {
  const trace = useLoad(() => get(path`ops/v1/trace/${id}`, { tenantId }), [id, tenantId]);
  const step = ({ at, place, subject, what, detail }) => html`<li>
    <div class="row"><strong>${what}</strong><${Badge}>${place}<//><small><${Time} at=${at} /></small></div>
    <p>${detail}</p>
    ${place === "case" ? html`<${CaseLink} id=${subject} />` : subject !== id && html`<${TraceLink} id=${subject} />`}
  </li>`;
  return html`<${Card} title=${t("timeline")}>
    <${Loaded} from=${trace}>${({ steps, omitted, notFollowed }) => html`
      ${omitted.map((line) => html`<p class="note warn" lang="en">${line}</p>`)}
      ${
        notFollowed.length > 0 &&
        html`<details class="pad"><summary>${t("notFollowed")}</summary>
        ${notFollowed.map((each) => html`<div><${TraceLink} id=${each} /></div>`)}</details>`
      }
      <ol class="timeline">${steps.map(step)}</ol>`}<//>
  <//>`;
}

export const Trace = ({ query: { id, tenantId } }) => html`
  <h1>${t("view.trace")}</h1>
  <form class="filters search" role="search" onSubmit=${submitted((fields) => go("trace", fields))}>
    <${Field} label=${t("anyId")} name="id" initial=${id}
      required autofocus />
    <${Field} label=${t("optional", { name: t("tenant") })} name="tenantId" initial=${tenantId} />
    <button class="primary">${t("trace")}</button>
  </form>
  ${id && html`<${Timeline} id=${id} tenantId=${tenantId} />`}`;
