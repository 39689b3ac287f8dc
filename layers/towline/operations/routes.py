"""The operator's HTTP routes."""

from pydantic import Field

from towline.access.caller import Caller
from towline.audit.chain import JournalName
from towline.audit.model import Attribution, AuditLine, AuditQuery, MaybeReasoned, Reasoned
from towline.aws.metrics import Series
from towline.cases.journals import JournalPage
from towline.cases.model import CaseFilter, CaseQuery, CaseSummary
from towline.cases.views import CaseDetail, Cause
from towline.model import Id, Input, Model, Page, Paging, Subject
from towline.operations.bulk import BulkRequest, BulkView, RunningBulk
from towline.operations.fee_checks import ForeignOutbox
from towline.operations.findings import DifferenceRow, Findings
from towline.operations.reconciliation import LatestRuns, ReconcileRequest
from towline.operations.service import Deployment, Operations, Status, Verification
from towline.operations.stages import MAX_CURSOR_BYTES
from towline.operations.timeline import Timeline
from towline.web.routes import Content, Routes

ROUTES = Routes()


class Health(Model):
    status: str


class CaseParams(Input):
    case_id: Id


class CauseQuery(CaseFilter, Input):
    pass


class BulkParams(Input):
    bulk_id: Id


class TraceParams(Input):
    id: Subject
    tenant_id: Id | None = None


class EchoParams(Input):
    id: Id


class VerifyQuery(Input):
    cursor: str | None = Field(default=None, max_length=2 * MAX_CURSOR_BYTES)


class JournalQuery(Input):
    journal: JournalName
    after: int = Field(default=0, ge=0, lt=10**10, description="The number of the last segment that you have")


class RunParams(Paging):
    run_id: Id
    accepted: bool = False


class ChartQuery(Input):
    minutes: int = Field(default=60, ge=1, le=14 * 24 * 60)


class Chart(Model):
    series: list[Series]


@ROUTES.add("GET", "/health", "anyone")
def health() -> Health:
    """Says that the API answers. `status` says whether work is stuck."""
    return Health(status="ok")


@ROUTES.add("POST", "/ops/v1/echo/{id}", "operator")
def echo(params: EchoParams, body: bytes) -> Content:
    """Answers with the ID in UTF-8, a line feed and the body, to show `towline smoke` what a gateway changes."""
    return Content(params.id.encode() + b"\n" + body)


@ROUTES.add("GET", "/ops/v1/deployment", "operator")
def deployment(service: Operations) -> Deployment:
    """What is deployed. Unlike the status, it answers while other functions fail."""
    return service.deployment


@ROUTES.add("GET", "/ops/v1/status", "operator", shared=True)
def status(service: Operations) -> Status:
    """What waits, what needs a person, each vessel's last contact, and the alarms."""
    return service.status().but(alarms=service.alarms.read())


@ROUTES.add("GET", "/ops/v1/metrics", "operator", shared=True)
def metrics(service: Operations, params: ChartQuery) -> Chart:
    """Backlog and latency over time."""
    return Chart(series=service.charts.read(params.minutes))


@ROUTES.add("GET", "/ops/v1/causes", "operator")
def causes(service: Operations, caller: Caller, params: CauseQuery) -> Page[Cause]:
    """Open cases, grouped by cause, with the next step for each."""
    return Page(items=service.causes(params, caller))


@ROUTES.add("GET", "/ops/v1/cases", "operator")
def cases(service: Operations, caller: Caller, params: CaseQuery) -> Page[CaseSummary]:
    """Cases, oldest first."""
    return service.cases(params, caller)


@ROUTES.add("GET", "/ops/v1/cases/{caseId}", "operator")
def case(service: Operations, caller: Caller, params: CaseParams) -> CaseDetail:
    """A case with its next step, its attempts, and its bodies with their differences."""
    return service.case(params.case_id, caller)


@ROUTES.add("POST", "/ops/v1/cases/{caseId}/replay", "operator")
def replay(service: Operations, caller: Caller, params: CaseParams, body: Reasoned) -> CaseDetail:
    """Runs a case through the normal path again. It is resolved only if that works."""
    return service.act("replay", params.case_id, body.by(caller.name), caller)


@ROUTES.add("POST", "/ops/v1/cases/{caseId}/dismiss", "operator")
def dismiss(service: Operations, caller: Caller, params: CaseParams, body: Reasoned) -> CaseDetail:
    """Closes a case, and keeps its record."""
    return service.act("dismiss", params.case_id, body.by(caller.name), caller)


@ROUTES.add("POST", "/ops/v1/cases/{caseId}/reopen", "operator")
def reopen(service: Operations, caller: Caller, params: CaseParams, body: Reasoned) -> CaseDetail:
    """Opens a dismissed case again."""
    return service.reopen(params.case_id, body.by(caller.name), caller)


@ROUTES.add("POST", "/ops/v1/bulk", "operator")
def start_bulk(service: Operations, caller: Caller, body: BulkRequest) -> BulkView:
    """Replays or dismisses every open case that matches, on the server, at up to 100 a second."""
    return service.bulk.start(body, caller)


@ROUTES.add("GET", "/ops/v1/bulk", "operator")
def running_bulk(service: Operations, caller: Caller) -> Page[RunningBulk]:
    """The bulk actions that are running. Where there are several, they take turns."""
    return Page(items=service.bulk.running(caller))


@ROUTES.add("GET", "/ops/v1/bulk/{bulkId}", "operator")
def bulk(service: Operations, caller: Caller, params: BulkParams) -> BulkView:
    """How far a bulk action has got."""
    return service.bulk.get(params.bulk_id, caller)


@ROUTES.add("POST", "/ops/v1/bulk/{bulkId}/cancel", "operator")
def cancel_bulk(service: Operations, caller: Caller, params: BulkParams, body: MaybeReasoned) -> BulkView:
    """Stops a bulk action after the cases that are under way. What it has done stays done."""
    return service.bulk.cancel(params.bulk_id, body.by(caller.name), caller)


@ROUTES.add("GET", "/ops/v1/audit", "operator")
def audit(service: Operations, caller: Caller, params: AuditQuery) -> Page[AuditLine]:
    """Who did what, when and why: one subject's in order, or everything, newest first."""
    return service.audit(params, caller)


@ROUTES.add("GET", "/ops/v1/audit/verify", "operator", shared=True)
def verify_audit(service: Operations, params: VerifyQuery) -> Verification:
    """Compares the next page of the audit with its journal. Call it again with `nextCursor` until that is null."""
    return service.verify_audit(params.cursor)


@ROUTES.add("GET", "/ops/v1/audit/journals/{journal}", "operator", shared=True)
def journal(service: Operations, params: JournalQuery) -> JournalPage:
    """The next segments of a table's journal. Go on from `through` until that is the head's number."""
    return service.journal_page(params.journal, params.after)


@ROUTES.add("GET", "/ops/v1/trace/{id}", "operator")
def trace(service: Operations, caller: Caller, params: TraceParams) -> Timeline:
    """The timeline of an event, fee, inbound, container, source, bill, case, packet, document, item or traceId."""
    return service.trace(params.id, caller.within(params.tenant_id))


@ROUTES.add("POST", "/ops/v1/reconcile", "operator", shared=True)
def reconcile(service: Operations, caller: Caller, body: ReconcileRequest) -> Findings:
    """Starts a check of all fees, bills and packets. Call it again with `nextCursor` until that is null."""
    return service.reconciliation.next(body, Attribution(actor=caller.name, reason="Reconciliation"))


@ROUTES.add("GET", "/ops/v1/reconciliations/latest", "operator", shared=True)
def latest_reconciliation(service: Operations) -> LatestRuns:
    """The last reconciliation that ended, and how far a later one has got."""
    return service.reconciliation.latest()


@ROUTES.add("GET", "/ops/v1/reconciliations/{runId}/differences", "operator", shared=True)
def differences(service: Operations, params: RunParams) -> Page[DifferenceRow]:
    """What a reconciliation of the last week left, and then what it mended; or what is `accepted`."""
    return service.reconciliation.rows(params.run_id, params.accepted, params)


@ROUTES.add("POST", "/ops/v1/reconcile/outbox", "operator", shared=True, max_body_bytes=4 * 1024 * 1024)
def reconcile_outbox(service: Operations, caller: Caller, body: ForeignOutbox) -> Findings:
    """Checks Finance against the last event of each of another team's fees."""
    return service.reconciliation.of_foreign_outbox(body, Attribution(actor=caller.name, reason="Reconciliation"))
