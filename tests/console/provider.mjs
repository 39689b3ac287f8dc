// A real OpenID Connect provider on loopback. A login name is the JSON of that person's claims.
import Provider from "oidc-provider";

const [port, redirect] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "towline", token_endpoint_auth_method: "none", redirect_uris: [redirect] }],
  clientBasedCORS: () => true,
  claims: { openid: ["sub"], profile: ["name", "groups", "towline_tenant"], email: ["email"] },
  conformIdTokenClaims: false,
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, ...JSON.parse(id) }) }),
});
provider.listen(Number(port), "127.0.0.1", () => console.log("listening"));
