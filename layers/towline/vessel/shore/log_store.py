"""The shore's logs: one for each vessel, and one for the catalogue. An entry commits with what it records."""

from collections.abc import Iterator

from towline.model import Instant, Record
from towline.store.records import Key, joined, stored_as
from towline.store.table import LAST, KeyRange, Table
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.log import Cursor, Entry, LogPage, Progress, Receipt, landmark_positions
from towline.vessel.protocol.names import TAG_BYTES, random_name
from towline.vessel.protocol.packet import Base

CATALOGUE = "catalogue"
MAX_ENTRIES_PER_REPLY = 1000


class LogHead(Record):
    log: str
    position: int = 0
    in_doubt_through: int = 0
    """After a restore, a ship may hold something newer than what was written up to here."""


class LogEntry(Record):
    log: str
    position: int
    at: Instant
    entry: Entry
    arrivals: tuple[Base, ...] = ()
    """The revisions that the ERP's feed announces here. The ship is not sent them."""


class Contact(Record):
    """What a vessel last said about itself."""

    vessel_id: str
    database_id: str = ""
    at: Instant | None = None
    log: Progress = Progress()
    catalogue: Progress = Progress()
    open: int = 0
    has_refused: bool = False
    """Whether the ship ever refused something of the ERP's, so that its receipts are worth reading."""
    restore_case: str | None = None
    restore_noticed_at: int = 0
    """The last position of the log when that case opened: asking for packets up to it is the same restore."""
    all_sent_at: int = 0
    """The ship's position in the log when it last had nothing to send or to ask for."""


def head_key(log: str) -> Key:
    return Key(joined("log", log), "head")


def entry_key(log: str, position: int) -> Key:
    return Key(joined("log", log), joined("entry", position))


def contact_key(vessel_id: str) -> Key:
    return Key(joined("contact", vessel_id))


stored_as(LogHead, "log", lambda head: head_key(head.log))
stored_as(LogEntry, "entry", lambda entry: entry_key(entry.log, entry.position))
stored_as(Contact, "contact", lambda contact: contact_key(contact.vessel_id))


def head_of(work: UnitOfWork, log: str) -> LogHead:
    return work.get(LogHead, head_key(log)) or LogHead(log=log)


def append(
    work: UnitOfWork,
    log: str,
    stored: Blob | None = None,
    erp: Blob | None = None,
    receipt: Receipt | None = None,
    arrivals: tuple[Base, ...] = (),
) -> int:
    """Returns the entry's position. The head's condition leaves no gap, so a reader in order skips nothing."""
    head = head_of(work, log)
    position = work.put(head.but(position=head.position + 1)).position
    entry = Entry(tag=random_name(work.clock, TAG_BYTES), stored=stored, erp=erp, receipt=receipt)
    work.put(LogEntry(log=log, position=position, at=work.clock.now(), entry=entry, arrivals=arrivals))
    return position


def knows(work: UnitOfWork, log: str, cursor: Cursor) -> bool:
    entry = work.get(LogEntry, entry_key(log, cursor.position)) if cursor.position else None
    return (entry.entry.tag if entry else "") == cursor.tag and (entry is not None or not cursor.position)


def landmarks(work: UnitOfWork, log: str, cursor: Cursor) -> LogPage:
    keys = [entry_key(log, position) for position in landmark_positions(cursor, head_of(work, log).position)]
    work.load(keys)
    found = filter(None, (work.get(LogEntry, key) for key in keys))
    return LogPage(after=cursor, landmarks={each.position: each.entry.tag for each in found})


def entries_after(table: Table, log: str, position: int, fetch: int = 100) -> Iterator[LogEntry]:
    return table.partition(
        LogEntry, head_key(log).pk, KeyRange(joined("entry", position + 1), "entry#" + LAST, fetch=fetch)
    )


def page_after(table: Table, log: str, cursor: Cursor, room: int) -> tuple[LogPage | None, int]:
    """As many entries as fit, and one at least if there is any room. Also returns the room that is left."""
    entries: list[Entry] = []
    more = False
    for record in entries_after(table, log, cursor.position):
        size = len(record.entry.model_dump_json(exclude_defaults=True))
        if more := room <= 0 or (bool(entries) and size > room) or len(entries) == MAX_ENTRIES_PER_REPLY:
            break
        entries.append(record.entry)
        room -= size
    return LogPage(after=cursor, entries=tuple(entries), more=more) if entries or more else None, room
