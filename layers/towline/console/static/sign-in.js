import { session } from "./api.js";
import { Field, html, Problem, submitted } from "./assets/ui.js";

export const Brand = () => html`
  <div class="brand"><img src="console/assets/icon.svg" alt="" width="24" height="24" />Towline</div>`;

export function SignIn({ error, enter }) {
  const signIn = ({ token = "" }) => {
    if (!/^[!-~]+$/.test(token)) return session.end(new Error("A token has only ASCII letters, digits and signs."));
    session.begin(token);
    enter();
  };
  return html`<main class="sign-in"><form class="card stack" onSubmit=${submitted(signIn)}>
    <${Brand} />
    <${Field} label="Token" name="token" type="password" required autofocus />
    <${Problem} error=${error} />
    <button class="primary">Sign in</button>
    <small>An admin makes one with <code>towline token create</code>. It is kept until you close this tab.</small>
  </form></main>`;
}
