"""Copies a table's audit entries into its journal, in a bucket where nothing can be overwritten.

A segment takes three steps, each safe to repeat: the bookmark reserves its entries, the segment is written, and the
entries and the bookmark note that. So a segment that the bookmark has not reserved shows that the table was restored.
"""

import gzip
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice

from towline.audit.chain import Head, JournalEntry, Segment, follow, read_segment
from towline.audit.model import AuditEntry, AuditFacts, Bookmark, Reservation
from towline.audit.store import AUDIT, BOOKMARK, UNJOURNALED, entry_key
from towline.aws.bucket import Bucket
from towline.budgets import WORKER_SECONDS
from towline.model import Record, iso
from towline.store.records import Key, json_of, shards
from towline.store.table import KeyRange, OnDamage, Table, readable
from towline.store.unit_of_work import UnitOfWork, WriteConflict

MAX_SEGMENT_ENTRIES = 500
MAX_SEGMENT_PAGES = 50  # attached records beyond each entry's first, which are a bill's pages of lines
LATEST_ARRIVAL = timedelta(minutes=15)
"""No entry shows so long after its own time, and no function of the release before runs so long into an upgrade."""

WithFacts = Callable[[AuditEntry], AuditEntry]


def _passed_over(_: object) -> None:
    """A damaged entry is left for a verification to name."""


class Journal:
    def __init__(self, name: str, table: Table, bucket: Bucket) -> None:
        self.name, self.table, self._bucket, self._clock = name, table, bucket, table.clock

    def bookmark(self) -> Bookmark:
        return self.table.get(Bookmark, BOOKMARK) or Bookmark()

    def head(self, bookmark: Bookmark) -> Head:
        return Head(journal=self.name, number=bookmark.number, digest=bookmark.digest)

    def _key(self, number: int) -> str:
        return f"{self.name}/{number:010}.json.gz"

    def text(self, number: int) -> bytes | None:
        stored = self._bucket.find(self._key(number))
        try:
            return stored and gzip.decompress(stored)
        except OSError, EOFError, zlib.error:
            return b""

    def is_ahead(self, bookmark: Bookmark) -> bool:
        """Whether the table was restored, and its recovery has not begun."""
        if bookmark.rewound:
            return True
        if bookmark.recovering or (following := self.text(bookmark.number + 1)) is None:
            return False
        reserved, segment = bookmark.reserved, read_segment(following)
        if reserved and segment and iso(segment.at) == iso(reserved.at) and self.text(bookmark.number + 2) is None:
            return False
        fresh = self.bookmark()  # it may only have moved on meanwhile
        return fresh.etag == bookmark.etag or fresh.restore != bookmark.restore or fresh.rewound

    def copy(self, deadline: datetime, damaged: OnDamage = _passed_over, with_facts: WithFacts = lambda it: it) -> bool:
        """Writes segments until nothing waits. False where the table must first be recovered from a restore."""
        bookmark, began = self.bookmark(), iso(self._clock.now())
        if bookmark.recovering or self.is_ahead(bookmark):
            return False
        with suppress(WriteConflict):  # another sweep is at it
            while (bookmark := self._reserve(bookmark, damaged, with_facts)).reserved:
                bookmark = self._write(bookmark, bookmark.reserved)
                complete = bookmark.complete_at and iso(bookmark.complete_at) >= began
                if bookmark.reserved or complete or self._clock.now() >= deadline:
                    break
        return True

    def rewind(self, source: Table) -> None:
        """Before the table is made equal to `source`, while nothing else runs."""
        self.copy(self._clock.after(10 * WORKER_SECONDS))

        def rewind(work: UnitOfWork) -> None:
            work.load([BOOKMARK])
            work.put((source.get(Bookmark, BOOKMARK) or Bookmark()).but(rewound=True))

        self.table.change(rewind)

    def _save(self, bookmark: Bookmark) -> Bookmark:
        work = UnitOfWork(self.table, [bookmark])
        saved = work.put(bookmark)
        work.commit()
        return saved

    def _entries(self, keys: Iterable[Key], damaged: OnDamage = _passed_over) -> list[AuditEntry]:
        return self.table.get_readable(AuditEntry, keys, damaged)

    def _reserve(self, bookmark: Bookmark, damaged: OnDamage, with_facts: WithFacts) -> Bookmark:
        if not (bookmark.reserved or bookmark.taken_in):
            bookmark = self._reserve_older(bookmark, with_facts)
        if bookmark.reserved:
            return bookmark
        now = self._clock.now()
        listed = self.table.index_items(shards(UNJOURNALED), KeyRange(fetch=MAX_SEGMENT_ENTRIES))
        keys = list(map(Key.of, islice(listed, MAX_SEGMENT_ENTRIES)))
        waiting = [entry for entry in self._entries(keys, damaged) if entry.waiting]
        late = [each for each in waiting if bookmark.complete_at and each.at < bookmark.complete_at - LATEST_ARRIVAL]
        self.table.overwrite(entry.but(waiting=False) for entry in late)  # a verification names these
        if not (chosen := _fitting(entry for entry in waiting if entry not in late)):
            return bookmark
        complete = len(keys) < MAX_SEGMENT_ENTRIES and len(chosen) + len(late) == len(waiting)
        reserved = Reservation(at=now, keys=tuple(map(entry_key, chosen)), intake=False)
        return self._save(bookmark.but(reserved=reserved, complete_at=now if complete else bookmark.complete_at))

    def _reserve_older(self, bookmark: Bookmark, with_facts: WithFacts) -> Bookmark:
        """Takes in what the release before wrote, and keeps looking for as long as that may still run."""
        now = self._clock.now()
        began = bookmark.intake_began or now
        listed = self.table.index_items([AUDIT], KeyRange(after=bookmark.intake_after, fetch=MAX_SEGMENT_ENTRIES))
        hints = (each for each in readable(AuditEntry, listed, _passed_over) if each.segment is None)
        keys = list(map(entry_key, islice(hints, MAX_SEGMENT_ENTRIES)))
        chosen = _fitting(with_facts(each) for each in self._entries(keys) if each.segment is None)
        self.table.overwrite(each for each in chosen if each.facts)
        older, settled = tuple(map(entry_key, chosen)), iso(began - timedelta(seconds=WORKER_SECONDS))
        after = min(chosen[-1].position, settled) if chosen else settled
        moved = bookmark.but(
            intake_began=began,
            intake_after=after,
            taken_in=not keys and (bookmark.number == 0 or now > began + LATEST_ARRIVAL),
            reserved=Reservation(at=now, keys=older, intake=True) if older else None,
        )
        return bookmark if moved == bookmark else self._save(moved)

    def _write(self, bookmark: Bookmark, reserved: Reservation) -> Bookmark:
        number = bookmark.number + 1
        entries = self._entries(Key(*key) for key in reserved.keys)
        copies = self._copies(Key(*key) for entry in entries for key in entry.attached)
        segment = Segment(
            format=1,
            journal=self.name,
            number=number,
            previous=bookmark.digest,
            at=reserved.at,
            intake=reserved.intake,
            entries=[
                JournalEntry(
                    **dict(AuditFacts.part_of(each)),
                    copies=tuple(filter(None, (copies.get(Key(*key)) for key in each.attached))),
                )
                for each in entries
            ],
        )
        self._bucket.put_new(self._key(number), gzip.compress(segment.model_dump_json(exclude_defaults=True).encode()))
        head, stored, _ = follow(self.head(bookmark), self.text(number))  # an earlier try's, if there was one
        if stored is None or iso(stored.at) != iso(reserved.at):
            return bookmark  # the journal is ahead
        self.table.overwrite(entry.as_stored(number) for entry in stored.entries)
        return self._save(bookmark.but(number=number, digest=head.digest, at=reserved.at, reserved=None))

    def _copies(self, keys: Iterable[Key]) -> dict[Key, str]:
        """As they are stored, since `towline restore` copies too, and knows no subject's models."""
        copies = {}
        for key, item in self.table.items(keys).items():
            if any(readable(Record, [item], _passed_over)):
                text = json_of(item)
                copies[key] = text if isinstance(text, str) else text.decode()
        return copies


def _fitting(entries: Iterable[AuditEntry]) -> list[AuditEntry]:
    chosen, pages = [], 0
    for entry in entries:
        chosen.append(entry)
        if (pages := pages + len(entry.attached[1:])) >= MAX_SEGMENT_PAGES:
            break
    return chosen
