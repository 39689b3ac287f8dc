// The frame: who is signed in, which views they may use, and which one shows.
import { get, session } from "./api.js";
import { Badge, html, render, useEffect, useLayoutEffect, useRef, useState } from "./assets/ui.js";
import { failure, language, loadWords, t } from "./assets/words.js";
import { Balances } from "./balances.js";
import { Bill } from "./bill.js";
import { Bills } from "./bills.js";
import { Case } from "./case.js";
import { Cases } from "./cases.js";
import { Fees, Held } from "./fees.js";
import { lastMonth } from "./filters.js";
import { Fleet } from "./fleet.js";
import { comeBack, isBack, signOut } from "./identity.js";
import { Overview } from "./overview.js";
import { reads } from "./parts.js";
import { Period } from "./period.js";
import { link, usePlace } from "./place.js";
import { Pool } from "./pool.js";
import { Refused } from "./refused.js";
import { Requisitions } from "./requisitions.js";
import { Run, RunPlan } from "./run.js";
import { Brand, LANGUAGES, Language, SignIn } from "./sign-in.js";
import { Suppliers } from "./suppliers.js";
import { Trace } from "./trace.js";
import { Vessel } from "./vessel.js";

const OFFICE = ["fleet", "operator", "erp"];

// `shared` views show what all tenants share, which a tenant's token may not read.
const VIEWS = [
  { name: "overview", List: Overview, roles: ["operator"], shared: true },
  { name: "cases", List: Cases, Detail: Case, roles: ["operator"] },
  { name: "trace", List: Trace, roles: ["operator"] },
  { name: "pool", List: Pool, roles: ["finance"], part: "fees" },
  { name: "run", List: RunPlan, Detail: Run, roles: ["finance"], part: "fees", opensWith: lastMonth() },
  { name: "bills", List: Bills, Detail: Bill, roles: ["finance"], part: "fees" },
  { name: "balances", List: Balances, roles: ["finance"], part: "fees" },
  { name: "fees", List: Fees, roles: ["finance"], part: "fees" },
  { name: "held", List: Held, roles: ["finance"], part: "fees" },
  { name: "refused", List: Refused, roles: ["finance"], part: "fees" },
  { name: "suppliers", List: Suppliers, roles: ["finance"], part: "fees" },
  { name: "period", List: Period, roles: ["finance"], part: "fees", opensWith: lastMonth() },
  { name: "fleet", List: Fleet, Detail: Vessel, roles: OFFICE, part: "vessels", shared: true },
  { name: "requisitions", List: Requisitions, roles: OFFICE, part: "vessels", shared: true },
];

function Console({ me, redraw }) {
  const { view, query } = usePlace();
  const deployed = VIEWS.filter(({ part }) => !part || me.parts.includes(part));
  const views = deployed.filter(({ roles, shared }) => roles.some(reads) && !(shared && me.tenantId));
  const current = views.find(({ name }) => name === view) ?? views[0];
  const title = current && t(`view.${current.name}`);
  const View = query.id && current?.Detail ? current.Detail : current?.List;
  const main = useRef();
  useLayoutEffect(() => {
    scrollTo(0, 0);
    (main.current.querySelector("[autofocus]") ?? main.current).focus({ preventScroll: true });
  }, [View]);
  document.title = [query.print ? query.id : title, "Towline"].filter(Boolean).join(" · ");
  const tab = ({ name, opensWith }) => html`
    <a href=${link(name, opensWith)} aria-current=${name === current.name ? "page" : null}>${t(`view.${name}`)}</a>`;
  return html`
    <header class="top">
      <${Brand} />
      <nav aria-label=${t("views")}>${views.map(tab)}</nav>
      <div class="row">
        <span class="dim">${me.name}</span>
        <${Badge}>${me.role}${me.tenantId && ` · ${me.tenantId}`}<//>
        <${Language} onChosen=${redraw} />
        <button onClick=${signOut}>${t("signOut")}</button>
      </div>
    </header>
    <main ref=${main} tabindex="-1">
      ${View && html`<${View} key=${current.Detail && query.id} query=${query} />`}
      ${!View && html`<p class="note">${t("noView")}</p>`}
    </main>`;
}

function App() {
  const [{ me, error, resuming }, setState] = useState({ resuming: Boolean(session.token()) || isBack() });
  const enter = () =>
    get("ops/v1/me").then(
      (me) => {
        session.me = me;
        setState({ me });
      },
      (error) => setState({ error }),
    );
  useEffect(() => {
    addEventListener("signedout", (event) => setState({ error: event.detail }));
    const notSignedIn = (error) => {
      const said = error.error_description ?? error.error ?? error.reply?.message;
      const cause = said ?? (error.isUnknown ? t("noAnswer") : error.message);
      setState({ error: failure("notSignedIn", { cause }) });
    };
    if (isBack()) comeBack().then(enter, notSignedIn);
    else if (resuming) enter();
  }, []);
  if (resuming) return null;
  const redraw = () => setState((old) => ({ ...old }));
  if (me) return html`<${Console} key=${language} me=${me} redraw=${redraw} />`;
  return html`<${SignIn} error=${error} enter=${enter} redraw=${redraw} />`;
}

await loadWords(Object.keys(LANGUAGES), (each) => JSON.parse(sources[`${each}.json`]));
document.getElementById("loading").remove();
render(html`<${App} />`, document.body);
