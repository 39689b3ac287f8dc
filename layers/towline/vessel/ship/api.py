"""The ship's Python API. Use one `Ship` for each thread; any number may share the file."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO, Any, Self

from towline.clock import Clock
from towline.errors import Invalid, NotFound, Refused, TowlineError
from towline.settings import base_url
from towline.vessel.codes import Code
from towline.vessel.documents.stock import StockDifference
from towline.vessel.protocol.enrolment import Enrolment
from towline.vessel.ship import addresses, airtime, attachments, backups, health, recovery, restoring, stock
from towline.vessel.ship.register import Register
from towline.vessel.ship.store import Store, database
from towline.vessel.ship.views import (
    AttachmentState,
    Conflict,
    Document,
    Imported,
    Restored,
    Status,
    SyncResult,
    Unsent,
)
lazy from towline.vessel.ship import files
lazy from towline.vessel.ship.exchange import Exchange
lazy from towline.vessel.ship.link import Link
lazy from towline.vessel.ship.sync import Sync

AnyPath = str | PathLike[str]
QUICK_CHECK_BYTES = 2 * 1024 * 1024
MAX_TROUBLES = 20


class Ship:
    def __init__(self, db: Store) -> None:
        self.db, self.register = db, Register(db)

    @classmethod
    def create(cls, path: AnyPath, enrolment: Enrolment | Mapping[str, Any], clock: Clock | None = None) -> Self:
        """Makes the database, with its permanent ID. It never overwrites one."""
        database.create(Path(path), _enrolment(enrolment), clock or Clock())
        return cls.open(path, clock)

    @classmethod
    def open(cls, path: AnyPath, clock: Clock | None = None) -> Self:
        return cls(Store(Path(path), clock or Clock()))

    @staticmethod
    def restore(path: AnyPath, backup: AnyPath, clock: Clock | None = None) -> Restored:
        """Goes back to a backup, whether the database is in use, damaged or gone."""
        return restoring.restore(Path(path), Path(backup), clock or Clock())

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def exchange(self) -> Exchange:
        return Exchange(self.db)

    def put(
        self,
        type: str,
        id: str,
        body: Mapping[str, Any],
        *,
        attach: Sequence[AnyPath] = (),
        detach: Sequence[str] = (),
        urgent: bool = False,
        confirm_date: bool = False,
    ) -> Document:
        """Writes a document, without touching the network. The same content again makes no new revision. A count or
        a movement that is dated over a day ahead of the clock needs `confirm_date`."""
        with self.db.transaction():
            self.register.write(type, id, body, [Path(each) for each in attach], detach, urgent, confirm_date)
            document = self.register.get(type, id)
        if attach or detach:
            self.db.shrink()
        return document

    def put_many(
        self, documents: Iterable[tuple[str, str, Mapping[str, Any]]], *, confirm_date: bool = False
    ) -> Imported:
        """Writes all of them, or none. The same import again undoes no cancellation."""
        results = Counter[tuple[bool, bool]]()
        with self.db.transaction():
            for kind, name, body in documents:
                was_cancelled = self.db.revisions.is_cancelled(kind, name)
                results[
                    self.register.write(kind, name, body, confirm_date=confirm_date, revive=False), was_cancelled
                ] += 1
        return Imported(
            written=results[True, False] + results[True, True],
            unchanged=results[False, False] + results[False, True],
            still_cancelled=results[False, True],
            revived=results[True, True],
        )

    def cancel(self, type: str, id: str, reason: str) -> Document:
        """The document stays readable, and no longer counts. Writing it again makes it live."""
        self.shown(type, id)  # mends it, if it is damaged
        with self.db.transaction():
            self.register.cancel(type, id, reason)
            return self.register.get(type, id)

    def resend(self, type: str, id: str) -> Document:
        """Sends a rejected document again, unchanged."""
        self.shown(type, id)
        with self.db.transaction():
            self.register.resend(type, id)
            return self.register.get(type, id)

    def fetch(self, type: str, id: str, name: str, *, stop: bool = False) -> Document:
        """Has the next sync bring an attachment that is not on board, or with `stop` calls that off."""
        file = self._attachment(type, id, name)
        with self.db.transaction():
            (attachments.call_off if stop else attachments.ask_for)(self.db, file)
            return self.register.get(type, id)

    def _attachment(self, type: str, id: str, name: str, revision_id: str | None = None) -> AttachmentState:
        self.shown(type, id)  # mends it, if it is damaged
        with self.db.transaction(write=False):
            named = {each.name: each for each in self.register.get(type, id, revision_id).attachments}
        if name not in named:
            raise NotFound(f"{type} {id} has no attachment {name!r}. It has: {', '.join(named) or 'none'}.")
        return named[name]

    def get(self, type: str, id: str) -> Document:
        """Raises for a damaged document that cannot be mended aboard."""
        if not (document := self.shown(type, id)).damaged:
            return document
        with self.db.transaction(write=False):
            return self.register.get(type, id)

    def shown(self, type: str, id: str) -> Document:
        """Like `get`, but a damaged document is returned as such."""
        with self.db.transaction(write=False):
            document = self.register.view(self.register.heads(type, id)[0])
        if not document.damaged:
            return document
        health.check_document(self.db, type, id)
        with self.db.transaction(write=False):
            return self.register.view(self.register.heads(type, id)[0])

    def documents(self, type: str | None = None) -> Iterator[Document]:
        """In order of type and ID, one at a time."""
        with self.db.noting_damage():
            if type:
                self.db.types.named(type)
            for row in self.db.revisions.shown(type):
                if row.is_sound:
                    yield self.register.view(row)
                else:  # this connection is in the middle of a read, and cannot write
                    with Ship.open(self.db.path, self.db.clock) as writer:
                        mended = writer.shown(row.type, row.id)
                    yield mended

    def read_attachment(self, type: str, id: str, name: str, into: IO[bytes], revision_id: str | None = None) -> None:
        """Writes nothing unless the attachment matches its checksum. `revision_id` names one side of a conflict."""
        file = self._attachment(type, id, name, revision_id)
        checksum = file.checksum
        with self.db.transaction(write=False):
            row = self.db.blobs.named(checksum)
            if row and row.is_here and self.db.blobs.is_sound(row):
                into.writelines(self.db.blobs.chunks(row.seq))
                return
        if row and row.is_here:
            health.note(self.db, [], [row])
        with self.db.transaction(write=False):
            if (row := self.db.blobs.named(checksum)) and row.trouble:
                raise Refused(f"{name}: {row.trouble}", code=Code.COPY_DAMAGED)
        advice = "Sync to bring the rest." if file.requested else "Ask for it with `towline ship fetch`, and sync."
        raise NotFound(f"{file.bytes_aboard:,} of the {file.size:,} bytes of {name} are on board. {advice}").because(
            "notAboard"
        )

    def conflicts(self) -> list[Conflict]:
        with self.db.transaction(write=False):
            names = self.db.revisions.in_conflict()
        for kind, name in names:
            health.check_document(self.db, kind, name)
        with self.db.transaction(write=False):
            return self.register.conflicts()

    def resolve(self, type: str, id: str, keep: str) -> Document:
        with self.db.transaction():
            self.register.resolve(type, id, keep)
            return self.register.get(type, id)

    def stock(self) -> list[StockDifference]:
        """Physical against book stock."""
        return list(stock.report(self.db))

    def check(self) -> Status:
        """Reads the whole file, and mends what can be mended aboard. The status says what is left."""
        health.check_and_record(self.db)
        return self.status(check_up_to_bytes=0)

    def status(self, check_up_to_bytes: int = QUICK_CHECK_BYTES) -> Status:
        """A file up to that size is checked now. Of a larger one, it shows the damage that has been found."""
        faults = []
        if self.db.size <= check_up_to_bytes:
            try:
                health.check(self.db)
            except database.FileDamaged as error:  # the file may not have taken the note
                faults.append(health.Trouble("FILE_DAMAGED", str(error)))
        with self.db.transaction(write=False):
            enrolment, (unclosed, rejected, conflicts) = self.db.enrolment, self.db.revisions.counts()
            troubles = list(dict.fromkeys([*faults, *health.troubles(self.db)]))
            return Status(
                database_id=self.db.id,
                vessel_id=enrolment.vessel_id,
                name=enrolment.name,
                url=addresses.in_use(self.db),
                open=unclosed,
                rejected=rejected,
                conflicts=conflicts,
                bytes_to_send=self.exchange.bytes_to_send(),
                bytes_to_fetch=self.db.blobs.bytes_wanted(),
                last_contact=self.db.setting("lastContact"),
                bytes_sent=self.db.setting("bytesSent") or 0,
                bytes_received=self.db.setting("bytesReceived") or 0,
                bytes_this_month=airtime.used_this_month(self.db),
                monthly_cap=self.db.setting("monthlyCap"),
                held_back=airtime.allowed(self.db).held_back,
                last_check=self.db.setting("lastCheck"),
                alerts=list(dict.fromkeys(each.alert for each in troubles if each.alert)),
                troubles=[each.text for each in troubles[:MAX_TROUBLES]]
                + ([f"And {len(troubles) - MAX_TROUBLES:,} more."] if len(troubles) > MAX_TROUBLES else []),
            )

    def sync(
        self,
        url: str | None = None,
        *,
        wait: float | None = None,
        max_bytes: int | None = None,
        link: Link | None = None,
        report: Callable[[int, int | None], object] = lambda done, total: None,
    ) -> SyncResult:
        """Exchanges until the shore has everything. With `wait` it also outlasts a failing link, and stays for the
        receipts, for so many seconds. A link that is down is a result, not an error. A `link` that is given stays
        connected for the next sync."""
        with self.db.noting_damage(), nullcontext(link) if link else Link() as connection:
            return Sync(self.db, connection, url and shore_url(url), wait, max_bytes).run(report)

    def set_monthly_cap(self, most_bytes: int | None) -> None:
        """Near the cap, attachments wait, then routine documents, and at last urgent ones."""
        with self.db.transaction():
            airtime.set_cap(self.db, most_bytes)

    def send_file(self, into: IO[bytes], max_bytes: int | None = None) -> int:
        """Writes all that the shore has not confirmed. Returns the bytes written."""
        return files.write_requests(self.exchange, into, max_bytes)

    def send_files(self, max_bytes: int) -> Iterator[bytes]:
        """The same, as the contents of files of at most that size. They may arrive in any order, or not at all."""
        files.check_size(max_bytes)
        files.pack_everything(self.exchange)
        return files.split_requests(self.exchange, max_bytes, {})

    def receive_file(self, file: IO[bytes]) -> None:
        """Takes in the shore's answer. A file may come twice, late or out of order."""
        files.read_replies(self.exchange, file)

    def backup(self, target: AnyPath) -> None:
        """A verified copy. If anything is damaged, it raises and leaves no file."""
        backups.backup(self.db, Path(target))

    def recover(self, kept: AnyPath) -> Unsent:
        """Brings over what the database lacks from an earlier file of the ship. Doing so twice changes nothing."""
        return recovery.recover(self.db, Path(kept))

    def rekey(self, enrolment: Enrolment | Mapping[str, Any]) -> None:
        """Takes the enrolment of a rotation or a replacement. The key before it still opens replies on their way."""
        new = _enrolment(enrolment)
        with self.db.transaction():
            old = self.db.enrolment
            if new.vessel_id != old.vessel_id:
                raise Invalid(f"That enrolment is for the vessel {new.vessel_id}, and this is {old.vessel_id}.")
            if new.key != old.key:
                self.db.set("previousKey", old.key)
                self.db.set("refusal", None)
            self.db.set("enrolment", new.but(types=old.types | new.types).model_dump_json())


def shore_url(url: str) -> str:
    try:
        return base_url(url)
    except ValueError as error:
        raise Invalid(f"The shore's URL {error}.") from None


def _enrolment(given: Enrolment | Mapping[str, Any]) -> Enrolment:
    """Takes the shore's whole reply as well as its `data`."""
    if isinstance(given, Enrolment):
        return given
    try:
        return Enrolment.read(given.get("data") or given)
    except TowlineError as error:
        raise Invalid(f"This is no enrolment ({error}). Get one with `towline vessel add`.") from None
