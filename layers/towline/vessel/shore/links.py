"""Keeps each of a ship's own IDs to one link."""

from typing import Any

from towline.errors import Refused
from towline.model import Record
from towline.store.records import Key, joined, stored_as
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.codes import Code
from towline.vessel.documents.references import LINK_FIELDS
from towline.vessel.shore.register import DocumentRecord


class Linked(Record):
    vessel_id: str
    type: str
    own_id: str
    link_id: str


def _key(vessel_id: str, kind: str, own_id: str) -> Key:
    return Key(joined("linked", vessel_id, kind, own_id))


stored_as(Linked, "linked", lambda it: _key(it.vessel_id, it.type, it.own_id))


def relink(work: UnitOfWork, link: DocumentRecord, before: Any | None, after: Any | None) -> None:
    """Each is the link's body, or None where it is absent or cancelled."""
    own, theirs = LINK_FIELDS[link.type]
    if before and work.get(Linked, key := _key(link.vessel_id, link.type, str(before.get(own)))):
        work.delete(key)
    if not after:
        return
    if after[own] == after[theirs]:
        raise Refused(f"{own} and {theirs} are the same, so no link is needed.", code=Code.BAD_DOCUMENT)
    for field in (own, theirs):  # with the second, no links can form a circle
        if other := work.get(Linked, _key(link.vessel_id, link.type, after[field])):
            message = f"{field}: {after[field]} is linked already, by the {link.type} {other.link_id}."
            raise Refused(f"{message} Change or cancel that one.", code=Code.BAD_DOCUMENT)
    work.put(Linked(vessel_id=link.vessel_id, type=link.type, own_id=after[own], link_id=link.id))
