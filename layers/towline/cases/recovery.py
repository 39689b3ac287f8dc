"""Brings a restored table up to its journal: the audit entries come back, the subject learns what it lost, and a
person gets a case. Each step commits with the bookmark, so any number of sweeps may work at it."""

from collections import Counter
from datetime import datetime
from functools import lru_cache

from towline.audit.chain import JournalEntry, follow
from towline.audit.journal import Journal
from towline.audit.model import AuditEntry, Bookmark, Restore
from towline.audit.store import BOOKMARK, entry_key
from towline.cases.model import Case, Finding
from towline.cases.store import CaseStore, as_evidence, case_key
from towline.errors import Damaged
from towline.model import iso
from towline.store.unit_of_work import UnitOfWork

RESTORED = "TABLE_RESTORED"
ACTIONS_PER_STEP = 50  # one more entry may take 40
MAX_EXAMPLES = 50


class Recoverer:
    """What a subject does about a restore of its table. By default, nothing."""

    def with_facts(self, entry: AuditEntry) -> AuditEntry:
        """An entry of 0.1.0 as it goes into the journal, with the facts that such an entry now has."""
        return entry

    def begin(self, work: UnitOfWork) -> None:
        pass

    def replay(self, work: UnitOfWork, entry: JournalEntry) -> None:
        """Learns of a change that the table may have lost."""

    def follow_up(self, restore: Restore, deadline: datetime) -> bool:
        """After the last entry. Says whether it is done; if not, it is called again."""
        return True

    def end(self, work: UnitOfWork, restore: Restore) -> list[str]:
        """Gives a line for each thing that a person must decide."""
        return []


def open_restore_cases(work: UnitOfWork, bookmark: Bookmark) -> list[Case]:
    work.load(keys := list(map(case_key, bookmark.restore_cases)))
    return [case for key in keys if (case := work.get(Case, key)) and case.status == "OPEN"]


class Recovery:
    def __init__(self, journal: Journal, cases: CaseStore, recoverer: Recoverer) -> None:
        self._journal, self._cases, self._recoverer = journal, cases, recoverer
        self._table, self._clock = journal.table, journal.table.clock

    def run(self, deadline: datetime) -> bool:
        """Says whether it is done."""
        self._table.change(self._begin)
        text = lru_cache(1)(self._journal.text)

        def step(work: UnitOfWork) -> bool:
            bookmark = work.get(Bookmark, BOOKMARK)
            following = text(bookmark.number + 1) if bookmark and bookmark.recovering else None
            if bookmark and bookmark.restore and following is not None:
                work.put(self._read_on(work, bookmark, bookmark.restore, following))
            return following is not None

        while self._table.change(step):
            if self._clock.now() >= deadline:
                return False
        restore = self._journal.bookmark().restore
        if restore and not restore.recovered:
            if not self._recoverer.follow_up(restore, deadline):
                return False
            self._end(restore)
        return True

    def _begin(self, work: UnitOfWork) -> None:
        bookmark = work.get(Bookmark, BOOKMARK) or Bookmark()
        if self._journal.is_ahead(bookmark):
            restore = Restore(noticed_at=self._clock.now(), since=bookmark.at, through=bookmark.at)
            work.put(bookmark.but(restore=restore, rewound=False, reserved=None))
            self._recoverer.begin(work)

    def _read_on(self, work: UnitOfWork, bookmark: Bookmark, restore: Restore, text: bytes) -> Bookmark:
        head, segment, fault = follow(self._journal.head(bookmark), text)
        if segment is None:
            raise Damaged(f"{fault} Put back its earlier version in the journal's bucket; the recovery waits for it.")
        entries, lost = segment.entries[restore.entries_read :][:ACTIONS_PER_STEP], []
        work.load(map(entry_key, entries))
        for entry in entries:
            known = None if work.is_damaged(AuditEntry, entry_key(entry)) else work.get(AuditEntry, entry_key(entry))
            lost += [] if known else [entry]
            if not (known and known.waiting):  # such an entry's change was restored with it
                self._recoverer.replay(work, entry)
            if not (known and known.segment):
                work.put(entry.as_stored(head.number))
            restore = restore.but(entries_read=restore.entries_read + 1)
            if work.size >= ACTIONS_PER_STEP or len(entry.copies) > 1:
                break
        restore = restore.but(
            lost=dict(Counter(restore.lost) + Counter(entry.action for entry in lost)),
            examples=(*restore.examples, *map(_line, lost))[:MAX_EXAMPLES],
        )
        if restore.entries_read < len(segment.entries):
            return bookmark.but(restore=restore)
        return bookmark.but(
            number=head.number,
            digest=head.digest,
            at=segment.at,
            taken_in=bookmark.taken_in or not segment.intake,
            restore=restore.but(entries_read=0, through=segment.at),
        )

    def _end(self, restore: Restore) -> None:
        name = self._journal.name
        case_id = self._cases.case_id(f"restore of {name} at {iso(restore.noticed_at)}")

        def open_case(work: UnitOfWork, undecided: list[str]) -> None:
            finding = Finding(
                case_id=case_id,
                kind=RESTORED,
                code=f"RESTORED-{name.upper()}",
                subject=name,
                cause=_cause(name, restore, undecided),
            )
            lists = {
                "lost": as_evidence(undecided),
                "lost audit entries": as_evidence(restore.examples, sum(restore.lost.values())),
            }
            self._cases.open(work, finding, {label: body for label, body in lists.items() if body})

        def end(work: UnitOfWork) -> None:
            bookmark = work.get(Bookmark, BOOKMARK)
            if not (bookmark and bookmark.restore and bookmark.recovering):
                return
            undecided = self._recoverer.end(work, restore)
            if self._cases.table.name == self._table.name:
                open_case(work, undecided)
            else:
                self._cases.table.change(lambda other: open_case(other, undecided))
            still_open = [case.case_id for case in open_restore_cases(UnitOfWork(self._cases.table), bookmark)]
            work.put(bookmark.but(restore=restore.but(recovered=True), restore_cases=(*still_open, case_id)))

        self._table.change(end)


def _line(entry: JournalEntry) -> str:
    return f"{iso(entry.at)} {entry.action} by {entry.actor}: {entry.subject}"


def _cause(name: str, restore: Restore, undecided: list[str]) -> str:
    since = f"a time after {iso(restore.since)}" if restore.since else "an earlier time"
    lost = ", ".join(f"{count} {action}" for action, count in Counter(restore.lost).most_common(10))
    ends = (
        f"The journal's last entry was copied at {iso(restore.through)}"
        if restore.through
        else "Its journal has no entries"
    )
    sentences = [
        f"The table {name} was restored to {since}, which was noticed at {iso(restore.noticed_at)}.",
        f"{ends}; it may lack the last minute before the restore.",
        f"The table had lost {sum(restore.lost.values())} audit entries, which are back: {lost}." if lost else "",
        "Cases are as they were at that time, so dismiss again what was dismissed since."
        if "DISMISSED" in restore.lost
        else "",
        f"{len(undecided)} bills and payments wait for a decision, such as: {' '.join(undecided[:5])}"
        if undecided
        else "",
    ]
    return " ".join(filter(None, sentences))
