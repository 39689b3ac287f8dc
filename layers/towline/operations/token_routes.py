"""The HTTP routes for tokens. Every change is audited."""

from typing import Literal

from towline.access.caller import Caller
from towline.access.guard import Guard
from towline.access.shared_tokens import ImportedToken, Peer, Rotated, Rotation
from towline.access.tokens import IssuedToken, NewToken, TokenView
from towline.audit.entries import Attribution, audit
from towline.model import Id, Input, Page, Paging
from towline.operations.service import Operations
from towline.store.unit_of_work import UnitOfWork
from towline.web.routes import Routes

ROUTES = Routes()


class TokenParams(Input):
    token_id: Id


class PeerParams(Input):
    peer: Peer


class SharedParams(Input):
    name: Literal["service", "admin"]


def _record(work: UnitOfWork, caller: Caller, action: str, token: TokenView) -> None:
    audit(work, token.token_id, action, Attribution(actor=caller.name), detail=f"{token.name}, {token.role}")


@ROUTES.add("GET", "/ops/v1/me", "token")
def me(caller: Caller) -> Caller:
    """The name, role and tenant of the token."""
    return caller


@ROUTES.add("POST", "/ops/v1/tokens", "admin", shared=True)
def create_token(service: Operations, guard: Guard, caller: Caller, body: NewToken) -> IssuedToken:
    """Makes a token. It is shown this once."""

    def create(work: UnitOfWork) -> IssuedToken:
        _record(work, caller, "TOKEN_CREATED", token := guard.tokens.issue(work, body, caller))
        return token

    return service.table.change(create)


@ROUTES.add("GET", "/ops/v1/tokens", "admin", shared=True)
def tokens(guard: Guard, params: Paging) -> Page[TokenView]:
    """The tokens that were made, without their secrets."""
    return guard.tokens.listed(params)


@ROUTES.add("POST", "/ops/v1/tokens/{tokenId}/revoke", "admin", shared=True)
def revoke_token(service: Operations, guard: Guard, caller: Caller, params: TokenParams) -> TokenView:
    """Ends a token at once."""

    def revoke(work: UnitOfWork) -> TokenView:
        _record(work, caller, "TOKEN_REVOKED", token := guard.tokens.revoke(work, params.token_id))
        return token

    return service.table.change(revoke)


@ROUTES.add("POST", "/ops/v1/shared-tokens/{name}/rotate", "admin", shared=True)
def rotate_token(service: Operations, guard: Guard, caller: Caller, params: SharedParams, body: Rotation) -> Rotated:
    """Replaces the service token for calls in, or the first administrator's. The old one lasts for the overlap."""
    service.table.change(
        lambda work: audit(work, f"{params.name}-token", "TOKEN_ROTATION", Attribution(actor=caller.name))
    )
    return (guard.service_token if params.name == "service" else guard.admin_token).rotate(body)


@ROUTES.add("PUT", "/ops/v1/service-tokens/{peer}", "admin", shared=True)
def import_service_token(
    service: Operations, guard: Guard, caller: Caller, params: PeerParams, body: ImportedToken
) -> PeerParams:
    """Stores the token that another team's service wants from this stack."""
    service.table.change(
        lambda work: audit(work, f"{params.peer}-token", "TOKEN_IMPORT", Attribution(actor=caller.name))
    )
    (service.erp_token() if params.peer == "erp" else guard.service_token).import_for(params.peer, body.token)
    return params
