"""The shore's register: every document of every vessel, with each revision that arrived or was written."""

from collections.abc import Iterable, Iterator
from itertools import batched

from towline.aws.bucket import Bucket
from towline.errors import Invalid, NotFound, Refused
from towline.model import Instant, Record, digest
from towline.store.records import IndexKey, Key, joined, key_of, stored_as
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.codes import Code
from towline.vessel.documents.types import Owner
from towline.vessel.protocol.lineage import Lineage
from towline.vessel.protocol.log import Result, Verdict
from towline.vessel.protocol.names import document_key
from towline.vessel.protocol.packet import FIRST_VERSION, MAX_BASE_BYTES, Base, Packet, Revision, bases_of, read

MAX_INLINE_BODY_BYTES = 64 * 1024
DOCUMENTS_PER_READ = 100
NO_SUCH_DOCUMENT = "The register has no such document of this vessel."


class DocumentRecord(Record):
    vessel_id: str
    type: str
    id: str
    lineage: Lineage = Lineage()

    @property
    def name(self) -> str:
        return document_key(self.type, self.id)

    @property
    def subject(self) -> str:
        return document_subject(self.vessel_id, self.type, self.id)

    @property
    def shown(self) -> Base:
        return Base(self.name, self.lineage.heads[0])

    @property
    def position(self) -> str:
        return joined(self.type, self.id)


class RevisionRecord(Record):
    """Also the marker that keeps a revision from being applied twice."""

    vessel_id: str
    owner: Owner
    revision: Revision
    at: Instant
    body: str | None = None
    body_object: str | None = None
    body_bytes: int
    packets: tuple[tuple[str, int], ...]
    """Each packet that carried it, and its place there. A restored ship may send one revision in two."""
    position: int = 0
    """Of the ERP's packet, in the log."""
    version: int = FIRST_VERSION
    """The contract version of the ERP's packet."""
    result: Result | None = None
    judged_at: Instant | None = None
    """When an outside ERP gave that result."""
    handed_over: bool = False
    """The ERP has taken it, and said that its verdict comes later."""
    announces: tuple[str, ...] = ()
    """The revisions that its arrival puts into the ERP's feed: itself, and one whose conflict it ends."""

    @property
    def name(self) -> Base:
        return Base(document_key(self.revision.type, self.revision.id), self.revision.revision_id or "")

    @property
    def subject(self) -> str:
        return document_subject(self.vessel_id, self.revision.type, self.revision.id)

    @property
    def awaits_the_erp(self) -> bool:
        return not (self.result or self.handed_over)

    def is_judged(self, state: Verdict) -> bool:
        return self.result is not None and self.result.state == state


class GivenVerdict(Record):
    """An outside ERP's verdict, as the journal keeps it. It is stored only for a revision that a restore has lost."""

    vessel_id: str
    document_key: str
    revision_id: str
    result: Result
    at: Instant

    @property
    def name(self) -> Base:
        return Base(self.document_key, self.revision_id)


def document_record_key(vessel_id: str, name: str) -> Key:
    return Key(joined("document", vessel_id, name))


def revision_key(vessel_id: str, name: Base) -> Key:
    return Key(document_record_key(vessel_id, name.document_key).pk, joined("revision", name.revision_id))


def verdict_key(vessel_id: str, name: Base) -> Key:
    return Key(document_record_key(vessel_id, name.document_key).pk, joined("verdict", name.revision_id))


def document_subject(vessel_id: str, document_type: str, document_id: str) -> str:
    """The ID by which people and cases know a document."""
    return f"{vessel_id}:{document_type}:{document_id}"


def erp_revision_id(number: int) -> str:
    return f"erp{number:09}"


def only_one(numbered: list[RevisionRecord], instead: str) -> RevisionRecord:
    if len(numbered) > 1:
        number, choices = numbered[0].revision.number, ", ".join(each.name.revision_id for each in numbered)
        raise Refused(f"Two histories have a revision {number}. Give its {instead}: {choices}.", code=Code.CONFLICT)
    return numbered[0]


def documents_partition(vessel_id: str) -> str:
    return joined("documents", vessel_id)


stored_as(
    DocumentRecord,
    "document",
    lambda it: document_record_key(it.vessel_id, it.name),
    lambda it: IndexKey(documents_partition(it.vessel_id), it.position),
)
stored_as(RevisionRecord, "revision", lambda it: revision_key(it.vessel_id, it.name))
stored_as(GivenVerdict, "verdict", lambda it: verdict_key(it.vessel_id, it.name))


class Register:
    def __init__(self, table: Table, bucket: Bucket) -> None:
        self.table, self.bucket = table, bucket

    def new_revision(
        self, vessel_id: str, owner: Owner, revision: Revision, body: str, packet: str, slot: int
    ) -> RevisionRecord:
        """A large body goes to S3 now, under its hash, so a change that runs again writes the same object."""
        data = body.encode()
        key = f"bodies/{vessel_id}/{digest(data)}" if len(data) > MAX_INLINE_BODY_BYTES else None
        if key:
            self.bucket.put(key, data)
        return RevisionRecord(
            vessel_id=vessel_id,
            owner=owner,
            revision=revision,
            at=self.table.clock.now(),
            body=None if key else body,
            body_object=key,
            body_bytes=len(data),
            packets=((packet, slot),),
        )

    def body(self, record: RevisionRecord) -> str:
        return self.bucket.get(record.body_object).decode() if record.body_object else record.body or ""

    def revisions(self, vessel_id: str, names: Iterable[Base]) -> dict[Base, RevisionRecord]:
        found = self.table.get_many(RevisionRecord, (revision_key(vessel_id, name) for name in names))
        return {record.name: record for record in found.values()}

    def unpacked(self, vessel_id: str, data: bytes) -> Packet:
        """A packet may be written as its difference from revisions that are here."""
        bases = self.revisions(vessel_id, bases_of(data))
        if sum(record.body_bytes for record in bases.values()) > MAX_BASE_BYTES:
            raise Invalid(f"The packet builds on more than {MAX_BASE_BYTES:,} bytes.", code=Code.OVER_LIMIT)
        return read(data, {name: self.body(record) for name, record in bases.items()})

    def shown(self, vessel_id: str, names: Iterable[str]) -> Iterator[tuple[DocumentRecord, RevisionRecord]]:
        """Those of the documents that exist, in that order, each with the revision that it shows."""
        for some in batched(names, DOCUMENTS_PER_READ):
            keys = [document_record_key(vessel_id, name) for name in some]
            documents = self.table.get_readable(DocumentRecord, keys)
            records = self.revisions(vessel_id, (each.shown for each in documents))
            yield from ((each, records[each.shown]) for each in documents)

    def current(self, vessel_id: str, document_type: str, document_id: str) -> tuple[DocumentRecord, RevisionRecord]:
        if (found := next(self.shown(vessel_id, [document_key(document_type, document_id)]), None)) is None:
            raise NotFound(NO_SUCH_DOCUMENT)
        return found

    def counting(self, shown: RevisionRecord, work: UnitOfWork | None = None) -> RevisionRecord | None:
        """A rejected correction leaves the last revision that was applied. `work` may be giving that its verdict."""
        if not shown.is_judged("REJECTED") or shown.revision.cancelled:
            return shown
        work, history = work or UnitOfWork(self.table), self.history(shown.vessel_id, shown.name.document_key)
        earlier = (
            work.get(RevisionRecord, key_of(each)) for each in reversed(history) if not each.is_judged("REJECTED")
        )
        return next((each for each in earlier if each and each.is_judged("APPLIED")), None)

    def numbered(self, document: DocumentRecord, shown: RevisionRecord, number: int) -> list[RevisionRecord]:
        """Two histories may share a number. The whole history is read only for an earlier revision of the ship's."""
        if shown.revision.number == number and not document.lineage.in_conflict:
            return [shown]
        if shown.owner == "erp":
            names = [Base(document.name, erp_revision_id(number))]
        else:
            history = self.history(document.vessel_id, document.name)
            names = [each.name for each in history if each.revision.number == number]
        found = self.revisions(document.vessel_id, names)
        return [found[name] for name in names if name in found]

    def history(self, vessel_id: str, name: str) -> list[RevisionRecord]:
        """Oldest first, and without the bodies."""
        found = self.table.partition(
            RevisionRecord, document_record_key(vessel_id, name).pk, KeyRange.under("revision")
        )
        return sorted((each.but(body=None) for each in found), key=lambda each: (each.revision.number, each.at))
