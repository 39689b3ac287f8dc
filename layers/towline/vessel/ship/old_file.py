"""Reads an earlier file of the ship by every way that still works. Nothing comes out that fails its checksum."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from towline.errors import Invalid
from towline.vessel.protocol import packet
from towline.vessel.protocol.packet import Attachment, Revision
from towline.vessel.ship.packing import as_sent, replaced_by
from towline.vessel.ship.store import Store, Tables
from towline.vessel.ship.store.database import FileDamaged, explaining
from towline.vessel.ship.store.revision_rows import RevisionRow
from towline.vessel.ship.store.salvage import salvage


class Standing(NamedTuple):
    seq: int
    type: str
    id: str


class OldRevision(NamedTuple):
    revision: Revision
    """It names all its ancestors, since either end may have any of them as its last."""
    body: str
    urgent: bool
    was_confirmed: bool


@contextmanager
def opened(path: Path, db: Store) -> Iterator[OldFile]:
    with ExitStack() as stack:
        yield OldFile(path, db, stack)


def _attempt[T](tables: Tables | None, read: Callable[[Tables], T]) -> T | None:
    if tables:
        with suppress(FileDamaged, ValueError), explaining(tables.path):
            return read(tables)
    return None


class OldFile:
    def __init__(self, path: Path, db: Store, stack: ExitStack) -> None:
        self._path, self._db, self._stack = path, db, stack
        self._as_it_is: Tables | None = None
        with suppress(FileDamaged):
            self._as_it_is = stack.enter_context(closing(Tables(path, db.clock)))

    @cached_property
    def _salvaged(self) -> Tables:
        folder = self._stack.enter_context(TemporaryDirectory(prefix=".towline-", dir=self._db.path.parent))
        return self._stack.enter_context(closing(Tables(salvage(self._path, Path(folder)), self._db.clock)))

    def _read[T](self, read: Callable[[Tables], T]) -> T | None:
        """Salvages only once SQLite has failed on the file as it is."""
        if self._as_it_is:
            with suppress(FileDamaged, ValueError), explaining(self._path):
                return read(self._as_it_is)
        return _attempt(self._salvaged, read)

    def vessel_id(self) -> str | None:
        return self._read(lambda old: old.enrolment.vessel_id)

    def standing(self) -> tuple[list[Standing], bool]:
        """Oldest first. Also says whether those are surely all."""
        found = _attempt(self._as_it_is, lambda old: old.revisions.standing(by_index=False))
        if found is None:
            found = _attempt(self._as_it_is, lambda old: old.revisions.standing(by_index=True))
        listed = self._salvaged.revisions.standing(by_index=False) if found is None else found
        return sorted(map(Standing._make, listed)), found is not None

    def revision(self, standing: Standing) -> OldRevision | None:
        """From its row, or else from its packet."""
        row = self._read(lambda old: old.revisions.at(standing.seq))
        if row and not row.is_sound:
            row = _attempt(self._as_it_is, lambda old: _as_indexed(old, standing.seq))
        if row and row.is_sound:
            ancestors = self._read(lambda old: replaced_by(old, row, past_applied=True)) or row.replaces
            family = self._db.revisions.family(row.type, row.id)
            ancestors.sort(key=lambda each: each not in family)  # there may be too many to name
            return OldRevision(as_sent(row, ancestors), row.body, row.urgent, bool(row.verdict or row.log_position))
        revision_id = self.packed_ids.get(standing.seq)
        return self._in_packets.get(revision_id) if revision_id else None

    @cached_property
    def packed_ids(self) -> dict[int, str]:
        return self._read(lambda old: old.revisions.packed_ids()) or {}

    @cached_property
    def _in_packets(self) -> dict[str, OldRevision]:
        found: dict[str, OldRevision] = {}
        for row in self._read(lambda old: old.blobs.held()) or []:
            if row.origin == "ship" and row.database and (chunks := self._sound_chunks(row.checksum)):
                with suppress(Invalid):
                    for revision, body in self._unpacked(b"".join(chunks)):
                        found[str(revision.revision_id)] = OldRevision(revision, body, False, bool(row.position))
        return found

    def _unpacked(self, data: bytes) -> packet.Packet:
        def body(revision_id: str) -> str | None:
            rows = self._read(lambda old: old.revisions.packed(revision_id)), self._db.revisions.packed(revision_id)
            return next((row.body for row in rows if row and row.is_sound), None)

        return packet.read(data, {base: text for base in packet.bases_of(data) if (text := body(base.revision_id))})

    def was_stored_ashore(self, file: Attachment) -> bool:
        row = self._read(lambda old: old.blobs.named(file.checksum))
        return bool(row and row.position)

    def chunks(self, file: Attachment) -> Iterator[bytes] | None:
        return self._sound_chunks(file.checksum)

    def _sound_chunks(self, checksum: str) -> Iterator[bytes] | None:
        def read(old: Tables) -> Iterator[bytes] | None:
            row = old.blobs.named(checksum)
            return old.blobs.chunks(row.seq) if row and old.blobs.is_sound(row) else None

        return self._read(read)


def _as_indexed(old: Tables, seq: int) -> RevisionRow | None:
    """The index has a copy of the type and the ID, which SQLite takes for the row's when it comes that way."""
    names = ((kind, name) for each, kind, name in old.revisions.standing(by_index=True) if each == seq)
    return next((row for name in names for row in old.revisions.heads(*name) if row.seq == seq), None)
