"""Compares a table's audit entries with its journal, a page at a time.

The journal is read first, which finds what was changed or removed. Then the entries are read in order of time, in which
they meet few segments, which finds what was added. Last a scan finds an entry that was added out of the index's sight.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from towline.audit.chain import Head, follow, read_segment
from towline.audit.journal import Journal
from towline.audit.model import AuditEntry, AuditFacts, AuditLine
from towline.audit.store import AUDIT, entry_key
from towline.model import Model, iso
from towline.store.records import INDEX_SORT, Item, Key, is_filed_right, joined
from towline.store.table import KeyRange, readable

SEGMENTS_PER_READ = 20
ITEMS_PER_READ = 1000

FanOut = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Tampering(NamedTuple):
    kind: Literal["AUDIT_CHANGED", "AUDIT_REMOVED", "AUDIT_ADDED", "JOURNAL_BROKEN"]
    subject: str
    detail: str
    key: Key | None = None
    right: AuditEntry | None = None
    """What belongs under the key."""
    found: AuditEntry | None = None


class Progress(Model):
    stage: Literal["journal", "index", "scan", "done"] = "journal"
    head: Head
    after: str | None = None


class Verified(NamedTuple):
    progress: Progress
    entries: int
    found: list[Tampering]


def described(line: AuditLine) -> str:
    return f"{line.entry_id} of {iso(line.at)} ({line.action} by {line.actor})"


def _entry(item: Item) -> AuditEntry | None:
    return next(readable(AuditEntry, [item], lambda _: None), None)


class Verifier:
    def __init__(self, journal: Journal, fan_out: FanOut) -> None:
        self._journal, self._table, self._fan_out = journal, journal.table, fan_out

    def step(self, progress: Progress) -> Verified:
        if progress.stage == "journal":
            return self._segments(progress)
        if progress.stage == "index":
            listed = self._table.index_items([AUDIT], KeyRange(after=progress.after, fetch=ITEMS_PER_READ))
            items = list(islice(listed, ITEMS_PER_READ))
            after = items[-1][INDEX_SORT]["S"] if len(items) == ITEMS_PER_READ else None
            return Verified(progress.but(stage="index" if after else "scan", after=after), 0, self._added(items))
        items, after = self._table.scan(progress.after, ITEMS_PER_READ)
        return Verified(progress.but(stage="scan" if after else "done", after=after), 0, self.among(items))

    def among(self, scanned: Iterable[Item]) -> list[Tampering]:
        """The entries of a scan that were added where the index would not show them."""
        entries = (item for item in scanned if Key.of(item).pk.startswith(joined(AUDIT, "")))
        return self._added([item for item in entries if not ((entry := _entry(item)) and is_filed_right(entry, item))])

    def _segments(self, progress: Progress) -> Verified:
        head, last = progress.head, self._journal.head(self._journal.bookmark())
        numbers = range(head.number + 1, min(head.number + SEGMENTS_PER_READ, last.number) + 1)
        entries, faults = list[AuditEntry](), []
        for text in self._fan_out(self._journal.text, numbers):
            if len(entries) >= ITEMS_PER_READ:
                break
            head, segment, fault = follow(head, text)
            entries += (entry.as_stored(head.number) for entry in (segment.entries if segment else ()))
            faults.append(fault)
        if head.number == last.number and head.digest not in ("", last.digest):
            faults.append(f"Segment {head.number} of the journal {head.journal} is not the one that was written.")
        found = [Tampering("JOURNAL_BROKEN", head.journal, fault) for fault in faults if fault]
        stage = "index" if head.number >= last.number else "journal"
        return Verified(progress.but(stage=stage, head=head), len(entries), [*found, *self._compared(entries)])

    def _compared(self, entries: list[AuditEntry]) -> Iterator[Tampering]:
        items = self._table.items(map(entry_key, entries))
        for right in entries:
            key, name = entry_key(right), f"The audit entry {described(right)}"
            if key not in items:
                yield Tampering("AUDIT_REMOVED", right.subject, f"{name} was removed.", key, right)
            elif (found := _entry(items[key])) is None:
                yield Tampering("AUDIT_CHANGED", right.subject, f"{name} was changed, and cannot be read.", key, right)
            elif changed := [
                field for field in AuditFacts.model_fields if getattr(found, field) != getattr(right, field)
            ]:
                detail = f"{name} was changed: {', '.join(changed)}."
                yield Tampering("AUDIT_CHANGED", right.subject, detail, key, right, found)
            elif not is_filed_right(right, items[key]):
                yield Tampering("AUDIT_CHANGED", right.subject, f"{name} was taken out of the list.", key, right, found)

    def _added(self, hints: list[Item]) -> list[Tampering]:
        """An entry that cannot be read names no segment, and is left to the comparison and to the scan's own check."""
        entries = {Key.of(item): entry for item in hints if (entry := _entry(item))}
        suspects = self._unjournaled(entries)
        if not suspects:
            return []
        bookmark, items = self._journal.bookmark(), self._table.items(suspects)
        stored = {key: entry for key, item in items.items() if (entry := _entry(item))}
        added = (
            (key, stored[key])
            for key in self._unjournaled(stored)
            if not (
                is_filed_right(stored[key], items[key]) and (stored[key].waiting or bookmark.will_take_in(stored[key]))
            )
        )
        return [
            Tampering(
                "AUDIT_ADDED", entry.subject, f"The audit entry {described(entry)} was added later.", key, None, entry
            )
            for key, entry in added
        ]

    def _unjournaled(self, entries: dict[Key, AuditEntry]) -> list[Key]:
        def keys_in(number: int) -> list[Key]:
            segment = read_segment(self._journal.text(number) or b"")
            return list(map(entry_key, segment.entries)) if segment else []

        numbers = {entry.segment for entry in entries.values() if entry.segment}
        journaled = {key for keys in self._fan_out(keys_in, numbers) for key in keys}
        return [key for key in entries if key not in journaled]
