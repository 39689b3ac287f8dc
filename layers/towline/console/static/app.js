// The frame: who is signed in, which views they may use, and which one shows.
import { get, session } from "./api.js";
import { Badge, html, render, useEffect, useLayoutEffect, useRef, useState } from "./assets/ui.js";
import { Bill } from "./bill.js";
import { Bills } from "./bills.js";
import { Case } from "./case.js";
import { Cases } from "./cases.js";
import { Fleet } from "./fleet.js";
import { Overview } from "./overview.js";
import { holds } from "./parts.js";
import { link, usePlace } from "./place.js";
import { Pool } from "./pool.js";
import { Brand, SignIn } from "./sign-in.js";
import { Trace } from "./trace.js";

// `shared` views show what all tenants share, which a tenant's token may not read.
const VIEWS = [
  { name: "overview", title: "Overview", List: Overview, roles: ["operator"], shared: true },
  { name: "cases", title: "Cases", List: Cases, Detail: Case, roles: ["operator"] },
  { name: "trace", title: "Trace", List: Trace, roles: ["operator"] },
  { name: "pool", title: "Pool", List: Pool, roles: ["finance"] },
  { name: "bills", title: "Bills", List: Bills, Detail: Bill, roles: ["finance"] },
  { name: "fleet", title: "Fleet", List: Fleet, roles: ["operator", "erp"], shared: true },
];

function Console({ me }) {
  const { view, query } = usePlace();
  const reads = (role) => holds(me, role) || me.role === "auditor";
  const views = VIEWS.filter(({ roles, shared }) => roles.some(reads) && !(shared && me.tenantId));
  const current = views.find(({ name }) => name === view) ?? views[0];
  const View = query.id && current?.Detail ? current.Detail : current?.List;
  const main = useRef();
  useLayoutEffect(() => {
    document.title = current ? `${current.title} · Towline` : "Towline";
    scrollTo(0, 0);
    (main.current.querySelector("[autofocus]") ?? main.current).focus({ preventScroll: true });
  }, [View]);
  const tab = ({ name, title }) => html`
    <a href=${link(name)} aria-current=${name === current.name ? "page" : null}>${title}</a>`;
  return html`
    <header class="top">
      <${Brand} />
      <nav aria-label="Views">${views.map(tab)}</nav>
      <div class="row">
        <span class="dim">${me.name}</span>
        <${Badge}>${me.role}${me.tenantId && ` · tenant ${me.tenantId}`}<//>
        <button onClick=${() => session.end()}>Sign out</button>
      </div>
    </header>
    <main ref=${main} tabindex="-1">
      ${View && html`<${View} key=${current.Detail && query.id} me=${me} query=${query} />`}
      ${!View && html`<p class="note">The console has no view for this token.</p>`}
    </main>`;
}

function App() {
  const [{ me, error, resuming }, setState] = useState({ resuming: Boolean(session.token()) });
  const enter = () =>
    get("ops/v1/me").then(
      (me) => setState({ me }),
      (error) => setState({ error }),
    );
  useEffect(() => {
    addEventListener("signedout", (event) => setState({ error: event.detail }));
    if (resuming) enter();
  }, []);
  if (resuming) return null;
  return me ? html`<${Console} me=${me} />` : html`<${SignIn} error=${error} enter=${enter} />`;
}

document.getElementById("loading").remove();
render(html`<${App} />`, document.body);
