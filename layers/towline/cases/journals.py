"""Fills the journals of an owner's tables at each sweep, and verifies and exports them for operations."""

import gzip
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from pydantic import ValidationError

from towline.audit.chain import Head
from towline.audit.journal import Journal
from towline.audit.model import Attribution, AuditFacts, Bookmark
from towline.audit.store import BOOKMARK, audit
from towline.audit.verification import FanOut, Progress, Tampering, Verifier
from towline.budgets import JOURNAL_REQUEST_SECONDS
from towline.cases.inspection import Difference, Inspection, damage
from towline.cases.model import Finding
from towline.cases.recovery import Recoverer, Recovery, open_restore_cases
from towline.cases.store import CaseStore, as_evidence
from towline.errors import Invalid, Unavailable
from towline.model import Model
from towline.paging import BAD_CURSOR, MAX_PAGE_BYTES
from towline.store.records import DamagedItem, Item
from towline.store.unit_of_work import UnitOfWork

TAMPERED = "AUDIT_TAMPERED"
SEGMENTS_PER_EXPORT = 100


class JournalPage(Model):
    segments: str
    """Lines of JSON, gzipped, in base64. An empty line stands for a segment that is missing."""
    through: int
    """The number of the last of them."""
    head: Head
    """The journal's end, as its table has it."""


class JournalService:
    def __init__(self, cases: CaseStore, journals: Mapping[Journal, Recoverer], fan_out: FanOut) -> None:
        self._cases, self._clock, self._fan_out = cases, cases.table.clock, fan_out
        self._journals = {journal.name: journal for journal in journals}
        self._recoverers = {each.name: recoverer for each, recoverer in journals.items()}
        self._recoveries = {each.name: Recovery(each, cases, recoverer) for each, recoverer in journals.items()}

    def sweep(self, deadline: datetime) -> None:
        for name in self._journals:
            self._catch_up(name, deadline)

    def _catch_up(self, name: str, deadline: datetime) -> bool:
        journal = self._journals[name]
        damaged = CaseStore(self._cases.owner, journal.table).report_damage
        return journal.copy(deadline, damaged, self._recoverers[name].with_facts) or self._recoveries[name].run(
            deadline
        )

    def verify(self, name: str, cursor: str | None, scan: bool, repair: Attribution | None) -> Inspection:
        """Without `scan`, the caller scans the table itself, and passes its items to `among`."""
        try:
            return self._verify(name, cursor, scan, repair)
        except DamagedItem as error:
            CaseStore(self._cases.owner, self._journals[name].table).report_damage(error)
            return Inspection(differences=[damage(error)] if scan else [])

    def _verify(self, name: str, cursor: str | None, scan: bool, repair: Attribution | None) -> Inspection:
        journal, deadline = self._journals[name], self._clock.after(JOURNAL_REQUEST_SECONDS)
        progress, entries, found, differences = _progress(name, cursor), 0, list[Tampering](), []
        if progress.stage == "journal" and progress.head.number == 0:
            if not self._catch_up(name, deadline):
                return Inspection(next_cursor=progress.model_dump_json())
            restores = open_restore_cases(UnitOfWork(self._cases.table), journal.bookmark())
            differences = [
                Difference(subject=case.case_id, kind="RESTORED", detail=f"{case.cause} Its case is open.")
                for case in restores
            ]
        last_stages = ("done",) if scan else ("scan", "done")
        while progress.stage not in last_stages and not found:
            progress, more, found = Verifier(journal, self._fan_out).step(progress)
            entries += more
            if self._clock.now() >= deadline:
                break
        return Inspection(
            checked=entries,
            differences=differences + self._reported(journal, found, repair),
            next_cursor=None if progress.stage in last_stages else progress.model_dump_json(),
            head=progress.head,
        )

    def among(self, items: Iterable[Item], repair: Attribution | None) -> list[Difference]:
        journal = self._journals[self._cases.owner]
        return self._reported(journal, Verifier(journal, self._fan_out).among(items), repair)

    def _reported(self, journal: Journal, found: list[Tampering], repair: Attribution | None) -> list[Difference]:
        """The case outlasts a repair, so that tampering is never mended in silence."""
        if not found:
            return []
        finding = Finding(
            case_id=self._cases.case_id(f"tampering with {journal.name}"),
            kind=TAMPERED,
            code="AUDIT-TAMPERED",
            subject=journal.name,
            cause=f"The audit of the table {journal.name} differs from its journal. {found[0].detail}",
        )
        body = as_evidence([f"{each.subject}: {each.detail}" for each in found])
        self._cases.table.change(lambda work: self._cases.open(work, finding, {"body": body}, recurs=True))
        if repair:
            journal.table.change_each(lambda work, some: _mend(work, some, repair), found)
        return [
            Difference(subject=each.subject, kind=each.kind, detail=each.detail, mended=bool(repair and each.key))
            for each in found
        ]

    def export(self, name: str, after: int) -> JournalPage:
        journal = self._journals[name]
        if after == 0 and not self._catch_up(name, self._clock.after(JOURNAL_REQUEST_SECONDS)):
            raise Unavailable(f"The table {name} is being recovered from a restore. Try again in a minute.")
        head, lines, size = journal.head(journal.bookmark()), [], 0
        for text in self._fan_out(journal.text, range(after + 1, min(after + SEGMENTS_PER_EXPORT, head.number) + 1)):
            lines.append((text or b"") + b"\n")
            if (size := size + len(lines[-1])) > 2 * MAX_PAGE_BYTES:
                break
        segments = b64encode(gzip.compress(b"".join(lines))).decode()
        return JournalPage(segments=segments, through=after + len(lines), head=head)

    def repaired(self, name: str, began: datetime) -> None:
        def note(work: UnitOfWork) -> None:
            bookmark = work.get(Bookmark, BOOKMARK)
            restore = bookmark.restore if bookmark else None
            if bookmark and restore and restore.recovered and not restore.repaired and restore.noticed_at <= began:
                work.put(bookmark.but(restore=restore.but(repaired=True)))

        self._journals[name].table.change(note)


def _progress(name: str, cursor: str | None) -> Progress:
    try:
        return Progress.model_validate_json(cursor) if cursor else Progress(head=Head(journal=name))
    except ValidationError:
        raise Invalid(BAD_CURSOR) from None


def _mend(work: UnitOfWork, found: Sequence[Tampering], by: Attribution) -> list[None]:
    """What the table held instead stays on record, in the facts of a new entry."""
    work.load(each.key for each in found if each.key)
    for each in found:
        if each.key is None:
            continue
        if each.right:
            work.put(each.right)
        else:
            work.delete(each.key)
        audit(
            work,
            each.subject,
            "AUDIT_MENDED",
            by,
            detail=each.detail,
            facts=each.found and AuditFacts.part_of(each.found),
        )
    return []
