"""Which requisitions are open: those with a line that no supply decision answers as it now stands."""

from collections import defaultdict
from typing import Any

from towline import exact_json
from towline.model import Instant, Record, iso
from towline.store.records import IndexKey, Key, joined, stored_as
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.documents.bodies import URGENT_PRIORITIES
from towline.vessel.documents.types import same_content
from towline.vessel.protocol.names import document_key
from towline.vessel.protocol.packet import Base
from towline.vessel.shore import decisions
from towline.vessel.shore.office_views import LineSupply
from towline.vessel.shore.register import DocumentRecord, Register, RevisionRecord, document_record_key, revision_key

OPEN = "open requisitions"


class Supply(Record):
    """It may be there before its requisition, as after a restore."""

    vessel_id: str
    document_key: str
    decisions: tuple[str, ...] = ()
    """The keys of those that name it, or once did."""
    open_lines: int = 0
    urgent: bool = False
    since: Instant | None = None

    @property
    def position(self) -> str:
        return joined(
            "0" if self.urgent else "1", iso(self.since) if self.since else "", self.vessel_id, self.document_key
        )


class Decided(Record):
    """The requisition that a decision last named."""

    vessel_id: str
    document_key: str
    requisition_key: str


def _part_key(vessel_id: str, name: str, part: str) -> Key:
    return Key(document_record_key(vessel_id, name).pk, part)


stored_as(
    Supply,
    "supply",
    lambda it: _part_key(it.vessel_id, it.document_key, "supply"),
    lambda it: IndexKey(OPEN, it.position) if it.open_lines else None,
)
stored_as(Decided, "decided", lambda it: _part_key(it.vessel_id, it.document_key, "decided"))


def note_supply(work: UnitOfWork, register: Register, document: DocumentRecord, shown: RevisionRecord) -> None:
    vessel_id = document.vessel_id
    if document.type == "requisition":
        _count(work, register, vessel_id, document.name)
    elif document.type == "supply_decision":
        name = document_key("requisition", exact_json.loads(register.body(shown))["requisitionId"])
        before = work.get(Decided, _part_key(vessel_id, document.name, "decided"))
        work.put(Decided(vessel_id=vessel_id, document_key=document.name, requisition_key=name))
        _count(work, register, vessel_id, name, document.name)
        if before and before.requisition_key != name:
            _count(work, register, vessel_id, before.requisition_key)


def _shown(work: UnitOfWork, vessel_id: str, name: str) -> RevisionRecord | None:
    document = work.get(DocumentRecord, document_record_key(vessel_id, name))
    return work.get(RevisionRecord, revision_key(vessel_id, document.shown)) if document else None


def _count(work: UnitOfWork, register: Register, vessel_id: str, name: str, *more_decisions: str) -> None:
    """The record is always written, so that a requisition and its decision cannot change past each other."""
    supply = work.get(Supply, _part_key(vessel_id, name, "supply")) or Supply(vessel_id=vessel_id, document_key=name)
    supply = supply.but(decisions=tuple(dict.fromkeys((*supply.decisions, *more_decisions))), open_lines=0)
    if requisition := _standing(work, register, supply):
        body = exact_json.loads(register.body(requisition))
        open_lines = sum(line.open for line in _lines(work, register, supply, requisition))
        urgent = str(body.get("priority")).lower() in URGENT_PRIORITIES
        supply = supply.but(open_lines=open_lines, urgent=urgent, since=supply.since or requisition.at)
    work.put(supply)


def supply_of(register: Register, document: DocumentRecord) -> list[LineSupply]:
    """For each line of a requisition that stands."""
    work = UnitOfWork(register.table)
    supply = work.get(Supply, _part_key(document.vessel_id, document.name, "supply"))
    requisition = supply and _standing(work, register, supply)
    return _lines(work, register, supply, requisition) if supply and requisition else []


def _standing(work: UnitOfWork, register: Register, supply: Supply) -> RevisionRecord | None:
    shown = _shown(work, supply.vessel_id, supply.document_key)
    counting = shown and register.counting(shown, work)
    return counting if counting and not counting.revision.cancelled else None


def _lines(work: UnitOfWork, register: Register, supply: Supply, requisition: RevisionRecord) -> list[LineSupply]:
    lines = dict(enumerate(exact_json.loads(register.body(requisition))["lines"], 1))
    answers = defaultdict[int, list[dict[str, Any]]](list)
    for decision in filter(None, (_shown(work, supply.vessel_id, each) for each in supply.decisions)):
        for answer, then in _answered_lines(work, register, decision, requisition):
            outdated = not same_content(lines.get(answer["line"]), then)
            answers[answer["line"]].append(answer | {"decisionId": decision.revision.id, "outdated": outdated})
    return [
        LineSupply(line=number, open=all(each["outdated"] for each in answers[number]), decisions=answers[number])
        for number in lines
    ]


def _answered_lines(
    work: UnitOfWork, register: Register, decision: RevisionRecord, requisition: RevisionRecord
) -> list[tuple[dict[str, Any], Any]]:
    """Each line of the decision, with the requisition's line as it was then."""
    body = exact_json.loads(register.body(decision))
    if decision.revision.cancelled or body["requisitionId"] != requisition.revision.id:
        return []
    if answers := decision.revision.answers:
        key = revision_key(decision.vessel_id, Base(requisition.name.document_key, answers))
        then = work.get(RevisionRecord, key)
        lines = exact_json.loads(register.body(then)).get("lines", []) if then else []
    else:
        found = decisions.answered(register, decision, body)
        lines = found.lines if found else exact_json.loads(register.body(requisition))["lines"]
    return [(each, lines[each["line"] - 1]) for each in body["lines"] if 1 <= each["line"] <= len(lines)]
