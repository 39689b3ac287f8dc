// Documents that two histories changed, with both versions to choose from.
import { call } from "./api.js";
import { Content, Receipt, title, writtenWhen } from "./content.js";
import { Empty, REFRESH_MS } from "./documents.js";
import { Badge, html, Problem, refreshAll, useAction, useLoad } from "./ui.js";
import { t } from "./words.js";

export function Conflicts({ fleetTypes }) {
  const { data, error: loadError } = useLoad(() => call("GET", ["conflicts"]), [], REFRESH_MS);
  const { error, run } = useAction();
  const keep = ({ type, id, revisionId }) =>
    run(() => call("POST", ["conflicts", type, id], {}, { keep: revisionId }).finally(refreshAll));
  const choice = (version) => html`<article key=${version.revisionId} class="card sheet stack">
    <div class="row apart">
      <h2>${t(version.keep === "mine" ? "mine" : "other")}</h2>
      ${version.shownAshore && html`<${Badge} tone="good">${t("officeHasThis")}<//>`}
    </div>
    <p>${writtenWhen(version)}</p>
    ${version.state === "REJECTED" && html`<${Receipt} of=${version} />`}
    <${Content} of=${version} names=${data.names} isFleets=${fleetTypes.includes(version.type)} />
    ${!version.damaged && html`<button onClick=${() => keep(version)}>${t("keep")}</button>`}
  </article>`;
  const conflict = (each) => html`<section key=${each.type + each.id} class="stack" aria-label=${title(each)}>
    <p><b>${title(each)}.</b> ${t("inConflict")}</p>
    <div class="columns">${each.versions.map(choice)}</div>
  </section>`;
  return html`
    <h1>${t("tab.conflicts")}</h1>
    <${Problem} error=${error ?? loadError} />
    ${!loadError && data?.items.length === 0 && html`<${Empty} />`}
    ${data?.items.map(conflict)}`;
}
