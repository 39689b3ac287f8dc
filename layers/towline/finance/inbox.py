"""Takes events in: one read, one snapshot call, and one conditional transaction, for one event or a batch."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from towline import telemetry
from towline.audit.entries import AUTOMATIC, audit
from towline.aws.queue import Queue
from towline.cases.store import CaseStore
from towline.contract.codes import Code
from towline.contract.delivery import Consumed, EventReply
from towline.contract.envelope import Event, Malformed
from towline.contract.snapshot import Lookup, SnapshotAnswer, Snapshots
from towline.errors import Unavailable
from towline.finance import rules
from towline.finance.arrival import Arrival, log_line
from towline.finance.inbox_record import DisplacedRecord, InboxRecord, inbox_key
from towline.finance.model import PERIOD, FeeHead, Period, Tenant, confirmed, head_key, tenant_key
from towline.finance.refusals import open_case
from towline.finance.reversals import reversal_for
from towline.finance.rules import Duplicate, Facts, NeedsSnapshot, Verdict
from towline.jobs.messages import TICKET_BYTES, RetryMessage
from towline.settings import Settings
from towline.store.records import Key
from towline.store.unit_of_work import UnitOfWork

_NO_FACTS = Facts()


class Inbox:
    def __init__(self, cases: CaseStore, snapshots: Snapshots, queue: Queue, settings: Settings) -> None:
        self.cases, self._table, self._clock = cases, cases.table, cases.table.clock
        self._snapshots, self._queue, self._settings = snapshots, queue, settings

    def receive(self, arrivals: Sequence[Arrival]) -> list[EventReply]:
        now = self._clock.now()
        for arrival in arrivals:
            arrival.at = now
        replies = self._table.change_each(self._take, arrivals)
        telemetry.log_lines("received", map(log_line, arrivals, replies))
        return replies

    def _take(self, work: UnitOfWork, arrivals: Sequence[Arrival]) -> list[EventReply]:
        work.load(dict.fromkeys(key for arrival in arrivals for key in _keys(arrival.event)))
        unasked = (each for each in arrivals if each.answer is None)
        self._fetch([each for each in unasked if isinstance(self._decide(work, each)[1], NeedsSnapshot)])
        return [self._apply(work, arrival) for arrival in arrivals]

    def _decide(self, work: UnitOfWork, arrival: Arrival) -> tuple[Facts, Verdict | Duplicate | NeedsSnapshot]:
        facts, event = _NO_FACTS, arrival.event
        if isinstance(event, Event):
            facts = Facts(
                known=work.get(InboxRecord, inbox_key(event.id)),
                head=work.get(FeeHead, head_key(event.fee.source_type, event.fee.fee_id)),
                period=work.get(Period, PERIOD) or facts.period,
                answer=arrival.answer,
                tenant_is_customer=self._settings.source.tenant_is_customer,
                replaying=arrival.replay is not None,
            )
        return facts, rules.decide(event, facts)

    def _fetch(self, arrivals: list[Arrival]) -> None:
        lookups = [Lookup(fee=one.event.fee, trace_id=one.trace_id) for one in arrivals if isinstance(one.event, Event)]
        if not lookups:
            return
        asked_at = self._clock.now()
        try:
            answers = self._snapshots.fetch(lookups)
        except Unavailable as error:
            answers = [SnapshotAnswer(outcome="UNREACHABLE", detail=str(error))] * len(lookups)
        telemetry.duration("SnapshotLatency", -self._clock.until(asked_at))
        for arrival, answer in zip(arrivals, answers, strict=True):
            arrival.answer = answer

    def _apply(self, work: UnitOfWork, arrival: Arrival) -> EventReply:
        facts, outcome = self._decide(work, arrival)
        if isinstance(outcome, NeedsSnapshot) and arrival.own_retry:
            outcome = Verdict(9, "PENDING_SOURCE", Code.SOURCE_MISSING, f"Firstleg was not reached: {outcome.why}")
        if isinstance(outcome, NeedsSnapshot):
            message = f"The snapshot could not be read ({outcome.why}). Send the event again."
            reply = EventReply(http_status=Unavailable.http_status, code=Unavailable.code, message=message)
        elif isinstance(outcome, Duplicate):
            first = outcome.first
            data = Consumed(event_id=first.event_id, consumer_status=first.status, source_id=first.source_id)
            reply = EventReply(code=first.code, message=first.message, data=data, replay=Code.DUPLICATE)
        else:
            outcome = self._unless_expired(outcome, facts, arrival)
            reply = self._carry_out(work, arrival, facts, outcome)
        if arrival.replay:
            worked = reply.code == Code.OK or (isinstance(outcome, Verdict) and outcome.ordinary)
            self.cases.replayed(
                work, self.cases.case_id(arrival.body), arrival.replay, worked, reply.code, reply.message
            )
        return reply

    def _unless_expired(self, verdict: Verdict, facts: Facts, arrival: Arrival) -> Verdict:
        """A replay has a person waiting, so it never leaves an event to wait."""
        known = facts.known
        expired = known and known.due and self._clock.now() >= self._retained_until(known.received_at)
        if verdict.status == "PENDING_SOURCE" and (expired or arrival.replay):
            return replace(verdict, status="SOURCE_UNAVAILABLE")
        return verdict

    def _carry_out(self, work: UnitOfWork, arrival: Arrival, facts: Facts, verdict: Verdict) -> EventReply:
        event, known, source_id = arrival.event, facts.known, None
        if isinstance(event, Event):
            own = known is not None and rules.is_copy_of(event, known)
            if arrival.replay and known and known.holds_id and not own and verdict.status != "ACCEPTED":
                verdict = replace(verdict, takes_id=False, confirms=False)  # a held body displaces only by working
            if verdict.confirms:
                source_id = self._move_head(work, event, arrival, facts, verdict)
            if verdict.takes_id or (own and known and known.due):
                self._write_record(work, event, arrival, known, own, verdict, source_id)
            if verdict.voids or verdict.ordinary or verdict.status == "STALE":
                action = "VOID" if verdict.voids else verdict.status
                by, tenant_id = arrival.replay or AUTOMATIC, event.envelope.tenant_id
                audit(work, event.id, action, by, tenant_id=tenant_id, code=verdict.code, detail=verdict.message)
        if verdict.needs_a_person and not arrival.replay:
            open_case(self.cases, work, arrival, facts, verdict)
        event_id = event.id if isinstance(event, Event) else event.event_id
        data = Consumed(event_id=event_id, consumer_status=verdict.status, source_id=source_id)
        return EventReply(code=verdict.code, message=verdict.message, data=data)

    def _move_head(
        self, work: UnitOfWork, event: Event, arrival: Arrival, facts: Facts, verdict: Verdict
    ) -> str | None:
        """Returns the ID of the source that the event created, repeated or voided."""
        head, superseded = confirmed(facts.head, event.fee, event.envelope.tenant_id)
        if verdict.voids:
            head = head.but(voided=True)
        if verdict.snapshot and arrival.answer:
            now = self._clock.now()
            head = head.but(
                source=rules.new_source(event, verdict.snapshot, arrival.answer.dto, head.gap, facts.period, now)
            )
            waited = (now - event.envelope.occurred_at).total_seconds()
            work.afterwards(partial(telemetry.duration, "EventToPoolLatency", waited))
            if work.get(Tenant, tenant_key(head.tenant_id)) is None:
                work.put(Tenant(tenant_id=head.tenant_id))
        if reversal := reversal_for(facts.head, head, self._clock.now()):
            work.put(reversal)
        if superseded:
            work.put(superseded)
        if head is not facts.head:
            work.put(head)
        return head.source_id(head.latest) if head.source and verdict.status == "ACCEPTED" else None

    def _write_record(
        self,
        work: UnitOfWork,
        event: Event,
        arrival: Arrival,
        known: InboxRecord | None,
        own: bool,
        verdict: Verdict,
        source_id: str | None,
    ) -> None:
        now, earlier = self._clock.now(), known if own else None
        if known and not own:
            work.put(DisplacedRecord(**dict(known.but(due=None, ticket=self._clock.random_id(TICKET_BYTES)))))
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
            attempts=earlier.attempts + 1 if earlier else 1,
            holds_id=verdict.takes_id,
        )
        if verdict.status == "PENDING_SOURCE":
            wait = timedelta(seconds=self._settings.retry.delay_after(record.attempts))
            due = min(now + wait, self._retained_until(record.received_at))
            record = record.but(due=due, ticket=arrival.ticket or self._clock.random_id(TICKET_BYTES))
            if not arrival.ticket:
                message = (self.nudge_for(record).model_dump_json(), self._clock.until(due))
                work.afterwards(partial(self._queue.send, [message]))
        work.put(record)

    def _retained_until(self, received_at: datetime) -> datetime:
        return received_at + timedelta(seconds=self._settings.source.retention)

    def nudge_for(self, record: InboxRecord) -> RetryMessage:
        return RetryMessage(owner=self.cases.owner, subject=record.event_id, ticket=record.ticket)


def _keys(event: Event | Malformed) -> list[Key]:
    if isinstance(event, Malformed):
        return []
    fee = event.fee
    return [inbox_key(event.id), head_key(fee.source_type, fee.fee_id), PERIOD, tenant_key(event.envelope.tenant_id)]
