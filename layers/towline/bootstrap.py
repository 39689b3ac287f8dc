"""The one wiring: each function's handler, built on a platform. Lambda is one platform, and the tests are another.

The subjects are imported lazily, so a cold start pays only for those that its builder names.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, Self

lazy import httpx

from towline import __version__, budgets
from towline.access.guard import Guard
from towline.access.shared_tokens import SharedToken
from towline.access.tokens import Tokens
from towline.aws import rpc
from towline.aws.clients import LazyClient
from towline.aws.queue import Queue
from towline.aws.secret import Secret
from towline.batching import overlapping
from towline.cases.store import CaseStore
from towline.clock import Clock
from towline.contract.snapshot import Snapshots
from towline.jobs.schedule import Schedule
from towline.parts import DEAD_LETTER_QUEUES, owners_in
from towline.settings import PARTS, Settings
from towline.store.table import Table
from towline.telemetry import LambdaHandler
lazy from towline.access.identity import IdentityProvider
lazy from towline.audit.journal import Journal
lazy from towline.aws.alarms import Alarms
lazy from towline.aws.bucket import Bucket
lazy from towline.aws.metrics import Charts
lazy from towline.billing import trace as billing_trace
lazy from towline.billing.export_routes import ROUTES as EXPORT_ROUTES
lazy from towline.billing.lost_routes import ROUTES as LOST_ROUTES
lazy from towline.billing.payment_routes import ROUTES as PAYMENT_ROUTES
lazy from towline.billing.reconciliation import BillChecks
lazy from towline.billing.recovery import FinanceRecoverer
lazy from towline.billing.routes import ROUTES as BILLING_ROUTES
lazy from towline.billing.run_worker import RunningBills
lazy from towline.billing.service import Billing
lazy from towline.billing.store import BILLING, RUNNING
lazy from towline.billing.worker import HalfBuiltBills
lazy from towline.cases.inspection import Check, TableInspector
lazy from towline.cases.journals import JournalService
lazy from towline.cases.recovery import Recoverer
lazy from towline.cases.service import CaseService
lazy from towline.cases.trace import Steps, TraceService
lazy from towline.console.routes import ROUTES as CONSOLE_ROUTES
lazy from towline.contract.delivery import BATCH_PATH, EVENT_PATH
lazy from towline.finance import links
lazy from towline.finance.foreign_snapshots import ForeignSnapshots
lazy from towline.finance.inbox import Inbox
lazy from towline.finance.inbox_routes import ROUTES as INBOX_ROUTES
lazy from towline.finance.reconciliation import ReceivedFees
lazy from towline.finance.routes import ROUTES as FINANCE_ROUTES
lazy from towline.finance.worker import RefusedEvents, WaitingEvents
lazy from towline.firstleg import trace as firstleg_trace
lazy from towline.firstleg.batch_routes import ROUTES as BATCH_ROUTES
lazy from towline.firstleg.batch_routes import ManyFees
lazy from towline.firstleg.batches import Batches
lazy from towline.firstleg.finance_client import FinanceClient
lazy from towline.firstleg.listing import FeeList
lazy from towline.firstleg.outbox import WAITING as OUTBOX_WAITING
lazy from towline.firstleg.outbox_tables import OutboxTables
lazy from towline.firstleg.reconciliation import PublishedFees
lazy from towline.firstleg.recovery import FirstlegRecoverer
lazy from towline.firstleg.relay import Relay, from_stream
lazy from towline.firstleg.routes import ROUTES as FIRSTLEG_ROUTES
lazy from towline.firstleg.service import Firstleg
lazy from towline.firstleg.snapshots import OwnSnapshots
lazy from towline.jobs.runner import Runner
lazy from towline.jobs.worker import Worker
lazy from towline.operations.bulk import BulkActions, BulkHandler
lazy from towline.operations.fee_checks import FeeChecks
lazy from towline.operations.owners import (
    Cases,
    ClaimInspector,
    FinanceFees,
    FirstlegFees,
    Inspector,
    Journals,
    Tracer,
)
lazy from towline.operations.reconciliation import Reconciliation
lazy from towline.operations.routes import ROUTES as OPERATIONS_ROUTES
lazy from towline.operations.run_worker import Reconciling
lazy from towline.operations.service import Deployment, Operations
lazy from towline.operations.sweeper import Sweeper
lazy from towline.operations.token_routes import ROUTES as TOKEN_ROUTES
lazy from towline.operations.tokens import AccessRecoverer, TokenAdmin
lazy from towline.outbound import direct_client
lazy from towline.store.upgrade import TakeIn, upgrade
lazy from towline.vessel.shore import trace as shore_trace
lazy from towline.vessel.shore.applying import Applier
lazy from towline.vessel.shore.dispatch import Dispatcher
lazy from towline.vessel.shore.erp_client import ErpClient
lazy from towline.vessel.shore.fleet import Fleet
lazy from towline.vessel.shore.fleet_recovery import FleetRecoverer
lazy from towline.vessel.shore.jobs import APPLY, DISPATCH, POST, STOCK, Kind, ShoreHandler, ShoreJob, ShoreJobs
lazy from towline.vessel.shore.jobs import WAITING as SHORE_WAITING
lazy from towline.vessel.shore.office_routes import ROUTES as OFFICE_ROUTES
lazy from towline.vessel.shore.reconciliation import StoredPackets
lazy from towline.vessel.shore.routes import ROUTES as ERP_ROUTES
lazy from towline.vessel.shore.routes import SHIP_ROUTES
lazy from towline.vessel.shore.service import Shore
lazy from towline.vessel.shore.verdict_recovery import VerdictRecoverer
lazy from towline.web.gateway import Gateway

_OVERLAPPING = partial(overlapping, head_start_seconds=budgets.ERP_HEAD_START_SECONDS)


type HttpClients = Callable[[str], httpx.Client]
"""By peer. A dataclass would evaluate the type itself, and so import httpx into every function."""


def _http_client(peer: str) -> httpx.Client:
    return direct_client()


def _side_by_side[T](question: Callable[[Any], T], subjects: Iterable[Any]) -> list[T]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(question, subjects))


@dataclass(frozen=True)
class Platform:
    """The resources that the template names in a function's environment, and the means to reach them."""

    environment: Mapping[str, str]
    settings: Settings
    clock: Clock = field(default_factory=Clock)
    aws: Callable[[str, float], Any] = LazyClient
    """Gives a service's client, which waits so many seconds for an answer."""
    http: HttpClients = _http_client
    fan_out: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = _side_by_side
    overlap: Callable[..., Iterable[Any]] = _OVERLAPPING

    @classmethod
    def on_lambda(cls, settings_file: Path) -> Self:
        return cls(
            os.environ, Settings.model_validate_json(os.environ.get("TOWLINE_SETTINGS") or settings_file.read_bytes())
        )

    def client(self, service: str) -> Any:
        return self.aws(service, budgets.AWS.read_seconds)

    def table(self, name: str) -> Table:
        return Table(self.client("dynamodb"), self.environment[f"{name.upper()}_TABLE"], self.clock)

    def queue(self, name: str) -> Queue:
        return Queue(self.client("sqs"), self.environment[f"{name.upper()}_QUEUE"], self.clock)

    def schedule(self, name: str) -> Schedule:
        return Schedule(name, self.clock, self.queue(name))

    def cases(self, owner: str, dead_letters: str) -> CaseStore:
        return CaseStore(owner, self.table(owner), self.queue(f"{dead_letters}_dead_letter"))

    def bucket(self, name: str) -> Bucket:
        return Bucket(self.aws("s3", budgets.S3_SECONDS), self.environment[f"{name.upper()}_BUCKET"], self.clock)

    def journal(self, name: str) -> Journal:
        return Journal(name, self.table(name), self.bucket("journal"))

    def journals(self, cases: CaseStore, **recoverers: Recoverer) -> JournalService:
        return JournalService(cases, {self.journal(name): each for name, each in recoverers.items()}, self.fan_out)

    def function[T](self, interface: Callable[..., T], name: str, wait_seconds: float = budgets.RPC_WAIT_SECONDS) -> T:
        function = self.environment[f"{name.upper()}_FUNCTION"]
        return rpc.proxy(interface, self.aws("lambda", wait_seconds), function, self.clock)

    def shared_token(self, name: str) -> SharedToken:
        secret = Secret(self.client("secretsmanager"), self.environment[f"{name.upper()}_SECRET"], self.clock)
        return SharedToken(secret, self.clock)

    @cached_property
    def guard(self) -> Guard:
        return Guard(Tokens(self.table("access")), self.shared_token("service"), self.shared_token("admin"))


def firstleg(platform: Platform) -> LambdaHandler:
    cases, rollout = CaseStore("firstleg", platform.table("firstleg")), platform.settings.rollout
    listed = FeeList(cases.table, _upgrading(cases, partial(firstleg_trace.add_links, cases.table)))
    many = ManyFees(Batches(cases, rollout), listed, OutboxTables(cases.table))
    services = [(FIRSTLEG_ROUTES, Firstleg(cases.table, rollout)), (BATCH_ROUTES, many)]
    return Gateway(services, platform.guard, platform.clock, cases)


def relay(platform: Platform) -> LambdaHandler:
    settings, cases = platform.settings, platform.cases("firstleg", "fees")
    foreign = settings.finance.url
    token = partial(platform.shared_token("service").for_calls_to, "finance" if foreign else None)
    url = foreign or platform.environment["API_URL"]
    client = FinanceClient(platform.http("finance"), url, token, takes_batches=not foreign, clock=platform.clock)
    runner = Runner(Relay(client, settings.rollout), platform.schedule("firstleg"), cases, settings.retry)
    tables, fees = OutboxTables(cases.table), PublishedFees(cases, runner, settings.rollout)
    service = CaseService(cases, [runner, Batches(cases, settings.rollout)], OUTBOX_WAITING, outboxes=tables.listed)
    journals = platform.journals(cases, firstleg=FirstlegRecoverer())
    served = _served(platform, service, journals, partial(firstleg_trace.steps, cases.table), [fees.check])
    served[FirstlegFees] = fees
    routines = [journals.sweep, _upgrading(cases, partial(firstleg_trace.add_links, cases.table))]
    worker = Worker(service, [runner], served, {"finance": platform.queue("finance")}, routines)

    def handler(event: dict[str, Any], context: Any) -> Any:
        if any("dynamodb" in record for record in event.get("Records", ())):
            return from_stream(runner, cases, event)
        return worker(event, context)

    return handler


def snapshot(platform: Platform) -> LambdaHandler:
    source: Snapshots
    if platform.settings.firstleg.url is None:
        source = OwnSnapshots(platform.table("firstleg"))
    else:
        token = partial(platform.shared_token("service").for_calls_to, "firstleg")
        source = ForeignSnapshots(platform.http("firstleg"), platform.settings.firstleg, token, platform.clock)
    return lambda event, context: rpc.serve({Snapshots: source}, event)


def _snapshots(platform: Platform) -> Snapshots:
    return platform.function(Snapshots, "snapshot", budgets.SNAPSHOT_WAIT_SECONDS)


def _inbox(platform: Platform) -> Inbox:
    return Inbox(
        platform.cases("finance", "fees"), _snapshots(platform), platform.schedule("finance"), platform.settings
    )


def _billing(platform: Platform) -> Billing:
    cases, runs = platform.cases("finance", "fees"), Schedule("bill-run", platform.clock, platform.queue("finance"))
    return Billing(cases, _snapshots(platform), platform.journal("finance"), runs, platform.settings)


def finance(platform: Platform) -> LambdaHandler:
    inbox = _inbox(platform)
    for_events = Gateway([(INBOX_ROUTES, inbox)], platform.guard, platform.clock, inbox.cases)

    @cache
    def for_clerks() -> Gateway:
        billing = _billing(platform)
        return Gateway(
            [
                (FINANCE_ROUTES, billing.queries),
                (BILLING_ROUTES, billing),
                (PAYMENT_ROUTES, billing),
                (EXPORT_ROUTES, billing),
                (LOST_ROUTES, billing.lost),
            ],
            platform.guard,
            platform.clock,
            inbox.cases,
            billing.gate.must_be_recovered,
        )

    def handler(event: dict[str, Any], context: Any) -> Any:
        gateway = for_events if event["path"].endswith((EVENT_PATH, BATCH_PATH)) else for_clerks()
        return gateway(event, context)

    return handler


def finance_worker(platform: Platform) -> LambdaHandler:
    inbox, billing, retry = _inbox(platform), _billing(platform), platform.settings.retry
    cases, fees = inbox.cases, ReceivedFees(inbox)
    events = Runner(WaitingEvents(inbox), platform.schedule("finance"), cases, retry)
    bills = Runner(HalfBuiltBills(billing.bills), Schedule("billing", platform.clock), cases, retry)
    issuing = RunningBills(cases.table, billing.pool, billing.bills, billing.gate)
    runs = Runner(issuing, billing.runs.schedule, cases, retry)
    service = CaseService(cases, [RefusedEvents(inbox), bills, runs], ("PENDING_SOURCE", BILLING, RUNNING))
    bill_checks = BillChecks(cases.table, billing.bills)
    journals = platform.journals(cases, finance=FinanceRecoverer(billing.pool, cases))
    served = _served(
        platform, service, journals, partial(billing_trace.steps, billing.queries), [fees.check, bill_checks.check]
    )
    served |= {FinanceFees: fees, ClaimInspector: bill_checks}
    event_links = partial(links.add_links, cases, bool(platform.settings.firstleg.url))
    routines = [journals.sweep, _upgrading(cases, event_links, partial(billing_trace.add_links, cases.table))]
    return Worker(service, [bills, events, runs], served, {"firstleg": platform.queue("firstleg")}, routines)


def _shore(platform: Platform) -> Shore:
    return Shore(
        platform.cases("vessel", "vessel"),
        Fleet(platform.table("fleet"), platform.environment["API_URL"], platform.settings.vessel),
        platform.bucket("vessel"),
        ShoreJobs(platform.schedule("vessel"), platform.schedule("erp")),
    )


def shore(platform: Platform) -> LambdaHandler:
    service = _shore(platform)
    return Gateway([(SHIP_ROUTES, service)], None, platform.clock, service.cases)


def erp(platform: Platform) -> LambdaHandler:
    service = _shore(platform)
    return Gateway(
        [(ERP_ROUTES, service), (OFFICE_ROUTES, service.office)], platform.guard, platform.clock, service.cases
    )


def shore_worker(platform: Platform) -> LambdaHandler:
    ashore, settings = _shore(platform), platform.settings
    cases, schedules = ashore.cases, ashore.jobs.schedules
    applier = Applier(ashore.blobs, ashore.register, ashore.listings, ashore.types, ashore.jobs, settings.erp)
    credential = partial(platform.shared_token("erp").for_calls_to, "erp", fresh=True)
    client = ErpClient(ashore.register, ashore.verdicts, cases, platform.http("erp"), settings.erp.url, credential)

    def runner(kind: Kind, perform: Callable[..., Any], each: Callable[..., Iterable[Any]] = map) -> Runner[ShoreJob]:
        return Runner(ShoreHandler(kind, perform, cases), schedules[kind], cases, settings.retry, each)

    applying, posting = runner(APPLY, applier), runner(POST, client, platform.overlap)
    dispatcher = Dispatcher(ashore.register, ashore.jobs, applier, posting, platform.overlap)
    indexing = runner(STOCK, ashore.stock.bring_up_to_date)
    runners = [applying, indexing, posting, runner(DISPATCH, dispatcher, platform.overlap)]
    service = CaseService(cases, runners, SHORE_WAITING, ashore.queries.fleet, [ashore.fleet.table])
    journals = platform.journals(cases, vessel=VerdictRecoverer(ashore.verdicts), fleet=FleetRecoverer())
    served = _served(
        platform, service, journals, partial(shore_trace.steps, ashore), [StoredPackets(ashore, applying).check]
    )
    return Worker(
        service, runners, served, routines=[journals.sweep, ashore.listings.sweep, ashore.catalogue.layers.merge]
    )


def _upgrading(cases: CaseStore, *steps: TakeIn) -> Callable[[datetime], bool]:
    return partial(upgrade, cases.table, [cases.take_in, *steps])


def _served(
    platform: Platform, service: CaseService, journals: JournalService, steps: Steps, checks: list[Check]
) -> dict[type, object]:
    """What a table's owner answers to operations."""
    cases: Cases = service
    tracer: Tracer = TraceService(service, steps, platform.fan_out)
    inspector: Inspector = TableInspector(service.store, journals.among, *checks)
    kept: Journals = journals
    return {Cases: cases, Tracer: tracer, Inspector: inspector, Journals: kept}


def _deployment(platform: Platform) -> Deployment:
    settings = platform.settings
    urls = {"firstleg": settings.firstleg.url, "finance": settings.finance.url, "erp": settings.erp.url}
    others = [name for name, url in urls.items() if url]
    version = platform.environment.get("TOWLINE_VERSION", __version__)
    return Deployment.model_validate({"version": version, "parts": settings.parts, "otherTeams": others})


def _operations(platform: Platform) -> tuple[Operations, CaseService, list[Runner[Any]], JournalService]:
    table, clock, stack = platform.table("access"), platform.clock, platform.environment["TOWLINE_STACK"]
    cases, settings = CaseStore("operations", table), platform.settings
    names, fees, claims = owners_in(settings.parts), None, None
    inspectors = {name: platform.function(Inspector, name) for name in names}
    if "fees" in settings.parts:
        sides = platform.function(FirstlegFees, "firstleg"), platform.function(FinanceFees, "finance")
        fees, claims = FeeChecks(*sides, settings, clock), platform.function(ClaimInspector, "finance")
    own_journal = platform.journals(cases, access=AccessRecoverer())
    journals: dict[str, Journals] = {name: platform.function(Journals, name) for name in names}
    journals["access"] = own_journal
    if "vessel" in journals:
        journals["fleet"] = journals["vessel"]
    reconciling = Reconciling(table, inspectors, claims, journals, fees, platform.fan_out)
    runs = Runner(reconciling, Schedule("reconciliation", clock), cases, settings.retry)
    own = CaseService(cases, [runs])
    owners: dict[str, Cases] = {name: platform.function(Cases, name) for name in names} | {"operations": own}
    bulk = Runner(BulkHandler(table, owners), Schedule("bulk", clock), cases, settings.retry)
    service = Operations(
        deployment=_deployment(platform),
        owners=owners,
        tracers={name: platform.function(Tracer, name) for name in names}
        | {"operations": TraceService(own, lambda ref, caller: iter(()))},
        bulk=BulkActions(table, owners, bulk),
        reconciliation=Reconciliation(table, inspectors, fees, runs),
        journals=journals,
        dead_letters={
            name: platform.queue(f"{name}_dead_letter") for name in map(DEAD_LETTER_QUEUES.__getitem__, settings.parts)
        },
        alarms=Alarms(platform.client("cloudwatch"), stack, clock),
        charts=Charts(platform.client("cloudwatch"), stack, clock),
        clock=clock,
        fan_out=platform.fan_out,
    )
    return service, own, [runs, bulk], own_journal


def operations(platform: Platform) -> LambdaHandler:
    service, own, _, _ = _operations(platform)
    parts, sign_in = platform.settings.parts, platform.settings.sign_in
    provider = IdentityProvider(sign_in, partial(platform.http, "identity"), platform.clock) if sign_in else None
    erp_token = platform.shared_token("erp") if "vessels" in parts else None
    tokens = TokenAdmin(own.store.table, platform.guard, erp_token, provider, parts)
    services = [(OPERATIONS_ROUTES, service), (TOKEN_ROUTES, tokens), (CONSOLE_ROUTES, provider)]
    return Gateway(services, platform.guard, platform.clock, own.store, absent_parts={*PARTS} - {*parts})


def operations_worker(platform: Platform) -> LambdaHandler:
    service, own, runners, journal = _operations(platform)
    sweeper = Sweeper(service, own.store.table)
    routines = [
        journal.sweep,
        _upgrading(own.store),
        sweeper.publish_gauges,
        sweeper.tidy_dead_letters,
        service.reconciliation.daily,
    ]
    return Worker(own, runners, routines=routines)
