"""The transport only stores. It checks the sender and each checksum, and applies nothing."""

from collections.abc import Callable, Sequence
from functools import partial

from towline import telemetry
from towline.cases.store import MAX_EVIDENCE_BYTES
from towline.errors import Refused, Unauthenticated
from towline.store.unit_of_work import UnitOfWork
from towline.telemetry import logger
from towline.vessel.codes import Code
from towline.vessel.documents.fleet_types import fingerprint
from towline.vessel.protocol import frames
from towline.vessel.protocol.blobs import Chunk, Range
from towline.vessel.protocol.messages import Refusal, Reply, Request, address_tag
from towline.vessel.protocol.names import checksum_of
from towline.vessel.protocol.packet import CONTRACT_VERSION
from towline.vessel.protocol.releases import FIRST_RELEASE
from towline.vessel.shore import log_store
from towline.vessel.shore.blob_store import (
    BlobStore,
    StoredBlob,
    Upload,
    blob_key,
    blob_subject,
    upload_key,
)
from towline.vessel.shore.catalogue_layers import CatalogueLayers
from towline.vessel.shore.fleet import Fleet, Vessel
from towline.vessel.shore.handshake import Handshake
from towline.vessel.shore.jobs import ShoreJob, ShoreJobs, job_key
from towline.vessel.shore.log_store import LogHead, head_key
from towline.vessel.shore.news import News

REQUEST_ID_BYTES = 4
FIRST_LOOK_SECONDS, LONGEST_LOOK_SECONDS = 0.03, 0.5


class Transport:
    def __init__(self, fleet: Fleet, blobs: BlobStore, jobs: ShoreJobs, layers: CatalogueLayers) -> None:
        self._fleet, self._blobs, self._jobs, self._news = fleet, blobs, jobs, News(blobs, layers)
        self._table, self._clock = blobs.table, blobs.table.clock

    def exchange(self, body: bytes) -> bytes:
        frame = frames.Frame.of(body, Request)
        vessel = self._fleet.find(frame.vessel_id)
        try:
            request, key = frame.open(
                Request, [each.key for each in vessel.keys_at(self._clock.now())] if vessel else []
            )
        except Unauthenticated:
            telemetry.count("AuthFailures")
            raise
        assert vessel is not None
        reply = self._answer(vessel, request).but(
            request_id=self._clock.random_id(REQUEST_ID_BYTES), reads=CONTRACT_VERSION
        )
        about = {"vesselId": vessel.vessel_id, "requestId": reply.request_id, "bytes": len(body)}
        logger.info("exchanged", extra=about | {"blobs": [chunk.checksum for chunk in request.chunks]})
        return frames.seal(reply, vessel.vessel_id, key)

    def _answer(self, vessel: Vessel, request: Request) -> Reply:
        vessel_id, reply = vessel.vessel_id, Reply(database=request.database)
        try:
            self._fleet.bind(vessel, request.database)
        except Refused as error:
            refusal = Refusal(code=error.code, message=str(error))
            subject = f"{vessel_id}:{request.database}"
            self._table.change(
                lambda work: self._blobs.report(
                    work, vessel_id, subject, "OTHER_DATABASE", refusal.code, refusal.message
                )
            )
            return reply.but(refusal=refusal)
        if unknown := self._table.change(partial(Handshake(self._blobs), vessel_id=vessel_id, request=request)):
            return unknown
        taken = self._table.change_each(partial(self._take, vessel_id=vessel_id), request.chunks)
        held = {chunk.checksum: ranges for chunk, (ranges, _) in zip(request.chunks, taken, strict=True)}
        damaged = tuple(chunk.checksum for chunk, (_, bad) in zip(request.chunks, taken, strict=True) if bad)
        held_at = self._clock.now()
        self._linger(vessel_id, request)
        if request.types != fingerprint(self._fleet.types):
            reply = reply.but(types=self._fleet.types)
        if request.release != FIRST_RELEASE and request.address != address_tag(self._fleet.announced_url):
            reply = reply.but(url=self._fleet.announced_url)
        reply = self._news.added_to(reply.but(damaged=damaged), vessel_id, request)
        for entry in reply.log.entries if reply.log else ():
            held.pop(entry.stored.checksum if entry.stored else "", None)
        return reply.but(held=held, held_at=int(held_at.timestamp() * 1000) if held else 0)

    def _take(self, work: UnitOfWork, chunks: Sequence[Chunk], vessel_id: str) -> list[tuple[tuple[Range, ...], bool]]:
        """For each chunk, what is now held of its blob, and whether that came damaged."""
        subjects = [blob_subject(vessel_id, chunk.checksum) for chunk in chunks]
        work.load(
            [head_key(vessel_id), *map(job_key, subjects), *(blob_key(vessel_id, each.checksum) for each in chunks)]
        )
        return [
            self._take_one(work, vessel_id, chunk, subject) for chunk, subject in zip(chunks, subjects, strict=True)
        ]

    def _take_one(self, work: UnitOfWork, vessel_id: str, chunk: Chunk, subject: str) -> tuple[tuple[Range, ...], bool]:
        everything = ((0, chunk.size),)
        if stored := work.get(StoredBlob, blob_key(vessel_id, chunk.checksum)):
            if stored.origin == "erp" and not stored.blob.is_packet:  # the entry that named it may be withheld
                work.put(stored.but(origin="ship", position=log_store.append(work, vessel_id, stored=stored.blob)))
            return everything, False
        if not chunk.is_whole:
            before = work.get(Upload, upload_key(vessel_id, chunk.checksum))
            upload = self._blobs.keep_chunk(work, vessel_id, chunk)
            if upload.is_complete and upload is not before:
                self._jobs.apply(work, vessel_id, chunk.blob, subject)
            return upload.held, bool(before and before.damaged)
        if checksum_of(chunk.data) != chunk.checksum:
            cause = (
                "A packet or attachment does not match its checksum. It was not stored, and the ship sends it again."
            )
            self._blobs.report(
                work, vessel_id, subject, "DAMAGED", Code.DAMAGED, cause, {"body": chunk.data[:MAX_EVIDENCE_BYTES]}
            )
            return (), True
        self._blobs.store(work, vessel_id, chunk.blob, "ship", chunk.data)
        if chunk.is_packet:
            self._jobs.apply(work, vessel_id, chunk.blob, subject)
        return everything, False

    def _linger(self, vessel_id: str, request: Request) -> None:
        """Waits for the jobs of this request or, if it brought nothing, for any news."""
        jobs = [job_key(blob_subject(vessel_id, chunk.checksum)) for chunk in request.chunks]

        def jobs_ran() -> bool:
            return all(job.failures for job in self._table.get_many(ShoreJob, jobs).values())

        def news() -> bool:
            head = self._table.get(LogHead, head_key(vessel_id))
            return head is not None and head.position > request.log.position

        ready: Callable[[], bool] = jobs_ran if jobs else news
        stop, pause = self._clock.after(request.linger), FIRST_LOOK_SECONDS
        while request.linger and self._clock.now() < stop and not ready():
            self._clock.sleep(pause)
            pause = min(pause * 1.5, LONGEST_LOOK_SECONDS)
