"""Makes the ship's requests and takes in the shore's replies, whether they travel by HTTP or as files."""

import json
from collections.abc import Iterator
from datetime import timedelta

from towline import __version__
from towline.errors import Invalid, Refused
from towline.model import iso
from towline.vessel.documents.fleet_types import fingerprint
from towline.vessel.protocol import frames
from towline.vessel.protocol.blobs import Blob, Chunk, Range, gaps, with_range
from towline.vessel.protocol.messages import MAX_CHUNKS, Reply, Request, Want, address_tag, leaves_more
from towline.vessel.ship import addresses, attachments, recovery
from towline.vessel.ship.mending import mend
from towline.vessel.ship.packing import pack
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.blobs import ATTACHMENT, ROUTINE, URGENT, BlobRow, BlobState

KEEP_CLOSED_DAYS = 90
CHUNK_OVERHEAD_BYTES = 120
WANT_BYTES = 60

Sent = dict[str, tuple[Range, ...]]
"""What earlier frames of the same file carry."""


def _gaps(row: BlobRow, sent: Sent) -> list[Range]:
    return list(gaps(sent.get(row.checksum, row.held_ashore), row.size))


def _want(row: BlobRow) -> Want:
    return Want(checksum=row.checksum, offset=row.bytes_here, catalogue=row.log != "log", again=bool(row.trouble))


def _blob(row: BlobRow) -> Blob:
    return Blob(checksum=row.checksum, size=row.size, database=row.database, number=row.number)


def probe(row: BlobRow) -> Chunk:
    """Asks how much of the blob has arrived."""
    return Chunk.of(_blob(row))


class Exchange:
    def __init__(self, db: Store, lowest_priority: int = ATTACHMENT) -> None:
        """What has a lower priority is neither sent, asked for nor waited for."""
        self.db, self._blobs, self.lowest_priority = db, db.blobs, lowest_priority
        self._only_urgent = lowest_priority == URGENT

    def _unsent(self) -> list[BlobRow]:
        return self._blobs.unsent(self.lowest_priority)

    def _wanted(self, most: int) -> list[BlobRow]:
        return self._blobs.wanted(most, self.lowest_priority)

    def pack(self, everything: bool = False) -> None:
        """Routine documents are not packed while a packet still waits. A packet never changes, and one large
        packet costs less than the many small ones that each try on a dead link would leave."""
        mend(self.db)
        with self.db.transaction():
            packets = self._blobs.unsent(ROUTINE)
        blocked = not everything and any(_gaps(row, {}) for row in packets)
        for urgent in (True,) if blocked or self._only_urgent else (True, False):
            while True:
                with self.db.transaction():
                    if not pack(self.db, urgent):
                        break

    def request(self, data_bytes: int, sent: Sent | None = None) -> Request:
        """Carries up to so many bytes of what is owed, most urgent first. The caller sets `room` and `linger`."""
        with self.db.transaction():
            wanted = self._wanted(min(MAX_CHUNKS, 1 + data_bytes // (4 * WANT_BYTES)))
            wants = [_want(row) for row in wanted]
            unclosed, _, _ = self.db.revisions.counts()
            return Request(
                database=self.db.id,
                log=self.db.log.progress(),
                catalogue=self.db.catalogue.progress(),
                chunks=tuple(self._chunks(data_bytes - WANT_BYTES * len(wants), {} if sent is None else sent)),
                wants=tuple(wants),
                rejections=self._blobs.unlogged_rejections(),
                open=unclosed,
                types=self.db.setting("typesFingerprint") or "",
                address=address_tag(self.db.setting("toldUrl")),
                release=__version__,
            )

    def _chunks(self, room: int, sent: Sent) -> Iterator[Chunk]:
        whole_room, count = room, 0
        for row in self._unsent():
            missing = _gaps(row, sent)
            if not missing and row.checksum in sent:
                continue
            if not row.held_ashore and row.checksum not in sent and not self._blobs.is_sound(row):
                self._blobs.discard(row)
                continue
            for start, end in missing or [(0, 0)]:  # with nothing missing, it asks whether the blob is stored yet
                room -= CHUNK_OVERHEAD_BYTES
                waits_for_the_next = count and row.database and room < row.size <= whole_room - CHUNK_OVERHEAD_BYTES
                if room <= 0 or count == MAX_CHUNKS or waits_for_the_next:
                    return
                end = min(end, start + room)
                yield Chunk.of(_blob(row), start, self._blobs.read(row.seq, start, end))
                sent[row.checksum] = with_range(sent.get(row.checksum, row.held_ashore), (start, end))
                room, count = room - (end - start), count + 1

    def owes_data(self, sent: Sent | None = None) -> bool:
        """Documents or bytes remain that the shore does not hold."""
        with self.db.transaction(write=False):
            to_pack = self.db.revisions.any_open(to_pack=True, only_urgent=self._only_urgent)
            return to_pack or any(_gaps(row, sent or {}) for row in self._unsent())

    def has_work(self) -> bool:
        """Something is to be sent or fetched."""
        return self.owes_data() or bool(self._wanted(1))

    def has_news_since(self, request: Request) -> bool:
        """The ship wants something, or has applied packets of the ERP that the shore has not heard about."""
        with self.db.transaction(write=False):
            applied = self.db.log.has_news_since(request.log) or self.db.catalogue.has_news_since(request.catalogue)
            return bool(applied or self._wanted(1) or self._blobs.unlogged_rejections())

    def awaits_the_shore(self) -> bool:
        with self.db.transaction(write=False):
            return self.db.revisions.any_open(only_urgent=self._only_urgent) or bool(self._unsent())

    def progress(self) -> object:
        """It changes whenever an exchange moves anything."""
        with self.db.transaction(write=False):
            return self.db.log.cursor(), self.db.catalogue.cursor(), self.bytes_to_send(), self._blobs.bytes_wanted()

    def bytes_to_send(self) -> int:
        return sum(end - start for row in self._blobs.unsent() for start, end in _gaps(row, {}))

    def seal(self, request: Request) -> bytes:
        enrolment = self.db.enrolment
        return frames.seal(request, enrolment.vessel_id, enrolment.key)

    def open(self, data: bytes) -> Reply:
        """Anything that is not the shore's own reply to this database is refused."""
        enrolment, frame = self.db.enrolment, frames.Frame.of(data, Reply)
        if frame.vessel_id != enrolment.vessel_id:
            raise Invalid(f"This reply is for the vessel {frame.vessel_id}, and this is {enrolment.vessel_id}.")
        reply, _ = frame.open(Reply, filter(None, (enrolment.key, self.db.setting("previousKey"))))
        if reply.database != self.db.id:
            raise Invalid(f"This reply is for the database {reply.database}, and this is {self.db.id}.")
        return reply

    def take(self, reply: Reply, may_be_late: bool = False) -> None:
        if reply.refusal:
            with self.db.transaction():
                self.db.set("refused", True)
                self.db.set("refusal", f"{reply.refusal.code}: {reply.refusal.message}")
            raise Refused(reply.refusal.message, code=reply.refusal.code)
        with self.db.transaction():
            self.db.set("lastContact", self.db.now())
            self.db.set("shoreReads", reply.reads)
            self.db.set("refused", False)
            self.db.set("refusal", None)
            if reply.url:
                addresses.hear(self.db, reply.url)
            if reply.types is not None:
                enrolment = self.db.enrolment  # a type that the fleet has dropped stays known, since its documents do
                self.db.set("enrolment", enrolment.but(types=enrolment.types | reply.types).model_dump_json())
                self.db.set("typesFingerprint", fingerprint(reply.types))
            if reply.held:
                self._note_held(reply, may_be_late)
            for copy, page in ((self.db.log, reply.log), (self.db.catalogue, reply.catalogue)):
                if page:
                    copy.follow(page)
            for row in filter(None, map(self._blobs.named, reply.damaged)):
                if row.state is BlobState.WHOLE and not self._blobs.is_sound(row):
                    self._blobs.discard(row)
            for chunk in reply.chunks:
                self._blobs.take(chunk)
        mend(self.db)
        if not leaves_more(reply):
            self._with_the_whole_log()

    def _note_held(self, reply: Reply, may_be_late: bool) -> None:
        heard = json.loads(self.db.setting("heldAt") or "{}")
        for checksum, held in reply.held.items():
            if not may_be_late or reply.held_at >= heard.get(checksum, 0):
                self._blobs.set_held_ashore(checksum, held)
                heard[checksum] = reply.held_at
        unsent = {row.checksum for row in self._blobs.unsent()}
        self.db.set("heldAt", json.dumps({checksum: at for checksum, at in heard.items() if checksum in unsent}))

    def _with_the_whole_log(self) -> None:
        """What the log does not name now, the shore does not have."""
        with self.db.transaction():
            if is_filled := not self._blobs.wants_own_packets():
                attachments.settle(self.db)
            has_lost = self._blobs.mark_lost()
        if has_lost:
            mend(self.db)
        if is_filled:
            recovery.caught_up(self.db)

    def tidy(self) -> None:
        """Drops the bytes of old packets. They are only a spare copy, so a wrong clock here loses nothing."""
        before = iso(self.db.clock.now() - timedelta(days=KEEP_CLOSED_DAYS))
        with self.db.transaction():
            for row in self._blobs.prunable(before):
                self._blobs.drop_bytes(row.seq, BlobState.PRUNED)
        self.db.shrink()
