"""Opens and closes the cases of one table, inside the caller's transaction where there is one."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, batched, islice

from towline.audit.model import AUTOMATIC, Attribution
from towline.audit.store import audit
from towline.aws.queue import Queue
from towline.cases.counts import OpenMarker, marker_of, move_marker
from towline.cases.links import Link, Ref
from towline.cases.messages import DeadLetter
from towline.cases.model import (
    MAX_CAUSE_CHARACTERS,
    Attempt,
    Case,
    CaseStatus,
    CaseSummary,
    Evidence,
    Finding,
    Replay,
    UnsentDeadLetter,
    with_attempt,
)
from towline.errors import Damaged
from towline.model import Record, clipped, digest
from towline.store.records import DamagedItem, IndexKey, Key, joined, key_of, model_of, stored_as
from towline.store.table import WHOLE, KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

UNREADABLE = "UNREADABLE"
UNSENT = "letters"
EVIDENCE_LABELS = ("body", "snapshot", "stored body", "stored snapshot")
MAX_EVIDENCE_BYTES = 256 * 1024
MAX_DEAD_LETTERS_PER_SWEEP = 500
MARKERS_PER_STEP = 45


def case_key(case_id: str) -> Key:
    return Key(joined("case", case_id))


def evidence_key(case_id: str, label: str) -> Key:
    return Key(joined("evidence", case_id), label)


def cases_partition(status: str) -> str:
    return joined("cases", status)


stored_as(Case, "case", lambda it: case_key(it.case_id), lambda it: IndexKey(cases_partition(it.status), it.position))
stored_as(Evidence, "evidence", lambda it: evidence_key(it.case_id, it.label))
stored_as(
    UnsentDeadLetter, "letter", lambda it: Key(joined("letter", it.case_id)), lambda it: IndexKey(UNSENT, it.case_id)
)


def _replace(work: UnitOfWork, before: Case | None, after: Case) -> None:
    work.put(after)
    if marker_of(before) != marker_of(after):
        move_marker(work, marker_of(before), marker_of(after))


def _link_to(case: Finding) -> Link:
    return Link(kind="case", id=case.subject, to=Ref(kind="case", id=case.case_id), tenant_id=None)


def as_evidence(lines: Sequence[str], total: int | None = None) -> bytes:
    """A list that does not fit says how much it leaves out."""
    sizes = accumulate(len(line.encode()) + 1 for line in lines)
    kept = [line for line, size in zip(lines, sizes, strict=True) if size <= MAX_EVIDENCE_BYTES]
    more = (total or len(lines)) - len(kept)
    return "\n".join([*kept, f"… and {more:,} more"] if more else kept).encode()


class CaseStore:
    def __init__(self, owner: str, table: Table, dead_letters: Queue | None = None) -> None:
        """`owner` is the subject that owns the table. Without `dead_letters`, no case gets a dead letter."""
        self.owner, self.table, self._dead_letters = owner, table, dead_letters

    def case_id(self, about: bytes | str) -> str:
        """The same trouble always gets the same case."""
        return f"{self.owner}-{digest(about, 20)}"

    def open(
        self,
        work: UnitOfWork,
        finding: Finding,
        evidence: Mapping[str, bytes],
        attempts: tuple[Attempt, ...] = (),
        likely_new: bool = False,
        recurs: bool = False,
        item: Key | None = None,
    ) -> bool:
        """Says whether the finding is news. One that a case already records changes nothing, unless it `recurs`:
        then it is new trouble with the same subject, which an earlier dismissal did not cover."""
        known = work.get(Case, case_key(finding.case_id), likely_absent=likely_new)
        covering = ("OPEN",) if recurs else ("OPEN", "DISMISSED")
        if known and known.code == finding.code and known.status in covering:
            return False
        now, cause = work.clock.now(), clipped(finding.cause, MAX_CAUSE_CHARACTERS)
        if known and known.tenant_id != finding.tenant_id:  # what was once disputed is never shown to a tenant
            finding = finding.but(tenant_id=None)
        history = attempts or with_attempt(
            known.attempts if known else (), Attempt(at=now, code=finding.code, message=cause)
        )
        _replace(
            work,
            known,
            Case(**dict(finding.but(cause=cause)), status="OPEN", opened_at=now, attempts=history, item=item),
        )
        if known is None:
            work.overwrite(_link_to(finding))
        if known or not likely_new:
            work.load(evidence_key(finding.case_id, label) for label in EVIDENCE_LABELS)
        for key in (
            evidence_key(finding.case_id, label) for label in EVIDENCE_LABELS if known and label not in evidence
        ):
            work.delete(key)  # it explained the earlier finding
        for label, body in evidence.items():
            work.put(Evidence.of(finding.case_id, label, body))
        audit(work, finding.subject, finding.kind, tenant_id=finding.tenant_id, code=finding.code, detail=cause)
        if finding.dead_letter:
            unsent = UnsentDeadLetter(case_id=finding.case_id)
            work.get(UnsentDeadLetter, key_of(unsent), likely_absent=known is None)
            unsent = work.put(unsent)
            work.afterwards(lambda: self._send_unsent([unsent]))
        return True

    def close(
        self, work: UnitOfWork, case_id: str, status: CaseStatus, by: Attribution = AUTOMATIC, detail: str | None = None
    ) -> None:
        case = work.get(Case, case_key(case_id))
        if case and case.status == "OPEN":
            _replace(work, case, case.but(status=status, closed_at=work.clock.now(), closed_by=by.actor))
            audit(work, case.subject, status, by, tenant_id=case.tenant_id, code=case.code, detail=detail)

    def reopen(self, work: UnitOfWork, case_id: str, by: Attribution) -> None:
        if (case := work.get(Case, case_key(case_id))) and case.status == "DISMISSED":
            _replace(work, case, case.but(status="OPEN", closed_at=None, closed_by=None))
            audit(work, case.subject, "REOPENED", by, tenant_id=case.tenant_id, code=case.code)
            if case.dead_letter:
                work.overwrite(UnsentDeadLetter(case_id=case_id))

    def restate(self, work: UnitOfWork, finding: Finding) -> None:
        """An open case takes the code and cause of its latest failure."""
        if (case := work.get(Case, case_key(finding.case_id))) and case.status == "OPEN":
            _replace(work, case, case.but(code=finding.code, cause=clipped(finding.cause, MAX_CAUSE_CHARACTERS)))

    def replayed(self, work: UnitOfWork, case_id: str, replay: Replay, worked: bool, code: str, message: str) -> None:
        """Records a replay. The case is resolved only if it worked."""
        case = work.get(Case, case_key(case_id))
        assert case is not None, "a case is never deleted"
        now, message = work.clock.now(), clipped(message, MAX_CAUSE_CHARACTERS)
        attempt = Attempt(at=now, code=code, message=message, actor=replay.actor)
        case = case.but(attempts=with_attempt(case.attempts, attempt), tried_in=replay.bulk_id or case.tried_in)
        _replace(
            work,
            case,
            case.but(status="RESOLVED", closed_at=now, closed_by=replay.actor)
            if worked and case.status == "OPEN"
            else case,
        )
        audit(work, case.subject, "REPLAY", replay, tenant_id=case.tenant_id, code=code, detail=message)

    def take_in(self, records: Sequence[Record]) -> None:
        """What an earlier release stored."""
        self.table.overwrite(_link_to(each) for each in records if isinstance(each, Case))
        self.mend_markers(records)

    def mend_markers(self, records: Sequence[Record]) -> None:
        """Gives each open case among them its marker, and removes each marker among them that has no such case."""
        wanted = [marker for each in records if isinstance(each, Case) and (marker := marker_of(each))]
        stored = self.table.items(map(key_of, wanted))
        markers = [each for each in records if isinstance(each, OpenMarker)]
        markers += (each for each in wanted if key_of(each) not in stored)

        def mend(work: UnitOfWork, some: Sequence[OpenMarker]) -> list[None]:
            work.load(key for each in some for key in (case_key(each.case_id), key_of(each)))
            for seen in some:
                key = case_key(seen.case_id)
                if work.is_damaged(Case, key):
                    continue
                right = marker_of(work.get(Case, key))
                stands = right is not None and key_of(right) == key_of(seen)
                if not (stands and seen.etag):
                    work.guard(key)
                    move_marker(work, None if stands else seen, right)
            return []

        for some in batched(markers, MARKERS_PER_STEP):
            self.table.change_each(mend, some)

    def report_bad_message(self, body: str, dead_letter: bool = False) -> None:
        case_id = self.case_id(body)
        cause = "A queue held a message that Towline did not write."
        finding = Finding(case_id=case_id, kind=UNREADABLE, code="BAD-MESSAGE", subject=case_id, cause=cause)
        kept = {"body": body.encode(errors="replace")[:MAX_EVIDENCE_BYTES]}
        self.table.change(lambda work: self.open(work, finding.but(dead_letter=dead_letter), kept))

    def report_damage(self, error: DamagedItem) -> bool:
        """Hands a damaged item to a person, in one case however often it is met, and takes it out of all lists.
        Says whether this table has the damage: an index or a stream may show an item that has been mended since."""
        key = Key.of(error.item)
        case_id, kept = self.case_id(repr(tuple(key))), json.dumps(error.item, default=repr).encode()
        finding = Finding(case_id=case_id, kind=UNREADABLE, code=error.code, subject=key.subject, cause=str(error))

        def set_aside(work: UnitOfWork) -> bool:
            if not work.is_damaged(error.model, key):
                return False
            if work.is_damaged(Case, case_key(case_id)):
                work.delete(case_key(case_id))  # all that it said is said again
            self.open(work, finding, {"body": kept[:MAX_EVIDENCE_BYTES]}, recurs=True, item=key)
            work.unindex(key)
            return True

        return self.table.change(set_aside)

    def still_damaged(self, case: Case) -> bool:
        """Whether the case is about an item that is there, and cannot be read."""
        if case.item is None:
            return False
        found = self.table.items([key := Key(*case.item)])
        return key in found and UnitOfWork(self.table).is_damaged(model_of(found[key]) or Record, key)

    @contextmanager
    def reporting_damage(self) -> Iterator[None]:
        """Around the answer to a request, so that a damaged item fails a list once, and never in silence."""
        try:
            yield
        except DamagedItem as error:
            if self.report_damage(error):
                raise Damaged(f"{error} It has a case, and lists now leave it out.") from error
            raise

    def get(self, case_id: str) -> Case | None:
        return self.table.get(Case, case_key(case_id))

    def about(self, abouts: Iterable[str]) -> list[CaseSummary]:
        """The cases whose IDs are made from these."""
        keys = (case_key(self.case_id(each)) for each in abouts)
        return list(map(CaseSummary.part_of, self.table.get_readable(Case, keys, self.report_damage)))

    def listed(self, statuses: Iterable[str] = ("OPEN",), key_range: KeyRange = WHOLE) -> Iterator[Case]:
        return self.table.index(Case, list(map(cases_partition, statuses)), key_range)

    def evidence(self, case_id: str) -> Iterator[Evidence]:
        return self.table.partition(Evidence, evidence_key(case_id, "").pk)

    def bodies(self, cases: Sequence[Case]) -> list[bytes]:
        keys = [evidence_key(case.case_id, "body") for case in cases]
        found = self.table.get_many(Evidence, keys)
        return [found[key].body for key in keys]

    def send_owed_dead_letters(self, again: bool) -> None:
        """`again` sends those of all open cases, for a queue that has lost its messages."""
        if self._dead_letters is None:
            return
        owed = self.table.index(UnsentDeadLetter, [UNSENT], damaged=self.report_damage)
        self._send_unsent(unsent := list(islice(owed, MAX_DEAD_LETTERS_PER_SWEEP)))
        if again:
            standing = {case.case_id for case in self.listed() if case.dead_letter}
            self.send_dead_letters(standing - {each.case_id for each in unsent})

    def send_dead_letters(self, case_ids: Iterable[str]) -> None:
        if self._dead_letters:
            letters = [DeadLetter(owner=self.owner, case_id=case_id) for case_id in sorted(case_ids)]
            self._dead_letters.send([(letter.model_dump_json(), 0) for letter in letters])

    def _send_unsent(self, unsent: list[UnsentDeadLetter]) -> None:
        def strike(work: UnitOfWork, some: Sequence[UnsentDeadLetter]) -> list[None]:
            work.load(keys := list(map(key_of, some)))
            for key in keys:
                work.delete(key)
            return []

        self.send_dead_letters(each.case_id for each in unsent)
        self.table.change_each(strike, unsent, hints=unsent)
