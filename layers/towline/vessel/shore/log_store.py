"""The shore's logs: one for each vessel, one for the catalogue, and a few for the ERP's feed.

An entry commits with what it records.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from towline.model import Instant, Record
from towline.store.records import Key, joined, shard_of, shards, stored_as
from towline.store.table import LAST, KeyRange, Table
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.log import Cursor, Entry, LogPage, Progress, Receipt, landmark_positions
from towline.vessel.protocol.names import TAG_BYTES, random_name
from towline.vessel.protocol.packet import FIRST_VERSION, Base
from towline.vessel.protocol.releases import FIRST_RELEASE, version_read_by

CATALOGUE = "catalogue"
FEED = "feed"
FEED_LOGS = shards(FEED)
CHUNK_HEADER_BYTES = 60
SMALL_PACKET_BYTES = 2000
"""Such a packet of the ERP's travels with its entry, since asking for it would cost as much again."""
USUAL_ENTRY_BYTES = 300


class LogHead(Record):
    log: str
    position: int = 0
    in_doubt_through: int = 0
    """After a restore, a ship may hold something newer than what was written up to here."""
    fed_after: int | None = None
    """The feed's logs point at the entries after this one. Absent while all entries are from 0.1.0, which had none."""
    later_packets: int = 0
    """How many of the ERP's packets 0.1.0 cannot read."""
    last_asked: str | None = None
    """The ship's packet that was last given a job."""


class LogEntry(Record):
    log: str
    position: int
    at: Instant
    entry: Entry
    arrivals: tuple[Base, ...] = ()
    """The revisions that the ERP's feed announces here. The ship is not sent them."""
    version: int = FIRST_VERSION
    """The entry is withheld from a ship that does not read this contract version."""
    points_at: tuple[str, int] | None = None
    """In a log of the feed: the vessel, and the position of its entry."""

    def as_read_in(self, version: int) -> Entry:
        return self.entry if self.version <= version else Entry(tag=self.entry.tag)


class Contact(Record):
    """What a vessel last said about itself."""

    vessel_id: str
    database_id: str = ""
    at: Instant | None = None
    log: Progress = Progress()
    catalogue: Progress = Progress()
    open: int = 0
    release: str = FIRST_RELEASE
    has_refused: bool = False
    """Whether the ship ever refused something of the ERP's, so that its receipts are worth reading."""
    restore_case: str | None = None
    restore_noticed_at: int = 0
    """The last position of the log when that case opened: asking for packets up to it is the same restore."""
    all_sent_at: int = 0
    """The ship's position in the log when it last had nothing to send or to ask for."""

    def lacks(self, version: int) -> bool:
        """The ship is known not to read that contract version."""
        return self.at is not None and version > version_read_by(self.release)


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
    version: int = FIRST_VERSION,
    points_at: tuple[str, int] | None = None,
) -> int:
    """Returns the entry's position. The head's condition leaves no gap, so a reader in order skips nothing."""
    head = head_of(work, log)
    position, fed_after = head.position + 1, head.position if head.fed_after is None else head.fed_after
    later_packets = head.later_packets + (1 if erp and version > FIRST_VERSION else 0)
    work.put(head.but(position=position, fed_after=fed_after, later_packets=later_packets))
    entry = Entry(tag=random_name(work.clock, TAG_BYTES), stored=stored, erp=erp, receipt=receipt)
    now = work.clock.now()
    work.put(
        LogEntry(
            log=log, position=position, at=now, entry=entry, arrivals=arrivals, version=version, points_at=points_at
        )
    )
    if arrivals:
        append(work, feed_log_of(log), points_at=(log, position))
    return position


def feed_log_of(vessel_id: str) -> str:
    return shard_of(FEED, vessel_id)


def contact_of(table: Table, vessel_id: str) -> Contact:
    return table.get(Contact, contact_key(vessel_id)) or Contact(vessel_id=vessel_id)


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


def page_after(
    table: Table, log: str, cursor: Cursor, gaps: Sequence[int], room: int, version: int
) -> tuple[LogPage | None, int]:
    """As many gaps and entries as fit beside their small packets, and one at least if there is any room. Also returns
    the room that is left beside those."""
    withheld = table.get_many(LogEntry, (entry_key(log, position) for position in gaps))
    later = entries_after(table, log, cursor.position, fetch=min(max(room // USUAL_ENTRY_BYTES, 10), 1000))
    taken: dict[int, Entry] = {}
    more = False
    for record in chain(map(withheld.__getitem__, sorted(withheld)), later):
        entry = record.as_read_in(version)
        size = len(entry.model_dump_json(exclude_defaults=True)) + (reserved_for(entry.erp) if entry.erp else 0)
        if more := room <= 0 or (bool(taken) and size > room):
            break
        taken[record.position] = entry
        room -= size
    filled = {position: entry for position, entry in taken.items() if position <= cursor.position}
    entries = tuple(entry for position, entry in taken.items() if position > cursor.position)
    return LogPage(after=cursor, entries=entries, filled=filled, more=more) if taken or more else None, room


def reserved_for(packet: Blob) -> int:
    return packet.size + CHUNK_HEADER_BYTES if packet.size <= SMALL_PACKET_BYTES else 0
