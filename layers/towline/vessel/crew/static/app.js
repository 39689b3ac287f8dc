// The frame of the page: tabs, language, search, and the forms that are open.
import { call } from "./api.js";
import { Balance } from "./balance.js";
import { Conflicts } from "./conflicts.js";
import { Documents, REFRESH_MS } from "./documents.js";
import { forget, kept, keptDrafts } from "./drafts.js";
import { Day, Input } from "./fields.js";
import { Discard, draftTitle, Form } from "./form.js";
import { offsetAt, when } from "./shown.js";
import { Status } from "./status.js";
import { Badge, html, Problem, refreshAll, render, useEffect, useLoad, useState } from "./ui.js";
import { chooseLanguage, language, loadWords, t } from "./words.js";

const TABS = {
  orders: ["requisition"],
  repairs: ["repair_order", "defect", "work_completion"],
  stock: ["stock_count", "delivery"],
  reports: ["report"],
  lists: ["local_item", "equipment", "catalogue_item"],
  other: [],
  rejected: [undefined],
  conflicts: [],
};
const TYPING_MS = 300;
const currentTab = () => Object.keys(TABS).find((name) => location.hash === `#${name}`) ?? "orders";

function typesOn(tab, fleetTypes) {
  return tab === "other" ? fleetTypes : TABS[tab].filter((type) => !fleetTypes.includes(type));
}

/** A day in this computer's zone. While its year is being typed, it is no day yet. */
function atTime(day, time) {
  return day >= "1970" ? `${day}T${time}${offsetAt(new Date(`${day}T${time}`))}` : "";
}

function Lists({ tab, fleetTypes, open }) {
  const [typed, setTyped] = useState({ q: "", since: "", until: "" });
  const [{ q, since, until }, setSettled] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const bound = (name) => ({ value: typed[name], onValue: (value) => setTyped((old) => ({ ...old, [name]: value })) });
  const filter = { q: q.trim(), since: atTime(since, "00:00:00"), until: atTime(until, "23:59:59.999") };
  const list = (type) => html`
    <${Documents} key=${type + JSON.stringify(filter)} type=${type} filter=${filter} fleetTypes=${fleetTypes}
      open=${open} />`;
  return html`
    <div class="filters" role="search">
      <${Input} wide type="search" maxlength="200" label=${t("search")} ...${bound("q")} />
      <${Day} label=${t("since")} ...${bound("since")} /><${Day} label=${t("until")} ...${bound("until")} />
    </div>
    ${tab === "stock" && html`<${Balance} search=${q} />`}
    ${typesOn(tab, fleetTypes).map(list)}`;
}

function Drafts({ except, open }) {
  const { data = [] } = useLoad(async () => keptDrafts(), [except], 0);
  const begun = (draft) => when(new Date(draft.openedAt).toISOString());
  const row = (draft) => html`<div key=${draft.key} class="note warn row apart">
    <span>${t(draft.sent ? "unconfirmedDraft" : "unsentDraft", { title: draftTitle(draft), time: begun(draft) })}</span>
    <div class="row">
      <button onClick=${() => open(kept(draft.key) ?? draft)}>${t("continue")}</button>
      <${Discard} draft=${draft} onDiscarded=${() => forget(draft)} />
    </div>
  </div>`;
  return data.filter((draft) => !except.includes(draft.key)).map(row);
}

/** By tab, the forms that this window had open before a reload. */
function openForms() {
  const keys = Object.entries(JSON.parse(sessionStorage.getItem("forms")) ?? {});
  return Object.fromEntries(keys.map(([tab, key]) => [tab, kept(key)]).filter(([, draft]) => draft));
}

function Tabs({ tab, status, fleetTypes }) {
  const rejectedOn = (name) =>
    typesOn(name, fleetTypes).reduce((sum, type) => sum + Number(status?.rejectedByType[type] ?? 0), 0);
  const needed = { other: fleetTypes.length, rejected: status?.rejected, conflicts: status?.conflicts };
  const link = (name) => html`<a href="#${name}" aria-current=${name === tab ? "page" : undefined}>
    ${t(`tab.${name}`)} ${rejectedOn(name) > 0 && html`<${Badge} tone="bad">${rejectedOn(name)}<//>`}</a>`;
  const isShown = (name) => !(name in needed) || Number(needed[name]) > 0 || name === tab;
  return html`<nav>${Object.keys(TABS).filter(isShown).map(link)}</nav>`;
}

function App() {
  const [tab, setTab] = useState(currentTab);
  const [forms, setForms] = useState(openForms);
  const [, setLanguage] = useState(language);
  const { data: status, error } = useLoad(() => call("GET", ["status"]), [], REFRESH_MS);
  useEffect(() => addEventListener("hashchange", () => setTab(currentTab())), []);
  const opened = Object.entries(forms).filter(([, draft]) => draft);
  sessionStorage.setItem("forms", JSON.stringify(Object.fromEntries(opened.map(([on, { key }]) => [on, key]))));
  const open = (draft, on = tab) => {
    setForms((old) => ({ ...old, [on]: draft }));
    scrollTo(0, 0);
    refreshAll();
  };
  const translate = () => {
    chooseLanguage(language === "ru" ? "en" : "ru");
    setLanguage(language);
  };
  const fleetTypes = status?.fleetTypes ?? [];
  const sheet = ([on, draft]) => html`
    <div key=${draft.key} hidden=${on !== tab}><${Form} initial=${draft} onClose=${() => open(null, on)} /></div>`;
  const lists = html`
    <${Drafts} except=${opened.map(([, { key }]) => key)} open=${open} />
    <${tab === "conflicts" ? Conflicts : Lists} key=${tab} tab=${tab} fleetTypes=${fleetTypes} open=${open} />`;
  return html`
    <header class="top">
      <span class="brand"><img src="static/icon.svg" width="24" height="24" alt="" />${status?.name ?? "Towline"}</span>
      <${Tabs} tab=${tab} status=${status} fleetTypes=${fleetTypes} />
      <button onClick=${translate}>${t("otherLanguage")}</button>
    </header>
    <main>
      ${error ? html`<${Problem} error=${error} />` : status && html`<${Status} ...${status} />`}
      ${opened.map(sheet)}
      ${!forms[tab] && (status || error) && lists}
    </main>`;
}

await loadWords(["en", "ru"], async (each) => (await fetch(`static/${each}.json`)).json());
render(html`<${App} />`, document.body);
