"""Firstleg's HTTP routes. Each exists under inbounds and under containers."""

from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict, Field

from towline.access.caller import Caller
from towline.contract.codes import Code
from towline.contract.envelope import MAX_FEE_VERSION
from towline.contract.snapshot import Snapshot
from towline.firstleg.model import Adjustment, Draft, FeeAddress, Voiding
from towline.firstleg.service import Firstleg
from towline.firstleg.views import FeeHistory, PublicationState, Published, SavedDraft
from towline.model import Id
from towline.web.routes import Access, Routes, Trace

ROUTES = Routes()


def _route[F: Callable[..., Any]](
    method: str, ending: str = "", access: Access = "firstleg", **options: Any
) -> Callable[[F], F]:
    prefix = "/internal" if access == "service" else ""

    def register(handler: F) -> F:
        for source_type, parents in (("INBOUND", "inbounds"), ("CONTAINER", "containers")):
            path = f"{prefix}/firstleg/v1/{parents}/{{parentId}}/fees/{{feeId}}{ending}"
            fixed = {"sourceType": source_type}
            ROUTES.add(method, path, access, fixed=fixed, invalid_code=Code.INVALID_FEE, **options)(handler)
        return handler

    return register


class SnapshotParams(FeeAddress):
    model_config = ConfigDict(extra="ignore")

    fee_version: int | None = Field(default=None, ge=1, le=MAX_FEE_VERSION)


class PublicationParams(FeeAddress):
    tenant_id: Id | None = None


@_route("PUT")
def save_draft(service: Firstleg, caller: Caller, params: FeeAddress, body: Draft) -> SavedDraft:
    """Saves a draft. No event."""
    return service.save_draft(params, body, caller)


@_route("POST", "/approve")
def approve(service: Firstleg, caller: Caller, trace: Trace, params: FeeAddress) -> Published:
    """Approves the draft, which publishes version 1."""
    return service.approve(params, caller, trace.id)


@_route("POST", "/adjust")
def adjust(service: Firstleg, caller: Caller, trace: Trace, params: FeeAddress, body: Adjustment) -> Published:
    """Publishes the next version. Allowed after a void."""
    return service.adjust(params, body, caller, trace.id)


@_route("POST", "/void")
def void(service: Firstleg, caller: Caller, trace: Trace, params: FeeAddress, body: Voiding) -> Published:
    """Voids the current version."""
    return service.void(params, body, caller, trace.id)


@_route("GET")
def fee(service: Firstleg, caller: Caller, params: FeeAddress) -> FeeHistory:
    """The fee's versions, and how far each of its events has got."""
    return service.history(params, caller)


@_route("GET", "/source-snapshot", "service", gives=Snapshot)
def source_snapshot(service: Firstleg, params: SnapshotParams) -> dict[str, Any]:
    """The whole fee, at its current version by default."""
    return service.snapshot(params, params.fee_version)


@_route("GET", "/publication", "service")
def publication(service: Firstleg, params: PublicationParams) -> PublicationState:
    """The fee's status only. With `tenantId`, another tenant's fee looks like no fee."""
    return service.publication(params, params.tenant_id)
