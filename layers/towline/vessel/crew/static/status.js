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

function headline({ link, heldBack }) {
  if (link.obstacle === "LOGIN_PAGE") return t("link.loginPage");
  if (link.state === "unknown" && !link.syncing && (link.nextAttempt || heldBack)) return t("link.resting");
  return t(`link.${link.state}`);
}

function Airtime({ link, bytesThisMonth, monthlyCap }) {
  const used = { size: size(bytesThisMonth), cap: monthlyCap && size(monthlyCap) };
  const facts = [
    link.nextAttempt && !link.syncing && t("nextCheck", { time: when(link.nextAttempt) }),
    t(monthlyCap ? "usedOfCap" : "usedThisMonth", used),
  ];
  return html`<p>${facts.filter(Boolean).join(" · ")}</p>`;
}

export function Status(status) {
  const { link, lastContact, open, bytesToSend, bytesToFetch, rejected, conflicts } = status;
  const { alerts, affected, moreAffected, heldBack } = status;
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
    ${heldBack && html`<p class="note warn"><b>${t(`heldBack.${heldBack}`)}</b></p>`}
    <div class="note row link ${TONES[link.state]}">
      <div>
        <b role="status">${headline(status)}</b>
        <p>${facts.filter(Boolean).join(" · ")}</p>
        <${Airtime} ...${status} />
      </div>
      <button onClick=${sync}>${t(link.syncing ? "sending" : "sendNow")}</button>
    </div>
    <${Problem} error=${error} />`;
}
