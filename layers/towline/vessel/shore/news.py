"""Fills a reply with what a ship has not heard: entries of the two logs, and the blobs that they or the ship name."""

from collections.abc import Iterator
from datetime import datetime
from itertools import batched

from towline.budgets import FILL_REPLY_SECONDS
from towline.vessel.protocol import frames
from towline.vessel.protocol.blobs import Chunk
from towline.vessel.protocol.log import Cursor, LogPage, Progress
from towline.vessel.protocol.messages import MAX_DATA_BYTES, Reply, Request, Want, leaves_more
from towline.vessel.protocol.packet import CONTRACT_VERSION
from towline.vessel.protocol.releases import version_read_by
from towline.vessel.shore import log_store
from towline.vessel.shore.blob_store import BlobStore, StoredBlob, blob_key
from towline.vessel.shore.catalogue_layers import CatalogueLayers
from towline.vessel.shore.log_store import CATALOGUE, CHUNK_HEADER_BYTES, reserved_for

BLOBS_PER_READ = 100
FULL_ENOUGH, AIM = 0.85, 0.95
MAX_FILLINGS = 4


class News:
    def __init__(self, blobs: BlobStore, layers: CatalogueLayers) -> None:
        self._blobs, self._layers, self._table, self._clock = blobs, layers, blobs.table, blobs.table.clock

    def added_to(self, reply: Reply, vessel_id: str, request: Request) -> Reply:
        """How well the news compress shows only afterwards, so a file's answer is filled in a few tries."""
        deadline, room = self._clock.after(FILL_REPLY_SECONDS), request.room
        best = self._within(reply, vessel_id, request, room, deadline)
        size = len(frames.compressed(best)) if request.fill and leaves_more(best) else request.room
        for _ in range(MAX_FILLINGS):
            if FULL_ENOUGH * request.room <= size <= request.room or self._clock.now() >= deadline:
                break
            room, before = min(int(room * AIM * request.room / size), MAX_DATA_BYTES), room
            if room == before or room <= request.room:
                break
            fuller = self._within(reply, vessel_id, request, room, deadline)
            size = len(frames.compressed(fuller))
            if size <= request.room and self._clock.now() < deadline:
                best = fuller
                if not leaves_more(best):
                    break
        return best

    def _within(self, reply: Reply, vessel_id: str, request: Request, room: int, deadline: datetime) -> Reply:
        version, told = version_read_by(request.release), request.log
        log, room = log_store.page_after(self._table, vessel_id, told.cursor, told.gaps, room, version)
        catalogue, room = self._catalogue_page(request.catalogue, room, version)
        small, large = list[Want](), list[Want]()
        for page in filter(None, (log, catalogue)):
            merged = page.snapshot.packets if page.snapshot else ()
            for blob in page.erp_packets:
                reserved = 0 if blob in merged else reserved_for(blob)
                (small if reserved else large).append(Want(checksum=blob.checksum, catalogue=page is catalogue))
                room += reserved
        chunks = tuple(self._chunks(vessel_id, [*small, *request.wants, *large], room, deadline))
        return reply.but(log=log, catalogue=catalogue, chunks=chunks)

    def _catalogue_page(self, told: Progress, room: int, version: int) -> tuple[LogPage | None, int]:
        """A new ship begins with the catalogue as it stands."""
        is_new = not told.position and version == CONTRACT_VERSION and room > 0
        if not (is_new and (snapshot := self._layers.snapshot())):
            return log_store.page_after(self._table, CATALOGUE, told.cursor, told.gaps, room, version)
        start, room = Cursor.part_of(snapshot), room - len(snapshot.model_dump_json())
        page, room = log_store.page_after(self._table, CATALOGUE, start, (), room, version)
        return (page or LogPage(after=start)).but(snapshot=snapshot), room

    def _chunks(self, vessel_id: str, wants: list[Want], room: int, deadline: datetime) -> Iterator[Chunk]:
        keys = [blob_key(CATALOGUE if want.catalogue else vessel_id, want.checksum) for want in wants]
        for part in batched(zip(wants, keys, strict=True), BLOBS_PER_READ):
            if room <= CHUNK_HEADER_BYTES or self._clock.now() >= deadline:
                return
            found = self._table.get_many(StoredBlob, (key for _, key in part))
            for want, key in part:
                if (stored := found.get(key)) and want.offset <= stored.blob.size and room > CHUNK_HEADER_BYTES:
                    data = self._blobs.read(stored, want.offset, want.offset + room - CHUNK_HEADER_BYTES)
                    room -= len(data) + CHUNK_HEADER_BYTES
                    yield Chunk.of(stored.blob, want.offset, data)
