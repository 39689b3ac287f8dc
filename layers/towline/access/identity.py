"""Turns an ID token of the company's OpenID Connect provider into the rights of a session."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, get_args
from unicodedata import normalize

from pydantic import AfterValidator, ValidationError
lazy import httpx
lazy import jwt

from towline import telemetry
from towline.access.caller import Role
from towline.access.tokens import NewToken
from towline.budgets import IDENTITY_PROVIDER
from towline.clock import Clock
from towline.errors import Forbidden, Invalid, Unauthenticated, Unavailable, explain
from towline.model import Model, clipped
from towline.settings import SignIn, safe_url
lazy from towline.outbound import call

ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"]
KEYS_KEPT_SECONDS, ASK_AGAIN_SECONDS = 3600, 30
FRESH_SECONDS = 600
"""An ID token opens a session only so soon after it was issued."""
CLOCK_SKEW_SECONDS = 60
EVERY_ONE = "*"

_Url = Annotated[str, AfterValidator(safe_url)]


class Endpoints(Model):
    issuer: str
    authorization_endpoint: _Url
    token_endpoint: _Url
    jwks_uri: _Url


class IdentityProvider:
    def __init__(self, settings: SignIn, client: Callable[[], httpx.Client], clock: Clock) -> None:
        self.settings, self._client, self._clock = settings, client, clock
        self._endpoints: Endpoints | None = None
        self._keys: list[dict[str, Any]] = []
        self._keys_read: datetime | None = None

    def endpoints(self) -> Endpoints:
        if self._endpoints is None:
            try:
                found = Endpoints.model_validate(
                    self._read(f"{self.settings.issuer.rstrip('/')}/.well-known/openid-configuration")
                )
            except ValidationError as error:
                raise Unavailable(f"The identity provider describes itself wrongly: {explain(error)}.") from None
            if found.issuer != self.settings.issuer:
                raise Unavailable(f"The identity provider calls itself {found.issuer}. Put that in sign_in.issuer.")
            self._endpoints = found
        return self._endpoints

    def session_for(self, id_token: str) -> NewToken:
        claims, settings = self._verified(id_token), self.settings
        role = self._role(_texts(claims.get(settings.role_claim)))
        tenants = _limits(claims, settings.tenant_claim, "tenant") if role not in ("fleet", "erp") else None
        if tenants and len(tenants) > 1:
            raise Forbidden(f"The claim {settings.tenant_claim} names several tenants, and takes one, or {EVERY_ONE}.")
        vessels = _limits(claims, settings.vessels_claim, "vessels") if role == "fleet" else None
        wanted = {"name": _name(claims), "role": role, "tenantId": tenants and tenants[0], "vesselIds": vessels}
        try:
            return NewToken.read(wanted).but(expires_at=self._clock.after(settings.session))
        except Invalid as error:
            raise Forbidden(f"The identity provider's claims cannot be used: {error}") from None

    def _role(self, values: list[str]) -> Role:
        mapping: dict[str, Role] = self.settings.roles or {role: role for role in get_args(Role)}
        roles = [role for value, role in mapping.items() if value in values]
        if not roles or (len(roles) > 1 and not self.settings.roles):
            fault = "several roles, and sign_in.roles does not say which counts" if roles else "no role in Towline"
            raise Forbidden(f"The claim {self.settings.role_claim} gives you {fault}. Ask your administrator.")
        return roles[0]

    def _verified(self, id_token: str) -> dict[str, Any]:
        """Times are checked here, by the stack's own clock."""
        times: Any = {"verify_exp": False, "verify_iat": False, "verify_nbf": False, "require": ["exp", "iat", "sub"]}
        try:
            header = jwt.get_unverified_header(id_token)
            if header.get("alg") not in ALGORITHMS:
                raise jwt.InvalidAlgorithmError("it is not signed with a public key")
            key = jwt.PyJWK(self._key(header.get("kid")), header["alg"])
            client_id, now = self.settings.client_id, self._clock.now().timestamp()
            claims = jwt.decode(id_token, key, ALGORITHMS, times, audience=client_id, issuer=self.settings.issuer)
            begins = max(claims["iat"], claims.get("nbf", 0)) - CLOCK_SKEW_SECONDS
            if not begins < now < min(claims["exp"], claims["iat"] + FRESH_SECONDS) + CLOCK_SKEW_SECONDS:
                raise jwt.ExpiredSignatureError("it is too old, or not valid yet")
            if claims.get("azp", client_id) != client_id:
                raise jwt.InvalidAudienceError("it was issued to another application")
        except (jwt.PyJWTError, TypeError, ValueError) as error:
            telemetry.count("AuthFailures")
            raise Unauthenticated(f"The ID token is not accepted ({error}). Sign in again.") from None
        return claims

    def _key(self, key_id: object) -> dict[str, Any]:
        """A key that is not known may be new, but a flood of wrong tokens does not become a flood of calls."""

        def known() -> dict[str, Any] | None:
            return next(
                (key for key in self._keys if key_id in (None, key.get("kid")) and key.get("use") != "enc"), None
            )

        kept_seconds = KEYS_KEPT_SECONDS if known() else ASK_AGAIN_SECONDS
        if self._keys_read is None or -self._clock.until(self._keys_read) > kept_seconds:
            listed = self._read(self.endpoints().jwks_uri).get("keys", [])
            self._keys, self._keys_read = [key for key in listed if isinstance(key, dict)], self._clock.now()
        if (key := known()) is None:
            raise jwt.InvalidKeyError("the identity provider has no such key")
        return key

    def _read(self, url: str) -> dict[str, Any]:
        try:
            answer = call(self._client(), "GET", url, {"Accept": "application/json"}, IDENTITY_PROVIDER)
        except Unavailable as error:
            raise Unavailable(f"The identity provider was not reached at {url}: {error}.") from None
        if answer.status != 200 or (found := answer.json_object()) is None:
            raise Unavailable(f"The identity provider answered HTTP {answer.status} at {url}, and not as one does.")
        return found


def _texts(claim: object) -> list[str]:
    return [
        str(each) for each in (claim if isinstance(claim, list) else [claim]) if type(each) in (str, int) and each != ""
    ]


def _limits(claims: dict[str, Any], name: str | None, what: str) -> list[str] | None:
    """None stands for all. A claim that is missing grants nothing, so that a slip at the provider opens no data."""
    if name is None or (values := _texts(claims.get(name))) == [EVERY_ONE]:
        return None
    if not values:
        raise Forbidden(f"The claim {name} must name your {what}, or be {EVERY_ONE} for all. Ask your administrator.")
    if any(each != each.strip() for each in values):
        raise Forbidden(f"The claim {name} has a space at one end of its value. Ask your administrator.")
    return values


def _name(claims: dict[str, Any]) -> str:
    """Two people may share a name, so the audit also gets what tells them apart."""
    account = str(claims.get("email") or claims.get("preferred_username") or claims["sub"])
    name = f"{clipped(str(claims['name']), 40)} ({account})" if claims.get("name") else account
    return " ".join("".join(filter(str.isprintable, " ".join(normalize("NFC", name).split()))).split())[:256].strip()
