"""The HTTP routes for tokens."""

from typing import Literal

from pydantic import Field

from towline.access.caller import Caller
from towline.access.identity import Endpoints
from towline.access.shared_tokens import ImportedToken, Peer, Rotated, Rotation
from towline.access.tokens import IssuedToken, NewToken, TokenView
from towline.model import Id, Input, Model, Page, Paging
from towline.operations.tokens import TokenAdmin
from towline.settings import Part
from towline.web.routes import Routes

ROUTES = Routes()


class TokenParams(Input):
    token_id: Id


class Me(Caller):
    parts: tuple[Part, ...]


class SignInProvider(Endpoints):
    client_id: str
    scope: str


class IdToken(Input):
    id_token: str = Field(max_length=64 * 1024)


class SignedOut(Model):
    ended: bool
    """False for a token that an administrator made, which goes on."""


class SessionToken(Input):
    token: Id


class PeerParams(Input):
    peer: Peer


class SharedParams(Input):
    name: Literal["service", "admin"]


@ROUTES.add("GET", "/ops/v1/me", "token")
def me(service: TokenAdmin, caller: Caller) -> Me:
    """The name, role and tenant of the token, and the stack's parts."""
    return Me(**caller.model_dump(), parts=service.parts)


@ROUTES.add("GET", "/ops/v1/sign-in", "anyone")
def sign_in_provider(service: TokenAdmin) -> SignInProvider | None:
    """Where the console sends a person to sign in, if the stack has an identity provider."""
    if service.provider is None:
        return None
    settings = service.provider.settings
    return SignInProvider(
        **service.provider.endpoints().model_dump(), client_id=settings.client_id, scope=settings.scope
    )


@ROUTES.add("POST", "/ops/v1/sign-in", "anyone")
def sign_in(service: TokenAdmin, body: IdToken) -> IssuedToken:
    """Takes a fresh ID token of the identity provider, and gives the token of a session."""
    return service.sign_in(body.id_token)


@ROUTES.add("POST", "/ops/v1/sign-out", "token")
def sign_out(service: TokenAdmin, caller: Caller, body: SessionToken) -> SignedOut:
    """Ends the caller's session at once."""
    return SignedOut(ended=service.sign_out(body.token, caller))


@ROUTES.add("POST", "/ops/v1/tokens", "admin", shared=True)
def create_token(service: TokenAdmin, caller: Caller, body: NewToken) -> IssuedToken:
    """Makes a token. It is shown this once."""
    return service.create(body, caller)


@ROUTES.add("GET", "/ops/v1/tokens", "admin", shared=True)
def tokens(service: TokenAdmin, params: Paging) -> Page[TokenView]:
    """The tokens that were made, without their secrets."""
    return service.listed(params)


@ROUTES.add("POST", "/ops/v1/tokens/{tokenId}/revoke", "admin", shared=True)
def revoke_token(service: TokenAdmin, caller: Caller, params: TokenParams) -> TokenView:
    """Ends a token at once."""
    return service.revoke(params.token_id, caller)


@ROUTES.add("POST", "/ops/v1/shared-tokens/{name}/rotate", "admin", shared=True)
def rotate_token(service: TokenAdmin, caller: Caller, params: SharedParams, body: Rotation) -> Rotated:
    """Replaces the service token for calls in, or the first administrator's. The old one lasts for the overlap."""
    return service.rotate(params.name, body, caller)


@ROUTES.add("PUT", "/ops/v1/service-tokens/{peer}", "admin", shared=True)
def import_service_token(service: TokenAdmin, caller: Caller, params: PeerParams, body: ImportedToken) -> PeerParams:
    """Stores the token that another team's service wants from this stack."""
    service.import_for(params.peer, body.token, caller)
    return params
