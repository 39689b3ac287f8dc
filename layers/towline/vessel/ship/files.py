"""The same exchange as files, for e-mail or a USB stick."""

from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import IO

from pydantic import Field

from towline.errors import Invalid
from towline.model import Instant, Model
from towline.vessel.protocol import frames
from towline.vessel.protocol.blobs import Range, with_range
from towline.vessel.protocol.messages import MAX_CHUNKS, MAX_DATA_BYTES, MAX_LONG_POLL_SECONDS, Reply, Request
from towline.vessel.ship import health
from towline.vessel.ship.exchange import Exchange, Sent, probe
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.blobs import ROUTINE

FRAME_OVERHEAD_BYTES = 400
SMALLEST_FILE_BYTES = 1000
RECEIPTS_BYTES = 2000
"""The room that each part but the last asks for, so that a lost last part does not keep the receipts ashore."""
PROBE_BYTES = 100


class Mailing(Model):
    ranges: tuple[Range, ...]
    at: Instant


class Mailed(Model):
    """What files have carried of each blob that the shore has not stored."""

    blobs: dict[str, Mailing] = Field(default_factory=dict)

    @classmethod
    def of(cls, db: Store) -> Mailed:
        return cls.model_validate_json(db.setting("mailed") or "{}")

    def as_sent(self, db: Store) -> Sent:
        sent: Sent = {}
        for row in db.blobs.unsent():
            if row.checksum in self.blobs:
                sent[row.checksum] = row.held_ashore
                for each in self.blobs[row.checksum].ranges:
                    sent[row.checksum] = with_range(sent[row.checksum], each)
        return sent


def check_size(max_bytes: int) -> None:
    if max_bytes < SMALLEST_FILE_BYTES:
        raise Invalid(f"A file needs about {SMALLEST_FILE_BYTES} bytes; allow at least that many.")


def write_requests(exchange: Exchange, into: IO[bytes], max_bytes: int | None) -> int:
    """With `max_bytes`, it goes on where the last file stopped, and begins again once everything has left."""
    if max_bytes is not None:
        check_size(max_bytes)
    pack_everything(exchange)
    sent: Sent = {}
    if max_bytes is not None:
        sent = Mailed.of(exchange.db).as_sent(exchange.db)
        packets = {row.checksum: row.size for row in exchange.db.blobs.unsent(ROUTINE)}
        if not exchange.owes_data(sent):
            sent = {}
            with exchange.db.transaction():
                exchange.db.set("mailed", None)
        elif sum(packets.values()) < max_bytes // 4:  # documents do not wait for a lost file
            sent = {name: held for name, held in sent.items() if name not in packets}
    before = dict(sent)
    written = frames.write_file(into, _frames(exchange, sent, max_bytes, is_split=False))
    _note(exchange.db, written, before, sent)
    return written


def split_requests(exchange: Exchange, max_bytes: int, sent: Sent, asks_for_all: bool = True) -> Iterator[bytes]:
    """The contents of as many files as it takes, beyond what is `sent`. Each is of use without the others.

    The last one asks for all the news, unless `asks_for_all` is false."""
    while True:
        before = dict(sent)
        frames.write_file(
            file := BytesIO(), _frames(exchange, sent, max_bytes, is_split=True, asks_for_all=asks_for_all)
        )
        yield file.getvalue()
        _note(exchange.db, file.tell(), before, sent)
        if sent == before or not exchange.owes_data(sent):
            return


def pack_everything(exchange: Exchange) -> None:
    health.check_unsent(exchange.db)
    exchange.pack(everything=True)


def _frames(
    exchange: Exchange, sent: Sent, max_bytes: int | None, is_split: bool, asks_for_all: bool = True
) -> Iterator[bytes]:
    """Of one file. Only its last frame asks for the log, so that the answer carries that once."""
    left, earlier = max_bytes or float("inf"), set(sent)
    while True:
        request = exchange.request(int(min(MAX_DATA_BYTES, left - FRAME_OVERHEAD_BYTES)), sent)
        frame = exchange.seal(request.but(wants=()))
        left -= len(frame) + FRAME_OVERHEAD_BYTES
        if not request.chunks or left < SMALLEST_FILE_BYTES or not exchange.owes_data(sent):
            break
        yield frame
    room = min(MAX_DATA_BYTES, max_bytes or MAX_DATA_BYTES)
    if is_split and request.chunks and exchange.owes_data(sent):
        request = request.but(wants=(), room=min(RECEIPTS_BYTES, room // 2))
    elif asks_for_all:
        request = _with_probes(exchange, request, earlier, left).but(room=room - FRAME_OVERHEAD_BYTES, fill=True)
    else:
        request = _with_probes(exchange, request, earlier, left).but(
            wants=request.wants[:1], room=min(RECEIPTS_BYTES, room // 2)
        )
    yield exchange.seal(request.but(linger=MAX_LONG_POLL_SECONDS if request.chunks else 0))


def _with_probes(exchange: Exchange, request: Request, earlier: set[str], spare_bytes: float) -> Request:
    """Asks how much has arrived of what earlier files carried, since their answers may be lost."""
    unnamed = earlier - {chunk.checksum for chunk in request.chunks}
    probes = (probe(row) for row in exchange.db.blobs.unsent() if row.checksum in unnamed)
    most = int(max(min(MAX_CHUNKS - len(request.chunks), spare_bytes / PROBE_BYTES - len(request.wants)), 0))
    return request.but(chunks=(*request.chunks, *islice(probes, most)))


def _note(db: Store, written: int, before: Sent, sent: Sent) -> None:
    with db.transaction():
        db.add("bytesSent", written)
        known, now = Mailed.of(db).blobs, db.clock.now()
        known |= {name: Mailing(ranges=held, at=now) for name, held in sent.items() if held != before.get(name)}
        unsent = {row.checksum for row in db.blobs.unsent()}
        db.set("mailed", Mailed(blobs={name: known[name] for name in known if name in unsent}).model_dump_json())


def read_replies(exchange: Exchange, file: IO[bytes]) -> Reply:
    """Returns the last of them."""
    for frame in frames.read_file(file):
        reply = exchange.open(frame)
        exchange.take(reply, may_be_late=True)
        with exchange.db.transaction():
            exchange.db.add("bytesReceived", len(frame))
        if reply.log and reply.log.entries and not reply.log.more:
            exchange.tidy()
    return reply
