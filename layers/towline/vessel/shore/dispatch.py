"""Starts a vessel's posts to the ERP in the order of its log. One that fails goes on as a job of its own."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import batched, takewhile
from typing import NamedTuple

from towline import exact_json
from towline.batching import MAX_OVERLAPPING
from towline.jobs.model import DONE, UNFINISHED, Outcome
from towline.jobs.runner import Runner
from towline.store.records import key_of
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.documents.references import named_by
from towline.vessel.protocol.names import document_key
from towline.vessel.protocol.packet import Base
from towline.vessel.protocol.releases import FIRST_RELEASE
from towline.vessel.shore import log_store
from towline.vessel.shore.applying import Applier
from towline.vessel.shore.jobs import ShoreJob, ShoreJobs
from towline.vessel.shore.register import Register, RevisionRecord


class _Step(NamedTuple):
    reached: tuple[int, int]
    """Once this step is done."""
    record: RevisionRecord | None


class Dispatcher:
    def __init__(
        self,
        register: Register,
        jobs: ShoreJobs,
        applier: Applier,
        posting: Runner[ShoreJob],
        overlap: Callable[..., Iterable[bool]],
    ) -> None:
        self._register, self._table, self._jobs = register, register.table, jobs
        self._applier, self._posting, self._overlap = applier, posting, overlap

    def __call__(self, job: ShoreJob, deadline: datetime) -> Outcome:
        """A ship of 0.1.0 may send a document before what it names, so its order is put right here."""
        is_old = log_store.contact_of(self._table, job.vessel_id).release == FIRST_RELEASE
        if is_old:
            last = log_store.head_of(UnitOfWork(self._table), job.vessel_id).last_asked
            if not self._applier.catch_up(job.vessel_id, last, deadline):
                return UNFINISHED
        for steps in batched(self._steps(job, is_old), MAX_OVERLAPPING):
            started = list(takewhile(bool, self._overlap(partial(self._start, deadline), steps)))
            if started:
                self._table.change(partial(_advance, job, steps[len(started) - 1].reached))
            if len(started) < len(steps):
                return UNFINISHED
        return DONE

    def _steps(self, job: ShoreJob, named_first: bool) -> Iterator[_Step]:
        (position, skip), seen = job.reached, set[Base]()
        for entry in log_store.entries_after(self._table, job.vessel_id, position):
            for some in batched(enumerate(entry.arrivals[skip:], skip), MAX_OVERLAPPING):
                records = self._register.revisions(job.vessel_id, (name for _, name in some))
                for index, name in some:
                    named = self._named_by(records[name]) if named_first and records[name].awaits_the_erp else []
                    for record in (*named, records[name]):
                        if record.awaits_the_erp and record.name not in seen:
                            seen.add(record.name)
                            done = index + 1 if record is records[name] else index
                            yield _Step((entry.position - 1, done), record)
            skip = 0
            if entry.arrivals:
                yield _Step((entry.position, 0), None)

    def _named_by(self, record: RevisionRecord) -> list[RevisionRecord]:
        named = named_by(exact_json.loads(self._register.body(record)))
        keys = (document_key(kind, name) for kind, names in named.items() for name in names)
        return [each for _, each in self._register.shown(record.vessel_id, keys)]

    def _start(self, deadline: datetime, step: _Step) -> bool:
        if (record := step.record) is None:
            return True
        if self._table.clock.now() >= deadline:
            return False
        begin = partial(
            self._jobs.begin, vessel_id=record.vessel_id, subject=record.subject, about=record.name.document_key
        )
        if job := self._table.change(begin):
            self._posting.run_now([job], deadline)
        return True


def _advance(job: ShoreJob, reached: tuple[int, int], work: UnitOfWork) -> None:
    if (stored := work.get(ShoreJob, key_of(job))) and stored.reached < reached:
        work.put(stored.but(reached=reached))
