"""Takes events in: one read, one snapshot call, and one conditional transaction, for one event or a batch."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from towline import telemetry
from towline.audit.model import AUTOMATIC
from towline.audit.store import audit
from towline.batching import in_halves
from towline.cases.store import CaseStore
from towline.contract.codes import Code
from towline.contract.delivery import Consumed, EventReply
from towline.contract.envelope import Event, EventType, Malformed
from towline.contract.snapshot import Lookup, SnapshotAnswer, Snapshots
from towline.errors import TransientError, Unavailable
from towline.finance import disputes, rules
from towline.finance.arrival import Arrival, log_line
from towline.finance.hindsight import may_have_come_before, period_then
from towline.finance.inbox_record import DisplacedRecord, InboxRecord
from towline.finance.links import links_to_event
from towline.finance.model import FeeHead, FeeState, Tenant, confirmed
from towline.finance.posting import period_keys, post_on, read_period
from towline.finance.refusals import open_case
from towline.finance.reversals import Reversal, reversal_for
from towline.finance.rules import Duplicate, Facts, NeedsSnapshot, Verdict
from towline.finance.store import head_key, inbox_key, reversal_key, tenant_key
from towline.jobs.schedule import Schedule
from towline.settings import Settings
from towline.store.records import DamagedItem, Key
from towline.store.unit_of_work import UnitOfWork
from towline.telemetry import logger

_NO_FACTS = Facts()


class Inbox:
    def __init__(self, cases: CaseStore, snapshots: Snapshots, schedule: Schedule, settings: Settings) -> None:
        self.cases, self._table, self._clock = cases, cases.table, cases.table.clock
        self._snapshots, self._schedule, self._settings = snapshots, schedule, settings

    def receive(self, arrivals: Sequence[Arrival]) -> list[EventReply]:
        now = self._clock.now()
        for arrival in arrivals:
            arrival.at = now
        replies = self._receive(arrivals)
        for arrival, reply in zip(arrivals, replies, strict=True):
            logger.info("received", extra=log_line(arrival, reply))
        return replies

    def _receive(self, arrivals: Sequence[Arrival]) -> list[EventReply]:
        def together(some: Sequence[Arrival]) -> list[EventReply]:
            return self._table.change(lambda work: self._take(work, some))

        return in_halves(together, arrivals, (Exception,), self._failed_alone)

    def _failed_alone(self, arrival: Arrival, error: Exception) -> list[EventReply]:
        """An event that needs a damaged item is stored to wait for it, so that the item's case is the only one."""
        if isinstance(error, DamagedItem) and not arrival.damage:
            self.cases.report_damage(error)
            arrival.damage = str(error)
            return self._receive([arrival])
        failure = telemetry.explained(error, traceId=arrival.trace_id)
        reply = EventReply(http_status=failure.http_status, code=failure.code, message=str(failure))
        self._table.change(lambda work: self._note_replay(work, arrival, reply, worked=False))
        return [reply]

    def _take(self, work: UnitOfWork, arrivals: Sequence[Arrival]) -> list[EventReply]:
        work.load(dict.fromkeys(key for arrival in arrivals for key in _keys(work, arrival.event)))
        self._fetch(work, arrivals)
        return [self._apply(work, arrival) for arrival in arrivals]

    def _decide(self, work: UnitOfWork, arrival: Arrival) -> tuple[Facts, Verdict | Duplicate | NeedsSnapshot]:
        facts, event = _NO_FACTS, arrival.event
        if isinstance(event, Event):
            facts = Facts(
                known=work.get(InboxRecord, inbox_key(event.id)),
                head=None if arrival.damage else work.get(FeeHead, head_key(event.fee.source_type, event.fee.fee_id)),
                period=facts.period if arrival.damage else read_period(work),
                answer=arrival.answer,
                tenant_is_customer=self._settings.source.tenant_is_customer,
                replaying=arrival.replay is not None,
                damage=arrival.damage,
            )
            if facts.period.recovering:
                raise TransientError("Finance is recovering from a restore. Send the event again.")
            if period := period_then(self._table, event, facts, foreign=bool(self._settings.firstleg.url)):
                facts = replace(facts, period=period, in_hindsight=True)
        return facts, rules.decide(event, facts)

    def _fetch(self, work: UnitOfWork, arrivals: Sequence[Arrival]) -> None:
        """Asks Firstleg, in one call, whatever these events need that it has not been asked yet."""
        own, of_heads = list[tuple[Arrival, Lookup]](), list[tuple[Arrival, Lookup]]()
        for arrival in arrivals:
            if isinstance(event := arrival.event, Malformed):
                continue
            facts, outcome = self._decide(work, arrival)
            if arrival.answer is None and isinstance(outcome, NeedsSnapshot):
                event_id = event.id if may_have_come_before(event, facts) else None
                own.append((arrival, Lookup(fee=event.fee, trace_id=arrival.trace_id, event_id=event_id)))
            if facts.head and facts.head.latest not in arrival.of_head and rules.casts_doubt(event, facts, outcome):
                of_heads.append((arrival, Lookup(fee=facts.head.ref, trace_id=arrival.trace_id)))
        answers = self.ask([lookup for _, lookup in own + of_heads])
        for (arrival, _), answer in zip(own, answers, strict=False):
            arrival.answer = answer
        for (arrival, lookup), answer in zip(of_heads, answers[len(own) :], strict=True):
            arrival.of_head[lookup.fee.fee_version] = answer

    def ask(self, lookups: list[Lookup]) -> Sequence[SnapshotAnswer]:
        if not lookups:
            return []
        asked_at = self._clock.now()
        try:
            answers = self._snapshots.fetch(lookups)
        except Unavailable as error:
            answers = [SnapshotAnswer(outcome="UNREACHABLE", detail=str(error))] * len(lookups)
        telemetry.duration("SnapshotLatency", -self._clock.until(asked_at))
        return answers

    def _apply(self, work: UnitOfWork, arrival: Arrival) -> EventReply:
        facts, outcome = self._decide(work, arrival)
        facts, outcome = disputes.heed(self.cases, work, arrival, facts, outcome)
        if isinstance(outcome, NeedsSnapshot):
            message = f"The snapshot could not be read ({outcome.why}). Send the event again."
            reply = EventReply(http_status=Unavailable.http_status, code=Unavailable.code, message=message)
        elif isinstance(outcome, Duplicate):
            first = outcome.first
            data = Consumed(event_id=first.event_id, consumer_status=first.status, source_id=first.source_id)
            reply = EventReply(code=first.code, message=first.message, data=data, replay=Code.DUPLICATE)
        else:
            if arrival.replay and outcome.status == "PENDING_SOURCE":  # a person waits, so the event must not
                outcome = replace(outcome, status="SOURCE_UNAVAILABLE")
            reply = self._carry_out(work, arrival, facts, outcome)
        self._note_replay(
            work, arrival, reply, reply.code == Code.OK or (isinstance(outcome, Verdict) and outcome.ordinary)
        )
        return reply

    def _note_replay(self, work: UnitOfWork, arrival: Arrival, reply: EventReply, worked: bool) -> None:
        if arrival.replay:
            self.cases.replayed(
                work, self.cases.case_id(arrival.body), arrival.replay, worked, reply.code, reply.message
            )

    def _carry_out(self, work: UnitOfWork, arrival: Arrival, facts: Facts, verdict: Verdict) -> EventReply:
        event, known, source_id = arrival.event, facts.known, None
        if isinstance(event, Event):
            own = known is not None and rules.is_copy_of(event, known)
            if arrival.replay and known and known.holds_id and not own and verdict.status != "ACCEPTED":
                verdict = replace(verdict, takes_id=False, confirms=False)  # a held body displaces only by working
            if verdict.confirms:
                source_id = self._move_head(work, event, arrival, facts, verdict)
            elif facts.head and verdict.takes_id and event.envelope.sequence > facts.head.highest_sequence:
                work.put(facts.head.having_seen(event.envelope.sequence))
            if verdict.takes_id or (own and known and known.due):
                self._write_record(work, event, arrival, facts, own, verdict, source_id)
            if not own:
                self._link(work, event, arrival, facts, verdict)
            if action := _audited_as(event, facts, verdict):
                state = _state_after(work, event, facts, verdict) if verdict.confirms else None
                by, tenant_id = arrival.replay or AUTOMATIC, event.envelope.tenant_id
                audit(
                    work,
                    event.id,
                    action,
                    by,
                    tenant_id=tenant_id,
                    code=verdict.code,
                    detail=verdict.message,
                    facts=state,
                )
        if verdict.needs_a_person and not arrival.replay:
            open_case(self.cases, work, arrival, facts, verdict)
        event_id = event.id if isinstance(event, Event) else event.event_id
        data = Consumed(event_id=event_id, consumer_status=verdict.status, source_id=source_id)
        return EventReply(code=verdict.code, message=verdict.message, data=data)

    def _link(self, work: UnitOfWork, event: Event, arrival: Arrival, facts: Facts, verdict: Verdict) -> None:
        links = links_to_event(event, arrival.trace_id, verdict.status == "ACCEPTED", bool(self._settings.firstleg.url))
        for link in links:
            if not (link.kind == "parent" and facts.head):  # an earlier event has made that one
                work.overwrite(link)

    def _move_head(
        self, work: UnitOfWork, event: Event, arrival: Arrival, facts: Facts, verdict: Verdict
    ) -> str | None:
        """Returns the ID of the source that the event created, repeated or voided."""
        head, superseded = confirmed(facts.head, event.fee, event.envelope.tenant_id)
        post = facts.period.posting_date if facts.in_hindsight else partial(post_on, work)
        if verdict.voids:
            head = head.but(voided=True)
        passing = facts.head and facts.head.disputed not in (None, "LOST_HEAD")
        if passing and facts.head and facts.head.is_before(head.latest, head.voided):
            disputes.lift(self.cases, work, facts.head)
            head = head.but(disputed=None)
        if verdict.snapshot and arrival.answer:
            now, posting_date = self._clock.now(), post(verdict.snapshot.business_date)
            head = head.but(
                source=rules.new_source(event, verdict.snapshot, arrival.answer.dto, head.gap, posting_date, now)
            )
            waited = (now - event.envelope.occurred_at).total_seconds()
            work.afterwards(partial(telemetry.duration, "EventToPoolLatency", waited))
            if work.get(Tenant, tenant_key(head.tenant_id)) is None:
                work.put(Tenant(tenant_id=head.tenant_id))
        if reversal := reversal_for(facts.head, head, self._clock.now(), post):
            work.put_if_absent(reversal)
        if superseded:
            work.put_if_absent(superseded)
        head = head.having_seen(max(event.envelope.sequence, facts.head.highest_sequence if facts.head else 0))
        if head is not facts.head:
            work.put(head)
        if facts.head is None and disputes.had_a_head(work, event.fee):
            cause = (
                "Finance accepted an earlier version, and has lost its record of the fee, with the mark of its bill."
            )
            disputes.hold(self.cases, work, head, "LOST_HEAD", cause)
        elif (
            verdict.snapshot
            and facts.head
            and rules.forgot_the_void(facts.head, arrival.of_head.get(facts.head.latest))
        ):
            cause = f"Version {facts.head.latest} was voided, and Firstleg made this one without knowing that any more."
            disputes.hold(self.cases, work, head, "LOST_VOID", cause)
        return head.source_id(head.latest) if head.source and verdict.status == "ACCEPTED" else None

    def _write_record(
        self,
        work: UnitOfWork,
        event: Event,
        arrival: Arrival,
        facts: Facts,
        own: bool,
        verdict: Verdict,
        source_id: str | None,
    ) -> None:
        known = facts.known
        now, earlier = self._clock.now(), known if own else None
        if earlier and earlier.due and verdict.status == "PENDING_SOURCE":
            return  # it waits on, and its schedule is the runner's
        if known and not own:
            work.put(DisplacedRecord(**dict(known.but(due=None, lease_token=self._schedule.new_token()))))
        attempts = earlier.attempts if earlier else 0
        record = InboxRecord(
            event_id=event.id,
            envelope=earlier.envelope if earlier else event.text,
            trace_id=earlier.trace_id if earlier else arrival.trace_id,
            received_at=earlier.received_at if earlier else arrival.at or now,
            decided_at=now,
            status=verdict.status,
            code=verdict.code,
            message=verdict.message,
            source_id=source_id,
            attempts=attempts if arrival.own_retry else attempts + 1,
            came_after=earlier.came_after if earlier else rules.came_after(event, facts.head),
            holds_id=verdict.takes_id,
        )
        if verdict.status == "PENDING_SOURCE":
            due = self._clock.after(self._settings.retry.delay_after(record.attempts))
            self._schedule.add(work, record, min(due, self.retained_until(record)))
        else:
            work.put(record)

    def retained_until(self, record: InboxRecord) -> datetime:
        return record.received_at + timedelta(seconds=self._settings.source.retention)


def _audited_as(event: Event, facts: Facts, verdict: Verdict) -> str | None:
    """An accepted publication costs no entry. What withdraws a version does, so that no restore forgets it."""
    if verdict.voids:
        return "VOID"
    if verdict.ordinary or verdict.status == "STALE":
        return verdict.status
    moves = verdict.confirms and (facts.head is None or facts.head.is_before(event.fee.fee_version))
    return "ADJUSTED" if moves and (event.fee.fee_version > 1 or event.type is EventType.ADJUSTED) else None


def _state_after(work: UnitOfWork, event: Event, facts: Facts, verdict: Verdict) -> FeeState:
    billed = facts.head if facts.head and facts.head.status == "BILLED" else None
    task = work.get(Reversal, reversal_key(billed.source_id(billed.latest))) if billed else None
    days = {billed.latest: task.posting_date} if billed and task else {}
    return FeeState(fee=event.fee, voided=verdict.voids, reversal_days=days)


def _keys(work: UnitOfWork, event: Event | Malformed) -> list[Key]:
    if isinstance(event, Malformed):
        return []
    fee = event.fee
    return [
        inbox_key(event.id),
        head_key(fee.source_type, fee.fee_id),
        *period_keys(work),
        tenant_key(event.envelope.tenant_id),
    ]
