"""Finance's inbox in the background: events that wait for their snapshot, and replays of refused ones."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from towline import telemetry
from towline.cases.model import Case, Finding, Replay
from towline.contract.codes import Code
from towline.contract.delivery import MAX_BATCH_EVENTS, EventReply
from towline.contract.envelope import stored_event
from towline.errors import Damaged
from towline.finance.arrival import Arrival
from towline.finance.inbox import Inbox
from towline.finance.inbox_record import InboxRecord
from towline.finance.store import inbox_key
from towline.jobs.handler import Handler
from towline.jobs.model import DONE, Outcome
from towline.store.records import Key, shards
from towline.store.unit_of_work import UnitOfWork


class WaitingEvents(Handler[InboxRecord]):
    """The inbox commits a final verdict itself, with its effect."""

    model, partitions, batch_size = InboxRecord, shards("PENDING_SOURCE"), MAX_BATCH_EVENTS

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    def key(self, subject: str) -> Key:
        return inbox_key(subject)

    def run(self, jobs: Sequence[InboxRecord], deadline: datetime) -> list[Outcome]:
        arrivals = [Arrival(job.envelope.encode(), job.trace_id, job.attempts, own_retry=True) for job in jobs]
        return list(map(_outcome, arrivals, self._inbox.receive(arrivals), strict=True))

    def expires_at(self, job: InboxRecord) -> datetime:
        return self._inbox.retained_until(job)

    def failed(self, job: InboxRecord, outcome: Outcome) -> InboxRecord:
        status = "PENDING_SOURCE" if job.due else "SOURCE_UNAVAILABLE"
        return job.but(status=status, message=outcome.message, decided_at=job.failures[-1].at)

    def finding(self, work: UnitOfWork, job: InboxRecord, usual: Finding) -> tuple[Finding, dict[str, bytes]]:
        work.afterwards(partial(telemetry.count, "Rejections"))
        tenant_id = stored_event(job.envelope).envelope.tenant_id
        finding = usual.but(kind=job.status, code=Code.SOURCE_MISSING, tenant_id=tenant_id, dead_letter=False)
        return finding, {"body": job.envelope.encode()}

    def case_about(self, job: InboxRecord) -> str:
        return job.envelope


def _outcome(arrival: Arrival, reply: EventReply) -> Outcome:
    if reply.data and reply.data.consumer_status != "PENDING_SOURCE":
        return DONE
    if arrival.damage or reply.code == Damaged.code:
        return Outcome("BLOCKED", Damaged.code, reply.message)
    message = reply.message.removesuffix(" Send the event again.")
    return Outcome("FAILED", reply.code, message, arrival.answer.retry_after_seconds if arrival.answer else 0)


class RefusedEvents:
    batch_size = MAX_BATCH_EVENTS

    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox

    def replays(self, case: Case) -> bool:
        return case.kind in ("REJECTED", "CONFLICT", "SOURCE_UNAVAILABLE")

    def replay(self, cases: Sequence[Case], replay: Replay, deadline: datetime) -> list[Case]:
        store = self._inbox.cases
        self._inbox.receive(
            [Arrival(body, store.table.clock.random_id(), replay=replay) for body in store.bodies(cases)]
        )
        return list(cases)
