// The frame of the page: tabs, language and the state of the link.
import { call } from "./api.js";
import { Balance, Conflicts, Documents, REFRESH_MS } from "./documents.js";
import { Form } from "./form.js";
import { html, Problem, refreshAll, render, useAction, useEffect, useLoad, useState } from "./ui.js";
import { language, switchLanguage, t, when } from "./words.js";

const TABS = {
  orders: ["requisition"],
  repairs: ["repair_order", "defect", "work_completion"],
  stock: ["stock_count"],
  reports: ["report"],
  lists: ["local_item", "equipment"],
  conflicts: [],
};
const TONES = { unknown: "", up: "good", down: "warn", stopped: "bad" };
const currentTab = () => Object.keys(TABS).find((name) => location.hash === `#${name}`) ?? "orders";

function Link({ status: { link, lastContact, open, alerts, troubles } }) {
  const { run } = useAction();
  const sync = () => run(() => call("POST", ["sync"]).finally(refreshAll));
  const awaiting = Number(open) > 0 && ` · ${t("open")}: ${open}`;
  const causes = [link.cause, ...troubles].filter(Boolean).map((cause) => html`<p>${cause}</p>`);
  const alert = (name) => html`<p class="note bad" role="alert"><b>${t(name)}</b></p>`;
  return html`${alerts.map(alert)}<div class="note row link ${TONES[link.state]}">
    <div><b role="status">${t(`link.${link.state}`)}</b>
      <p>${t("lastContact")}: ${lastContact ? when(lastContact) : t("never")}${awaiting}</p>
      ${causes.length > 0 && html`<details><summary>${t("details")}</summary>${causes}</details>`}
    </div>
    <button onClick=${sync}>${t(link.syncing ? "sending" : "sendNow")}</button>
  </div>`;
}

const Lists = ({ tab, open }) => html`<div class="stack">
  ${TABS[tab].map((type) => html`<${Documents} key=${type} type=${type} open=${open} />`)}
  ${tab === "stock" && html`<${Balance} />`}
  ${tab === "conflicts" && html`<${Conflicts} />`}
</div>`;

function App() {
  const [tab, setTab] = useState(currentTab);
  const [forms, setForms] = useState({});
  const [, setLanguage] = useState(language);
  const { data: status, error } = useLoad(() => call("GET", ["status"]), [], REFRESH_MS);
  useEffect(() => addEventListener("hashchange", () => setTab(currentTab())), []);
  document.documentElement.lang = language;
  const open = (form, on = tab) => {
    setForms((old) => ({ ...old, [on]: form }));
    scrollTo(0, 0);
    refreshAll();
  };
  const translate = () => {
    switchLanguage();
    setLanguage(language);
  };
  const hasConflicts = Number(status?.conflicts) > 0;
  const tabs = Object.keys(TABS).filter((name) => name !== "conflicts" || hasConflicts || name === tab);
  const tabLink = (name) => html`<a href="#${name}" aria-current=${name === tab ? "page" : undefined}>${t(name)}</a>`;
  const sheet = (form, on) => html`
    <div key=${on} hidden=${on !== tab}><${Form} ...${form} onClose=${() => open(null, on)} /></div>`;
  return html`
    <header class="top">
      <span class="brand"><img src="static/icon.svg" width="24" height="24" alt="" />${status?.name ?? "Towline"}</span>
      <nav>${tabs.map(tabLink)}</nav>
      <button onClick=${translate}>${t("otherLanguage")}</button>
    </header>
    <main>
      ${error ? html`<${Problem} error=${error} />` : status && html`<${Link} status=${status} />`}
      ${Object.entries(forms).map(([on, form]) => form && sheet(form, on))}
      ${!forms[tab] && html`<${Lists} key=${tab} tab=${tab} open=${open} />`}
    </main>`;
}

render(html`<${App} />`, document.body);
