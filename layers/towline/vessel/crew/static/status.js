// The state of the link, and whatever needs the crew.
import { call } from "./api.js";
import { title } from "./content.js";
import { count, size, when } from "./shown.js";
import { html, Problem, refreshAll, useAction } from "./ui.js";
import { t } from "./words.js";

const TONES = { unknown: "", up: "good", down: "warn", stopped: "bad" };

function Alert({ name, affected }) {
  const item = ({ document, file }) => html`<li>${[document && title(document), file].filter(Boolean).join(": ")}</li>`;
  const named = affected.filter((each) => each.alert === name && (each.document || each.file));
  return html`<div class="note bad" role="alert">
    <b>${t(`alert.${name}`)}</b>${named.length > 0 && html`<ul>${named.map(item)}</ul>`}
  </div>`;
}

export function Status({ link, lastContact, open, bytesToSend, bytesToFetch, rejected, conflicts, ...troubles }) {
  const { alerts, affected, moreAffected } = troubles;
  const { error, run } = useAction();
  const sync = () => run(() => call("POST", ["sync"]).finally(refreshAll));
  const facts = [
    lastContact ? t("lastContact", { time: when(lastContact) }) : t("noContactYet"),
    Number(open) > 0 && t("awaitingAnswer", { count: count(open) }),
    Number(bytesToSend) > 0 && t("leftToSend", { size: size(bytesToSend) }),
    Number(bytesToFetch) > 0 && t("leftToFetch", { size: size(bytesToFetch) }),
  ];
  const notice = (number, tab, key) =>
    Number(number) > 0 && html`<a class="note bad" href="#${tab}"><b>${t(key, { count: count(number) })}</b></a>`;
  return html`
    ${alerts.map((name) => html`<${Alert} key=${name} name=${name} affected=${affected} />`)}
    ${Number(moreAffected) > 0 && html`<p class="note bad">${t("moreAffected", { count: count(moreAffected) })}</p>`}
    ${notice(rejected, "rejected", "someRejected")}
    ${notice(conflicts, "conflicts", "someInConflict")}
    <div class="note row link ${TONES[link.state]}">
      <div><b role="status">${t(`link.${link.state}`)}</b><p>${facts.filter(Boolean).join(" · ")}</p></div>
      <button onClick=${sync}>${t(link.syncing ? "sending" : "sendNow")}</button>
    </div>
    <${Problem} error=${error} />`;
}
