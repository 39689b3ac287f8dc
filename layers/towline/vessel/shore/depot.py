"""Where the shore keeps parcels: small packets in their item, and everything else in S3."""

from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

from towline.aws.bucket import Bucket
from towline.aws.records import Key, Record, joined
from towline.aws.work import Work
from towline.casework.casebook import Casebook
from towline.casework.cases import Finding
from towline.model import Instant
from towline.vessel.codes import Code
from towline.vessel.documents import Owner
from towline.vessel.log import Receipt
from towline.vessel.pieces import Parcel, Piece, Range, gaps, with_range
from towline.vessel.shore import logbook

MAX_INLINE_BYTES = 48 * 1024
PARALLEL_READS = 10  # the size of a boto3 client's pool


class StoredParcel(Record):
    KIND: ClassVar[str] = "parcel"

    log: str
    parcel: Parcel
    origin: Owner
    position: int
    stored_at: Instant
    base64: str | None = None

    @property
    def key(self) -> Key:
        return parcel_key(self.log, self.parcel.checksum)

    @property
    def subject(self) -> str:
        return parcel_subject(self.log, self.parcel.checksum)


class StoredReceipt(Record):
    """The first receipt for a ship's packet, or a ship's refusal of something in a packet of the ERP."""

    KIND: ClassVar[str] = "receipt"

    vessel_id: str
    receipt: Receipt
    at: Instant

    @property
    def key(self) -> Key:
        return receipt_key(self.vessel_id, self.receipt.packet)


class PacketNumber(Record):
    """The first packet that came under a number."""

    KIND: ClassVar[str] = "number"

    vessel_id: str
    parcel: Parcel

    @property
    def key(self) -> Key:
        return Key(joined("number", self.vessel_id, self.parcel.database or "", self.parcel.number))


class Upload(Record):
    """A parcel that is arriving in pieces."""

    KIND: ClassVar[str] = "upload"

    vessel_id: str
    parcel: Parcel
    held: tuple[Range, ...] = ()
    damaged: bool = False
    """Its pieces did not add up to its checksum, and were dropped."""

    @property
    def key(self) -> Key:
        return upload_key(self.vessel_id, self.parcel.checksum)

    @property
    def is_complete(self) -> bool:
        return not any(gaps(self.held, self.parcel.size))


def parcel_key(log: str, checksum: str) -> Key:
    return Key(joined("parcel", parcel_subject(log, checksum)))


def receipt_key(vessel_id: str, checksum: str) -> Key:
    return Key(parcel_key(vessel_id, checksum).pk, "receipt")


def upload_key(vessel_id: str, checksum: str) -> Key:
    return Key(parcel_key(vessel_id, checksum).pk, "upload")


def parcel_subject(log: str, checksum: str) -> str:
    """The ID by which people and cases know a packet."""
    return f"{log}:{checksum}"


def object_key(log: str, checksum: str) -> str:
    return f"parcels/{log}/{checksum}"


class Depot:
    def __init__(self, cases: Casebook, bucket: Bucket) -> None:
        self.cases, self.table, self.bucket = cases, cases.table, bucket

    def store(self, work: Work, log: str, parcel: Parcel, origin: Owner, data: bytes | bytearray) -> StoredParcel:
        """An object is named by its checksum, so writing it before the commit is safe to repeat."""
        inline = parcel.is_packet and parcel.size <= MAX_INLINE_BYTES
        if not inline:
            self.bucket.put(object_key(log, parcel.checksum), data)
        position = (
            logbook.append(work, log, erp=parcel) if origin == "erp" else logbook.append(work, log, stored=parcel)
        )
        if origin == "ship" and parcel.is_packet:
            self._note_number(work, log, parcel)
        text = b64encode(data).decode() if inline else None
        return work.put(
            StoredParcel(
                log=log, parcel=parcel, origin=origin, position=position, stored_at=work.clock.now(), base64=text
            )
        )

    def _note_number(self, work: Work, vessel_id: str, parcel: Parcel) -> None:
        number = PacketNumber(vessel_id=vessel_id, parcel=parcel)
        if (first := work.get(PacketNumber, number.key, likely_absent=True)) is None:
            work.put(number)
            return
        cause = (
            f"Packet {parcel.number} came with two checksums: the ship was restored, or two copies of it are in use."
        )
        both = {"body": parcel.model_dump_json().encode(), "stored body": first.parcel.model_dump_json().encode()}
        self.report(
            work,
            vessel_id,
            parcel_subject(vessel_id, parcel.checksum),
            "PACKET_CONFLICT",
            Code.NUMBER_REUSED,
            cause,
            both,
        )

    def report(
        self,
        work: Work,
        vessel_id: str,
        subject: str,
        kind: str,
        code: str,
        cause: str,
        evidence: dict[str, bytes] | None = None,
    ) -> str:
        """Opens the case for this kind of trouble with this subject, and returns its ID."""
        case_id = self.case_id(kind, subject)
        finding = Finding(case_id=case_id, kind=kind, code=code, subject=subject, cause=cause, vessel_id=vessel_id)
        self.cases.open(work, finding, evidence or {}, recurs=code == Code.CONFLICT)
        return case_id

    def case_id(self, kind: str, subject: str) -> str:
        return self.cases.case_id(f"{kind} {subject}")

    def read(self, stored: StoredParcel, start: int = 0, end: int | None = None) -> bytes:
        end = stored.parcel.size if end is None else min(end, stored.parcel.size)
        if stored.base64 is not None:
            return b64decode(stored.base64)[start:end]
        return self.bucket.get(object_key(stored.log, stored.parcel.checksum), (start, end)) if start < end else b""

    def keep_piece(self, work: Work, vessel_id: str, piece: Piece) -> Upload:
        upload = work.get(Upload, upload_key(vessel_id, piece.checksum))
        if upload is None or upload.parcel != piece.parcel:
            upload = Upload(vessel_id=vessel_id, parcel=piece.parcel)
        held = with_range(upload.held, (piece.offset, piece.offset + piece.length))
        if held == upload.held:
            return upload
        self.bucket.put(f"{_pieces_prefix(upload)}{piece.offset:010}-{piece.length}", piece.data)
        return work.put(upload.but(held=held, damaged=False))

    def joined_pieces(self, upload: Upload) -> tuple[bytearray, bool]:
        """The parcel as its pieces give it, and whether they cover all of it."""
        keys, size = list(self.bucket.keys(_pieces_prefix(upload))), upload.parcel.size
        whole, covered = bytearray(size), tuple[Range, ...]()
        with ThreadPoolExecutor(PARALLEL_READS) as pool:
            for key, data in zip(keys, pool.map(self.bucket.get, keys), strict=True):
                start = int(key.rpartition("/")[2].partition("-")[0])
                if start + len(data) <= size:
                    whole[start : start + len(data)] = data
                    covered = with_range(covered, (start, start + len(data)))
        return whole, not any(gaps(covered, size))

    def drop_pieces(self, upload: Upload) -> None:
        self.bucket.delete(list(self.bucket.keys(_pieces_prefix(upload))))


def _pieces_prefix(upload: Upload) -> str:
    return f"pieces/{upload.vessel_id}/{upload.parcel.checksum}/"
