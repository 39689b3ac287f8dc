"""Where the shore keeps blobs: small packets in their item, and everything else in S3."""

from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor

from pydantic import Field

from towline.aws.bucket import Bucket
from towline.cases.model import Finding
from towline.cases.store import CaseStore
from towline.model import Instant, Record
from towline.store.records import Key, joined, key_of, stored_as
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.codes import Code
from towline.vessel.documents.types import Owner
from towline.vessel.protocol.blobs import Blob, Chunk, Range, gaps, with_range
from towline.vessel.protocol.log import Receipt
from towline.vessel.protocol.packet import CONTRACT_VERSION
from towline.vessel.shore import log_store

MAX_INLINE_BYTES = 48 * 1024
PARALLEL_READS = 10  # the size of a boto3 client's pool


class StoredBlob(Record):
    log: str
    blob: Blob = Field(alias="parcel")
    origin: Owner
    position: int
    stored_at: Instant
    base64: str | None = None

    @property
    def subject(self) -> str:
        return blob_subject(self.log, self.blob.checksum)


class StoredReceipt(Record):
    """The first receipt for a ship's packet, or a ship's refusal of something in a packet of the ERP."""

    vessel_id: str
    receipt: Receipt
    at: Instant


class PacketNumber(Record):
    """The first packet that came under a number."""

    vessel_id: str
    blob: Blob = Field(alias="parcel")


class Upload(Record):
    """A blob that is arriving in chunks."""

    vessel_id: str
    blob: Blob = Field(alias="parcel")
    held: tuple[Range, ...] = ()
    damaged: bool = False
    """Its chunks did not add up to its checksum, and were dropped."""

    @property
    def arrived(self) -> int:
        return sum(end - start for start, end in self.held)

    @property
    def is_complete(self) -> bool:
        return not any(gaps(self.held, self.blob.size))


def blob_key(log: str, checksum: str) -> Key:
    return Key(joined("parcel", blob_subject(log, checksum)))


def receipt_key(vessel_id: str, checksum: str) -> Key:
    return Key(blob_key(vessel_id, checksum).pk, "receipt")


def upload_key(vessel_id: str, checksum: str) -> Key:
    return Key(blob_key(vessel_id, checksum).pk, "upload")


def blob_subject(log: str, checksum: str) -> str:
    """The ID by which people and cases know a packet."""
    return f"{log}:{checksum}"


def object_key(log: str, checksum: str) -> str:
    return f"parcels/{log}/{checksum}"


stored_as(StoredBlob, "parcel", lambda it: blob_key(it.log, it.blob.checksum))
stored_as(StoredReceipt, "receipt", lambda it: receipt_key(it.vessel_id, it.receipt.packet))
stored_as(Upload, "upload", lambda it: upload_key(it.vessel_id, it.blob.checksum))
stored_as(
    PacketNumber, "number", lambda it: Key(joined("number", it.vessel_id, it.blob.database or "", it.blob.number))
)


class BlobStore:
    def __init__(self, cases: CaseStore, bucket: Bucket) -> None:
        self.cases, self.table, self.bucket = cases, cases.table, bucket

    def store(self, work: UnitOfWork, log: str, blob: Blob, origin: Owner, data: bytes | bytearray) -> StoredBlob:
        """Keeps the blob, and names it in the log."""
        if origin == "ship":
            position = log_store.append(work, log, stored=blob)
        elif blob.is_packet:
            position = log_store.append(work, log, erp=blob, version=data[0])
        else:
            position = log_store.append(work, log, stored=blob, version=CONTRACT_VERSION)
        if origin == "ship" and blob.is_packet:
            self._note_number(work, log, blob)
        return self.keep(work, log, blob, origin, data, position)

    def keep(
        self, work: UnitOfWork, log: str, blob: Blob, origin: Owner, data: bytes | bytearray, position: int
    ) -> StoredBlob:
        """An object is named by its checksum, so writing it before the commit is safe to repeat."""
        inline = blob.is_packet and blob.size <= MAX_INLINE_BYTES
        if not inline:
            self.bucket.put(object_key(log, blob.checksum), data)
        text = b64encode(data).decode() if inline else None
        return work.put(
            StoredBlob(log=log, blob=blob, origin=origin, position=position, stored_at=work.clock.now(), base64=text)
        )

    def _note_number(self, work: UnitOfWork, vessel_id: str, blob: Blob) -> None:
        number = PacketNumber(vessel_id=vessel_id, blob=blob)
        if (first := work.get(PacketNumber, key_of(number), likely_absent=True)) is None:
            work.put(number)
            return
        cause = f"Packet {blob.number} came with two checksums: the ship was restored, or two copies of it are in use."
        both = {"body": blob.model_dump_json().encode(), "stored body": first.blob.model_dump_json().encode()}
        self.report(
            work,
            vessel_id,
            blob_subject(vessel_id, blob.checksum),
            "PACKET_CONFLICT",
            Code.NUMBER_REUSED,
            cause,
            both,
        )

    def report(
        self,
        work: UnitOfWork,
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

    def read(self, stored: StoredBlob, start: int = 0, end: int | None = None) -> bytes:
        end = stored.blob.size if end is None else min(end, stored.blob.size)
        if stored.base64 is not None:
            return b64decode(stored.base64)[start:end]
        return self.bucket.get(object_key(stored.log, stored.blob.checksum), (start, end)) if start < end else b""

    def keep_chunk(self, work: UnitOfWork, vessel_id: str, chunk: Chunk) -> Upload:
        upload = work.get(Upload, upload_key(vessel_id, chunk.checksum))
        if upload is None or upload.blob != chunk.blob:
            upload = Upload(vessel_id=vessel_id, blob=chunk.blob)
        held = with_range(upload.held, (chunk.offset, chunk.offset + chunk.length))
        if held == upload.held:
            return upload
        self.bucket.put(f"{_chunks_prefix(upload)}{chunk.offset:010}-{chunk.length}", chunk.data)
        return work.put(upload.but(held=held, damaged=False))

    def joined_chunks(self, upload: Upload) -> tuple[bytearray, bool]:
        """The blob as its chunks give it, and whether they cover all of it."""
        keys, size = list(self.bucket.keys(_chunks_prefix(upload))), upload.blob.size
        whole, covered = bytearray(size), tuple[Range, ...]()
        with ThreadPoolExecutor(PARALLEL_READS) as pool:
            for key, data in zip(keys, pool.map(self.bucket.get, keys), strict=True):
                start = int(key.rpartition("/")[2].partition("-")[0])
                if start + len(data) <= size:
                    whole[start : start + len(data)] = data
                    covered = with_range(covered, (start, start + len(data)))
        return whole, not any(gaps(covered, size))

    def drop_chunks(self, upload: Upload) -> None:
        self.bucket.delete(list(self.bucket.keys(_chunks_prefix(upload))))


def _chunks_prefix(upload: Upload) -> str:
    return f"pieces/{upload.vessel_id}/{upload.blob.checksum}/"
