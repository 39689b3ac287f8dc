"""The transport only stores. It checks the sender and each checksum, and applies nothing."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from towline import telemetry
from towline.aws.work import Work
from towline.batching import batched
from towline.casework.casebook import MAX_EVIDENCE_BYTES
from towline.errors import Refused, Unauthenticated
from towline.telemetry import logger
from towline.vessel import frames
from towline.vessel.codes import Code
from towline.vessel.exchange import Refusal, Reply, Request, Want
from towline.vessel.fleet_types import fingerprint
from towline.vessel.names import checksum_of
from towline.vessel.pieces import Piece, Range
from towline.vessel.shore import logbook
from towline.vessel.shore.depot import (
    Depot,
    StoredParcel,
    Upload,
    parcel_key,
    parcel_subject,
    upload_key,
)
from towline.vessel.shore.fleet import Fleet, Vessel
from towline.vessel.shore.greeting import Greeting
from towline.vessel.shore.jobs import Job, Jobs, job_key
from towline.vessel.shore.logbook import CATALOGUE, LogHead, head_key

REQUEST_ID_BYTES = 4
FIRST_LOOK_SECONDS, LONGEST_LOOK_SECONDS = 0.03, 0.5
PIECE_HEADER_BYTES = 60
PARCELS_PER_READ = 25
MAX_PIECES_PER_REPLY = 1000


class Transport:
    def __init__(self, fleet: Fleet, depot: Depot, jobs: Jobs) -> None:
        self._fleet, self._depot, self._jobs = fleet, depot, jobs
        self._table, self._clock = depot.table, depot.table.clock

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
        reply = self._answer(vessel, request).but(request_id=self._clock.random_id(REQUEST_ID_BYTES))
        about = {"vesselId": vessel.vessel_id, "requestId": reply.request_id, "bytes": len(body)}
        logger.info("exchanged", extra=about | {"parcels": [piece.checksum for piece in request.pieces]})
        return frames.seal(reply, vessel.vessel_id, key)

    def _answer(self, vessel: Vessel, request: Request) -> Reply:
        vessel_id, reply = vessel.vessel_id, Reply(database=request.database)
        try:
            self._fleet.bind(vessel, request.database)
        except Refused as error:
            refusal = Refusal(code=error.code, message=str(error))
            subject = f"{vessel_id}:{request.database}"
            self._table.change(
                lambda work: self._depot.report(
                    work, vessel_id, subject, "OTHER_DATABASE", refusal.code, refusal.message
                )
            )
            return reply.but(refusal=refusal)
        if unknown := self._table.change(partial(Greeting(self._depot), vessel_id=vessel_id, request=request)):
            return unknown
        taken = self._table.change_each(partial(self._take, vessel_id=vessel_id), request.pieces)
        held = {piece.checksum: ranges for piece, (ranges, _) in zip(request.pieces, taken, strict=True)}
        damaged = tuple(piece.checksum for piece, (_, bad) in zip(request.pieces, taken, strict=True) if bad)
        self._linger(vessel_id, request)

        log, room = logbook.stretch_after(self._table, vessel_id, request.log.cursor, request.room)
        catalogue, room = logbook.stretch_after(self._table, CATALOGUE, request.catalogue.cursor, room)
        for entry in log.entries if log else ():
            held.pop(entry.stored.checksum if entry.stored else "", None)
        offers = [
            Want(checksum=entry.erp.checksum, catalogue=stretch is catalogue)
            for stretch in filter(None, (log, catalogue))
            for entry in stretch.entries
            if entry.erp
        ]
        pieces = tuple(self._pieces(vessel_id, [*request.wants, *offers][:MAX_PIECES_PER_REPLY], room))
        if request.types != fingerprint(self._fleet.types):
            reply = reply.but(types=self._fleet.types)
        return reply.but(log=log, catalogue=catalogue, pieces=pieces, held=held, damaged=damaged)

    def _take(self, work: Work, pieces: Sequence[Piece], vessel_id: str) -> list[tuple[tuple[Range, ...], bool]]:
        """For each piece, what is now held of its parcel, and whether that came damaged."""
        subjects = [parcel_subject(vessel_id, piece.checksum) for piece in pieces]
        work.load(
            [head_key(vessel_id), *map(job_key, subjects), *(parcel_key(vessel_id, each.checksum) for each in pieces)]
        )
        return [
            self._take_one(work, vessel_id, piece, subject) for piece, subject in zip(pieces, subjects, strict=True)
        ]

    def _take_one(self, work: Work, vessel_id: str, piece: Piece, subject: str) -> tuple[tuple[Range, ...], bool]:
        everything = ((0, piece.size),)
        if work.get(StoredParcel, parcel_key(vessel_id, piece.checksum)):
            return everything, False
        if not piece.is_whole:
            before = work.get(Upload, upload_key(vessel_id, piece.checksum))
            upload = self._depot.keep_piece(work, vessel_id, piece)
            if upload.is_complete and upload is not before:
                self._jobs.ask(work, "parcel", vessel_id, piece.checksum, subject)
            return upload.held, bool(before and before.damaged)
        if checksum_of(piece.data) != piece.checksum:
            cause = "The parcel's bytes do not match its checksum. It was not stored, and the ship sends it again."
            self._depot.report(
                work, vessel_id, subject, "DAMAGED", Code.DAMAGED, cause, {"body": piece.data[:MAX_EVIDENCE_BYTES]}
            )
            return (), True
        self._depot.store(work, vessel_id, piece.parcel, "ship", piece.data)
        if piece.is_packet:
            self._jobs.ask(work, "parcel", vessel_id, piece.checksum, subject)
        return everything, False

    def _linger(self, vessel_id: str, request: Request) -> None:
        """Waits for the jobs of this request or, if it brought nothing, for any news."""
        jobs = [job_key(parcel_subject(vessel_id, piece.checksum)) for piece in request.pieces]

        def jobs_ran() -> bool:
            return all(job.failures for job in self._table.get_many(Job, jobs).values())

        def news() -> bool:
            head = self._table.get(LogHead, head_key(vessel_id))
            return head is not None and head.position > request.log.position

        ready: Callable[[], bool] = jobs_ran if jobs else news
        stop, pause = self._clock.after(request.linger), FIRST_LOOK_SECONDS
        while request.linger and self._clock.now() < stop and not ready():
            self._clock.sleep(pause)
            pause = min(pause * 1.5, LONGEST_LOOK_SECONDS)

    def _pieces(self, vessel_id: str, wants: list[Want], room: int) -> Iterator[Piece]:
        keys = [parcel_key(CATALOGUE if want.catalogue else vessel_id, want.checksum) for want in wants]
        for part in batched(zip(wants, keys, strict=True), PARCELS_PER_READ):
            found = self._table.get_many(StoredParcel, (key for _, key in part)) if room > PIECE_HEADER_BYTES else {}
            for want, key in part:
                if (stored := found.get(key)) and want.offset <= stored.parcel.size and room > PIECE_HEADER_BYTES:
                    data = self._depot.read(stored, want.offset, want.offset + room - PIECE_HEADER_BYTES)
                    room -= len(data) + PIECE_HEADER_BYTES
                    yield Piece.of(stored.parcel, want.offset, data)
