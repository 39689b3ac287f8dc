"""The operator's HTTP routes."""

from towline.access.caller import Caller
from towline.access.shared_tokens import ImportedToken, Peer
from towline.access.tokens import IssuedToken, NewToken
from towline.casework.cases import CaseQuery, CaseSummary
from towline.model import Input, Model, Page
from towline.operations.service import Operations, Status
from towline.web.routes import Routes

ROUTES = Routes()


class Health(Model):
    status: str


class PeerParams(Input):
    peer: Peer


@ROUTES.add("GET", "/health", "anyone")
def health() -> Health:
    """Says that the API answers. `status` says whether work is stuck."""
    return Health(status="ok")


@ROUTES.add("GET", "/ops/v1/status", "operator", shared=True)
def status(service: Operations) -> Status:
    """What waits, what needs a person, and the alarms."""
    return service.status()


@ROUTES.add("GET", "/ops/v1/cases", "operator")
def cases(service: Operations, caller: Caller, params: CaseQuery) -> Page[CaseSummary]:
    """Cases, oldest first."""
    return service.cases(params, caller)


@ROUTES.add("POST", "/ops/v1/tokens", "admin", shared=True)
def create_token(service: Operations, caller: Caller, body: NewToken) -> IssuedToken:
    """Makes a token. It is shown this once."""
    return service.guard.tokens.issue(body, caller)


@ROUTES.add("PUT", "/ops/v1/service-tokens/{peer}", "admin", shared=True)
def import_service_token(service: Operations, params: PeerParams, body: ImportedToken) -> PeerParams:
    """Stores the token that another team's Finance or Firstleg wants from this stack."""
    service.guard.service_token.import_for(params.peer, body.token)
    return params
