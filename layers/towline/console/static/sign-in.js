import { session } from "./api.js";
import { Field, html, Problem, Select, submitted, useLoad } from "./assets/ui.js";
import { chooseLanguage, failure, language, t } from "./assets/words.js";
import { leaveFor, provider } from "./identity.js";

export const LANGUAGES = { en: "English", zh: "中文", ru: "Русский" };
const ICON = document.querySelector("link[rel=icon]").href;

export function Language({ onChosen }) {
  const pick = (chosen) => {
    chooseLanguage(chosen);
    onChosen();
  };
  return html`<div class="language">
    <${Select} label=${t("language")} options=${Object.entries(LANGUAGES)} value=${language} onPick=${pick} />
  </div>`;
}

export const Brand = () => html`
  <div class="brand"><img src=${ICON} alt="" width="24" height="24" />Towline</div>`;

export function SignIn({ error, enter, redraw }) {
  const company = useLoad(provider, [], 0);
  const toCompany = html`
    <button type="button" class="primary" onClick=${() => leaveFor(company.data)}>${t("signInAtCompany")}</button>`;
  const signIn = ({ token = "" }) => {
    if (!/^[!-~]+$/.test(token)) return session.end(failure("notAToken"));
    session.begin(token);
    enter();
  };
  return html`<main class="sign-in"><form class="card stack" onSubmit=${submitted(signIn)}>
    <div class="row apart"><${Brand} /><${Language} onChosen=${redraw} /></div>
    ${company.data && toCompany}
    ${company.error?.reply && html`<${Problem} error=${company.error} />`}
    <${Field} label=${t("token")} name="token" type="password" required autofocus />
    <${Problem} error=${error} />
    <button class=${company.data ? "" : "primary"}>${t("signIn")}</button>
    <small>${t("aboutTokens")}</small>
  </form></main>`;
}
