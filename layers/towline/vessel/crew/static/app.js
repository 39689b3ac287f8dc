// The frame of the page: tabs, language and the state of the link.
import { call } from "./api.js";
import { Balance, Conflicts, Documents, REFRESH_MS } from "./documents.js";
import { Form } from "./form.js";
import { Problem, html, refreshAll, render, useAction, useEffect, useLoad, useState } from "./ui.js";
import { language, switchLanguage, t, when } from "./words.js";

const TABS = {
  orders: ["requisition"], repairs: ["repair_order", "defect", "work_completion"], stock: ["stock_count"],
  reports: ["report"], lists: ["local_item", "equipment"], conflicts: [],
};
const TONES = { unknown: "", up: "good", down: "warn", stopped: "bad" };
const currentTab = () => Object.keys(TABS).find((name) => location.hash === `#${name}`) ?? "orders";

function Link({ status: { link, lastContact, open, troubles } }) {
  const { run } = useAction(), causes = [link.cause, ...troubles].filter(Boolean);
  return html`<div class="note row link ${TONES[link.state]}">
    <div><b role="status">${t(`link.${link.state}`)}</b>
      <p>${t("lastContact")}: ${lastContact ? when(lastContact) : t("never")}${+open > 0 && ` · ${t("open")}: ${open}`}</p>
      ${causes.length > 0 && html`<details><summary>${t("details")}</summary>${causes.map((cause) => html`<p>${cause}</p>`)}</details>`}
    </div>
    <button onClick=${() => run(() => call("POST", ["sync"]).finally(refreshAll))}>${t(link.syncing ? "sending" : "sendNow")}</button>
  </div>`;
}

function App() {
  const [tab, setTab] = useState(currentTab), [forms, setForms] = useState({}), [, setLanguage] = useState(language);
  const { data: status, error } = useLoad(() => call("GET", ["status"]), [], REFRESH_MS);
  useEffect(() => addEventListener("hashchange", () => setTab(currentTab())), []);
  document.documentElement.lang = language;
  const open = (form, on = tab) => (setForms((old) => ({ ...old, [on]: form })), scrollTo(0, 0), refreshAll());
  const tabs = Object.keys(TABS).filter((name) => name !== "conflicts" || +status?.conflicts > 0 || name === tab);
  return html`
    <header class="top">
      <span class="brand"><img src="static/icon.svg" width="24" height="24" alt="" />${status?.name ?? "Towline"}</span>
      <nav>${tabs.map((name) => html`<a href="#${name}" aria-current=${name === tab ? "page" : undefined}>${t(name)}</a>`)}</nav>
      <button onClick=${() => (switchLanguage(), setLanguage(language))}>${t("otherLanguage")}</button>
    </header>
    <main>
      ${error ? html`<${Problem} error=${error} />` : status && html`<${Link} status=${status} />`}
      ${Object.entries(forms).map(([on, form]) => form && html`
        <div key=${on} hidden=${on !== tab}><${Form} ...${form} onClose=${() => open(null, on)} /></div>`)}
      ${!forms[tab] && html`<div class="stack" key=${tab}>
        ${TABS[tab].map((type) => html`<${Documents} key=${type} type=${type} open=${open} />`)}
        ${tab === "stock" && html`<${Balance} />`}
        ${tab === "conflicts" && html`<${Conflicts} />`}
      </div>`}
    </main>`;
}

render(html`<${App} />`, document.body);
