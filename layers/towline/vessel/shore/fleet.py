"""Vessels, their keys, and the database that each is bound to. They have a table of their own, so that restoring
the documents revives no revoked key."""

import secrets
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Annotated

from pydantic import Field

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.errors import NotFound, Refused, described
from towline.model import Id, Input, Instant, Model, Name, Record, digest
from towline.settings import Vessel as VesselSettings
from towline.store.records import Key, joined, key_of, stored_as
from towline.store.table import WHOLE, KeyRange, Table
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.codes import Code
from towline.vessel.protocol.enrolment import Enrolment
from towline.vessel.protocol.frames import KEY_BYTES
from towline.vessel.protocol.names import as_name
from towline.vessel.protocol.packet import CONTRACT_VERSION

VESSELS = "vessels"
VESSEL_ID_BYTES = 5
DEFAULT_OVERLAP_SECONDS = 120 * 86400  # longer than a voyage
MAX_KEYS = 20
_TO_TAKE_OVER = "If that one is lost, run `towline vessel replace` ashore, and `towline ship rekey` with its file."

Imo = Annotated[
    str,
    Field(
        pattern=described(r"^(IMO ?)?[0-9]{7}$", "must be seven digits, such as 9074729"), coerce_numbers_to_str=True
    ),
]


class NewVessel(Input):
    name: Name
    imo: Imo | None = None


class AddedVessel(NewVessel):
    request_id: Id | None = Field(default=None, description="A repeat with the same one adds no second vessel")


class VesselKey(Model):
    key: str = Field(repr=False)
    expires_at: Instant | None = None


class Vessel(Record):
    vessel_id: str
    name: str
    imo: str | None = None
    issued: tuple[VesselKey, ...] = ()
    """Its keys, the newest first. None are left once the vessel is revoked."""
    database_id: str | None = None
    replaced_databases: tuple[str, ...] = ()
    """Those that 0.1.0 replaced. It left them their key, so they are refused by name."""

    def keys_at(self, now: datetime) -> list[VesselKey]:
        return [each for each in self.issued if each.expires_at is None or each.expires_at > now]


def vessel_key(vessel_id: str) -> Key:
    return Key(VESSELS, joined("vessel", vessel_id))


stored_as(Vessel, "vessel", lambda vessel: vessel_key(vessel.vessel_id))


def _new_key() -> VesselKey:
    return VesselKey(key=as_name(secrets.token_bytes(KEY_BYTES)))


def _known(vessel: Vessel | None) -> Vessel:
    if vessel is None:
        raise NotFound("No vessel has this ID. `towline vessel list` shows the fleet.")
    return vessel


class Fleet:
    def __init__(self, table: Table, api_url: str, settings: VesselSettings) -> None:
        self.types, self.announced_url = dict(settings.types), settings.url
        self.table, self._url, self._clock = table, settings.url or api_url, table.clock

    def find(self, vessel_id: str) -> Vessel | None:
        return self.table.get(Vessel, vessel_key(vessel_id))

    def get(self, vessel_id: str) -> Vessel:
        return _known(self.find(vessel_id))

    def listed(self, key_range: KeyRange = WHOLE) -> Iterator[Vessel]:
        return self.table.partition(Vessel, VESSELS, key_range)

    def add(self, wanted: AddedVessel, caller: Caller) -> Enrolment:
        own_id = wanted.request_id and digest(f"{caller.name}\0{wanted.request_id}", 2 * VESSEL_ID_BYTES)

        def register(work: UnitOfWork) -> Vessel:
            if own_id and (known := work.get(Vessel, vessel_key(own_id))):
                message = (
                    f"The vessel {known.name} was added already, as {known.vessel_id}. Rotate its key to get a file."
                )
                raise Refused(message).because("vesselAdded", name=known.name)
            vessel = Vessel(
                vessel_id=own_id or self._clock.random_id(VESSEL_ID_BYTES),
                issued=(_new_key(),),
                name=wanted.name,
                imo=wanted.imo,
            )
            audit(work, vessel.vessel_id, "VESSEL_ADDED", Attribution(actor=caller.name), detail=vessel.name)
            return work.put(vessel)

        return self._enrolment(self.table.change(register))

    def rename(self, vessel_id: str, wanted: NewVessel, by: Attribution) -> Vessel:
        """An IMO number that is left out stays, and a null clears it."""
        changes = wanted.model_dump(exclude_unset=True, by_alias=False)
        return self._change(vessel_id, "VESSEL_RENAMED", by, lambda vessel: vessel.but(**changes))

    def rotate_key(self, vessel_id: str, overlap_seconds: float, by: Attribution) -> Enrolment:
        def rotate(vessel: Vessel) -> Vessel:
            end = self._clock.after(overlap_seconds)
            older = [
                each.but(expires_at=min(each.expires_at or end, end)) for each in vessel.keys_at(self._clock.now())
            ]
            if len(older) >= MAX_KEYS and overlap_seconds:
                raise Refused(f"{MAX_KEYS} keys of this vessel are still valid. Rotate with no overlap to end them.")
            return vessel.but(issued=(_new_key(), *older))

        return self._enrolment(self._change(vessel_id, "KEY_ROTATED", by, rotate))

    def revoke(self, vessel_id: str, by: Attribution) -> Vessel:
        return self._change(vessel_id, "KEYS_REVOKED", by, lambda vessel: vessel.but(issued=()))

    def replace(self, vessel_id: str, by: Attribution) -> Enrolment:
        """Ends every key at once, and frees the vessel for the first database that makes contact with the new one."""

        def unbind(vessel: Vessel) -> Vessel:
            if not vessel.issued:
                raise Refused("The vessel is revoked. To let it back in, run `towline vessel rotate-key` first.")
            return vessel.but(database_id=None, replaced_databases=(), issued=(_new_key(),))

        return self._enrolment(self._change(vessel_id, "DATABASE_REPLACED", by, unbind))

    def bind(self, vessel: Vessel, database_id: str) -> None:
        """The first database to make contact is the vessel's. Any other is refused."""

        def first_contact(work: UnitOfWork) -> Vessel:
            current = _known(work.get(Vessel, key_of(vessel)))
            if current.database_id is not None or database_id in current.replaced_databases:
                return current
            audit(work, vessel.vessel_id, "DATABASE_BOUND", detail=database_id)
            return work.put(current.but(database_id=database_id))

        bound = self.table.change(first_contact, [vessel])
        if database_id in bound.replaced_databases:
            message = "An operator has replaced this database with another."
            raise Refused(f"{message} {_TO_TAKE_OVER}", code=Code.OTHER_DATABASE)
        if bound.database_id != database_id:
            message = f"The vessel is bound to the database {bound.database_id}, and this is {database_id}."
            raise Refused(f"{message} {_TO_TAKE_OVER}", code=Code.OTHER_DATABASE)

    def _change(self, vessel_id: str, action: str, by: Attribution, change: Callable[[Vessel], Vessel]) -> Vessel:
        def commit(work: UnitOfWork) -> Vessel:
            vessel = change(_known(work.get(Vessel, vessel_key(vessel_id))))
            audit(work, vessel_id, action, by, detail=vessel.name)
            return work.put(vessel)

        return self.table.change(commit)

    def _enrolment(self, vessel: Vessel) -> Enrolment:
        return Enrolment(
            vessel_id=vessel.vessel_id,
            name=vessel.name,
            key=vessel.issued[0].key,
            url=self._url,
            types=self.types,
            reads=CONTRACT_VERSION,
        )
