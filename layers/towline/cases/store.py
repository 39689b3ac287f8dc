"""Opens and closes the cases of one table, always inside the caller's transaction."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from towline.audit.entries import AUTOMATIC, Attribution, audit
from towline.aws.queue import Queue
from towline.cases.model import (
    LETTERS,
    MAX_CAUSE_CHARACTERS,
    Attempt,
    Case,
    CaseStatus,
    Evidence,
    Finding,
    UnsentDeadLetter,
    case_key,
    case_shelf,
    evidence_key,
    with_attempt,
)
from towline.jobs.messages import DeadLetter
from towline.model import digest
from towline.store.records import DamagedItem, Key, subject_of
from towline.store.table import WHOLE, KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

UNREADABLE = "UNREADABLE"
MAX_EVIDENCE_BYTES = 256 * 1024
MAX_LETTERS_PER_SWEEP = 500


class CaseStore:
    def __init__(self, owner: str, table: Table, dead_letters: Queue) -> None:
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
    ) -> bool:
        """Says whether the finding is news. One that a case already records changes nothing, unless it `recurs`:
        then it is new trouble with the same subject, which an earlier dismissal did not cover."""
        known = work.get(Case, case_key(finding.case_id), likely_absent=likely_new)
        if known and known.code == finding.code and known.status in (("OPEN",) if recurs else ("OPEN", "DISMISSED")):
            return False
        now, cause = work.clock.now(), finding.cause[:MAX_CAUSE_CHARACTERS]
        history = attempts or with_attempt(
            known.attempts if known else (), Attempt(at=now, code=finding.code, message=cause)
        )
        work.put(Case(**dict(finding.but(cause=cause)), status="OPEN", opened_at=now, attempts=history))
        self.keep(work, finding.case_id, evidence, replacing=known is not None)
        audit(work, finding.subject, finding.kind, tenant_id=finding.tenant_id, code=finding.code, detail=cause)
        if finding.dead_letter:
            letter = UnsentDeadLetter(case_id=finding.case_id)
            work.get(UnsentDeadLetter, letter.key, likely_absent=known is None)
            letter = work.put(letter)
            work.afterwards(lambda: self._post([letter]))
        return True

    def keep(self, work: UnitOfWork, case_id: str, evidence: Mapping[str, bytes], replacing: bool = True) -> None:
        if replacing:
            work.load(evidence_key(case_id, label) for label in evidence)
        for label, body in evidence.items():
            work.put(Evidence.of(case_id, label, body))

    def close(
        self, work: UnitOfWork, case_id: str, status: CaseStatus, by: Attribution = AUTOMATIC, detail: str = ""
    ) -> None:
        case = work.get(Case, case_key(case_id))
        if case and case.status == "OPEN":
            work.put(case.but(status=status, closed_at=work.clock.now()))
            audit(work, case.subject, status, by, tenant_id=case.tenant_id, code=case.code, detail=detail or None)

    def replayed(self, work: UnitOfWork, case_id: str, by: Attribution, worked: bool, code: str, message: str) -> None:
        """Records a replay. The case is resolved only if it worked."""
        case = work.get(Case, case_key(case_id))
        assert case is not None, "a case is never deleted"
        now, message = work.clock.now(), message[:MAX_CAUSE_CHARACTERS]
        attempt = Attempt(at=now, code=code, message=message, actor=by.actor)
        case = case.but(attempts=with_attempt(case.attempts, attempt))
        work.put(case.but(status="RESOLVED", closed_at=now) if worked and case.status == "OPEN" else case)
        audit(work, case.subject, "REPLAY", by, tenant_id=case.tenant_id, code=code, detail=message)

    def unreadable_message(self, body: str, dead_letter: bool = False) -> str:
        case_id = self.case_id(body)
        cause = "A queue held a message that Towline did not write."
        finding = Finding(case_id=case_id, kind=UNREADABLE, code="BAD-MESSAGE", subject=case_id, cause=cause)
        kept = {"body": body.encode(errors="replace")[:MAX_EVIDENCE_BYTES]}
        self.table.change(lambda work: self.open(work, finding.but(dead_letter=dead_letter), kept))
        return case_id

    def unreadable_item(self, error: DamagedItem) -> None:
        """Hands a damaged item to a person, and takes it out of the way of the rest."""
        key = Key.of(error.item)
        case_id, subject = self.case_id(repr(tuple(key))), subject_of(key.pk) or key.pk
        finding = Finding(case_id=case_id, kind=UNREADABLE, code="BAD-ITEM", subject=subject, cause=str(error))
        kept = {"body": json.dumps(error.item, default=repr).encode()[:MAX_EVIDENCE_BYTES]}

        def set_aside(work: UnitOfWork) -> None:
            self.open(work, finding, kept)
            work.unshelve(error.item)

        self.table.change(set_aside)

    def get(self, case_id: str) -> Case | None:
        return self.table.get(Case, case_key(case_id))

    def listed(self, statuses: Iterable[str] = ("OPEN",), key_range: KeyRange = WHOLE) -> Iterator[Case]:
        return self.table.shelf(Case, [case_shelf(status) for status in statuses], key_range)

    def bodies(self, cases: Sequence[Case]) -> list[bytes]:
        keys = [evidence_key(case.case_id, "body") for case in cases]
        found = self.table.get_many(Evidence, keys)
        return [found[key].body for key in keys]

    def post_owed_letters(self, again: bool) -> None:
        """`again` sends those of all open cases, for a queue that has lost its messages."""
        owed = list(islice(self.table.shelf(UnsentDeadLetter, [LETTERS]), MAX_LETTERS_PER_SWEEP))
        self._post(owed)
        if again:
            self.send_letters({case.case_id for case in self.listed() if case.dead_letter} - {o.case_id for o in owed})

    def send_letters(self, case_ids: Iterable[str]) -> None:
        letters = [DeadLetter(owner=self.owner, case_id=case_id) for case_id in sorted(case_ids)]
        self._dead_letters.send([(letter.model_dump_json(), 0) for letter in letters])

    def _post(self, letters: list[UnsentDeadLetter]) -> None:
        def strike(work: UnitOfWork, some: Sequence[UnsentDeadLetter]) -> list[None]:
            work.load(letter.key for letter in some)
            for letter in some:
                work.delete(letter.key)
            return []

        self.send_letters(letter.case_id for letter in letters)
        self.table.change_each(strike, letters, hints=letters)
