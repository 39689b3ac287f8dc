"""The HTTP routes for tokens."""

from typing import Literal

from towline.access.caller import Caller
from towline.access.shared_tokens import ImportedToken, Peer, Rotated, Rotation
from towline.access.tokens import IssuedToken, NewToken, TokenView
from towline.model import Id, Input, Page, Paging
from towline.operations.tokens import TokenAdmin
from towline.web.routes import Routes

ROUTES = Routes()


class TokenParams(Input):
    token_id: Id


class PeerParams(Input):
    peer: Peer


class SharedParams(Input):
    name: Literal["service", "admin"]


@ROUTES.add("GET", "/ops/v1/me", "token")
def me(caller: Caller) -> Caller:
    """The name, role and tenant of the token."""
    return caller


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
