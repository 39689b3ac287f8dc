"""Firstleg's HTTP routes for many fees at once, and for the relays of outbox tables."""

from dataclasses import dataclass

from towline.access.caller import Caller
from towline.audit.model import Reasoned
from towline.cases.backlog import OutboxState
from towline.firstleg.batches import Batches
from towline.firstleg.changes import (
    MAX_BATCH_BYTES,
    ChangeResults,
    FeeChanges,
    OutboxName,
    OutboxReport,
    UncheckedChanges,
)
from towline.firstleg.listing import FeeList, FeeQuery
from towline.firstleg.outbox_tables import OutboxTables
from towline.firstleg.views import FeeRow
from towline.model import Page
from towline.web.routes import Routes, Trace

ROUTES = Routes()


@dataclass(frozen=True)
class ManyFees:
    batches: Batches
    fees: FeeList
    tables: OutboxTables


class Forgetting(OutboxName, Reasoned):
    pass


@ROUTES.add("POST", "/firstleg/v1/fee-changes", "firstleg", max_body_bytes=MAX_BATCH_BYTES, takes=FeeChanges)
def change_fees(service: ManyFees, caller: Caller, trace: Trace, body: UncheckedChanges) -> ChangeResults:
    """Takes up to 200 changes, each with a result of its own. Sending one again is harmless."""
    return ChangeResults(results=service.batches.take(body, caller, trace.id))


@ROUTES.add("GET", "/firstleg/v1/fees", "firstleg")
def fees(service: ManyFees, caller: Caller, params: FeeQuery) -> Page[FeeRow]:
    """Drafts and published fees, in order of tenant, parent and ID."""
    return service.fees.page(params, caller)


@ROUTES.add("POST", "/firstleg/v1/outboxes/report", "firstleg")
def report_outbox(service: ManyFees, caller: Caller, body: OutboxReport) -> OutboxState:
    """A relay says what its table holds. From then on it is missed if it falls silent."""
    return service.tables.report(body, caller)


@ROUTES.add("GET", "/firstleg/v1/outboxes", "firstleg")
def outboxes(service: ManyFees, caller: Caller) -> Page[OutboxState]:
    """The outbox tables whose relays have reported."""
    return Page(items=[each for each in service.tables.listed() if caller.sees(each.tenant_id)])


@ROUTES.add("POST", "/firstleg/v1/outboxes/forget", "firstleg")
def forget_outbox(service: ManyFees, caller: Caller, body: Forgetting) -> OutboxName:
    """For a table that is no longer in use, so that it rings no alarm and holds up no close."""
    service.tables.forget(body.name, body.by(caller.name), caller)
    return OutboxName(name=body.name)
