"""The same exchange as files, for e-mail or a USB stick."""

from collections.abc import Iterator
from typing import IO

from towline.errors import Invalid
from towline.vessel.protocol import frames
from towline.vessel.protocol.messages import MAX_DATA_BYTES, MAX_LONG_POLL_SECONDS
from towline.vessel.ship import health
from towline.vessel.ship.exchange import Exchange, Sent

FRAME_OVERHEAD_BYTES = 400
SMALLEST_FILE_BYTES = 1000


def write_requests(exchange: Exchange, into: IO[bytes], max_bytes: int | None) -> int:
    """Only the last frame asks for the log, so that the answer carries it once."""
    if max_bytes is not None and max_bytes < SMALLEST_FILE_BYTES:
        raise Invalid(f"A file needs about {SMALLEST_FILE_BYTES} bytes; allow at least that many.")
    health.check_unsent(exchange.db)
    exchange.pack(everything=True)

    def sealed() -> Iterator[bytes]:
        sent: Sent = {}
        left = max_bytes or float("inf")
        while True:
            request = exchange.request(int(min(MAX_DATA_BYTES, left - FRAME_OVERHEAD_BYTES)), sent)
            frame = exchange.seal(request.but(wants=()))
            left -= len(frame) + FRAME_OVERHEAD_BYTES
            if not request.chunks or left < SMALLEST_FILE_BYTES or not exchange.owes_data(sent):
                room = min(MAX_DATA_BYTES, max_bytes or MAX_DATA_BYTES)
                yield exchange.seal(request.but(room=room, linger=MAX_LONG_POLL_SECONDS if request.chunks else 0))
                return
            yield frame

    written = frames.write_file(into, sealed())
    with exchange.db.transaction():
        exchange.db.add("bytesSent", written)
    return written


def read_replies(exchange: Exchange, file: IO[bytes]) -> None:
    for frame in frames.read_file(file):
        reply = exchange.open(frame)
        exchange.take(reply)
        with exchange.db.transaction():
            exchange.db.add("bytesReceived", len(frame))
        if reply.log and reply.log.entries and not reply.log.more:
            exchange.tidy()
