// Signing in at the company's identity provider: OpenID Connect's code flow, with PKCE.
import { get, post, session } from "./api.js";
import * as oauth from "./assets/oauth4webapi.js";

const PENDING = "towline.signingIn";
const HAS_BEEN_HERE = "towline.hasSignedIn";
const here = () => location.origin + location.pathname;

export const provider = () => get("ops/v1/sign-in");
export const isBack = () => Boolean(sessionStorage.getItem(PENDING) && /[?&]state=/.test(location.search));

export async function leaveFor({ authorizationEndpoint, clientId, scope }) {
  const [verifier, state] = [oauth.generateRandomCodeVerifier(), oauth.generateRandomState()];
  const nonce = oauth.generateRandomNonce();
  sessionStorage.setItem(PENDING, JSON.stringify({ verifier, state, nonce, place: location.hash }));
  const address = new URL(authorizationEndpoint);
  const asked = { client_id: clientId, redirect_uri: here(), response_type: "code", scope, state, nonce };
  const proof = { code_challenge: await oauth.calculatePKCECodeChallenge(verifier), code_challenge_method: "S256" };
  for (const [name, value] of Object.entries({ ...asked, ...proof })) address.searchParams.set(name, value);
  // Otherwise the provider would let the last person in again, unasked.
  if (sessionStorage.getItem(HAS_BEEN_HERE)) address.searchParams.set("prompt", "login");
  location.assign(address);
}

/** Trades the provider's answer for a session, and goes on to the place that was asked for. */
export async function comeBack() {
  const { verifier, state, nonce, place } = JSON.parse(sessionStorage.getItem(PENDING));
  const answer = new URL(location.href);
  sessionStorage.removeItem(PENDING);
  sessionStorage.setItem(HAS_BEEN_HERE, "yes");
  history.replaceState(null, "", here() + place);
  const { issuer, tokenEndpoint, clientId } = await provider();
  const [server, client] = [{ issuer, token_endpoint: tokenEndpoint }, { client_id: clientId }];
  const code = oauth.validateAuthResponse(server, client, answer, state);
  const options = { [oauth.allowInsecureRequests]: true }; // the stack takes plain http for loopback alone
  const reply = await oauth.authorizationCodeGrantRequest(
    server,
    client,
    oauth.None(),
    code,
    here(),
    verifier,
    options,
  );
  const expected = { expectedNonce: nonce, requireIdToken: true };
  const tokens = await oauth.processAuthorizationCodeResponse(server, client, reply, expected);
  session.begin((await post("ops/v1/sign-in", { idToken: tokens.id_token })).token);
}

export function signOut() {
  post("ops/v1/sign-out", { token: session.token() }).catch(() => null); // it expires in any case
  session.end();
}
