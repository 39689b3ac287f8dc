"""Which revision of its requisition a supply decision answers."""

from typing import Any

from towline import exact_json
from towline.errors import Invalid
from towline.vessel.codes import Code
from towline.vessel.documents.references import Answered
from towline.vessel.protocol.names import document_key
from towline.vessel.protocol.packet import Base
from towline.vessel.shore.register import DocumentRecord, Register, RevisionRecord


def _requisition(register: Register, vessel_id: str, body: Any) -> tuple[DocumentRecord, RevisionRecord] | None:
    return next(register.shown(vessel_id, [document_key("requisition", body["requisitionId"])]), None)


def _choices(body: Any) -> tuple[str, list[tuple[int, str | None]]]:
    return body["requisitionId"], [(line["line"], line.get("itemId")) for line in body["lines"]]


def to_answer(register: Register, vessel_id: str, body: Any, last: RevisionRecord | None, checked: bool) -> str | None:
    """The ID of the revision that the decision names, or else of the latest. A correction that chooses the same
    items for the same lines still answers what it did. After a restore, the requisition may not be back yet.
    A body that is stored already is not `checked` again."""
    if (found := _requisition(register, vessel_id, body)) is None:
        return None
    answered: RevisionRecord | None = found[1]
    if number := body.get("requisitionRevision"):
        if not (numbered := register.numbered(*found, number)):
            if not checked:
                return None
            message = f"requisitionRevision: the shore has no revision {number} of this requisition."
            raise Invalid(message, code=Code.BAD_DOCUMENT)
        answered = next((each for each in numbered if each.name == found[0].shown), numbered[-1])
    elif last and _choices(earlier := exact_json.loads(register.body(last))) == _choices(body):
        answered = _answered_by(register, last, earlier, *found)
    answered = answered or found[1]
    lines = len(exact_json.loads(register.body(answered)).get("lines", ()))
    for index, line in enumerate(body["lines"] if checked else ()):
        if not 1 <= line["line"] <= lines:
            raise Invalid(
                f"lines.{index}.line: revision {answered.revision.number} of the requisition has no line "
                f"{line['line']}. It has {lines}, counted from 1. For another revision, give requisitionRevision.",
                code=Code.BAD_DOCUMENT,
            )
    return answered.name.revision_id


def answered(register: Register, decision: RevisionRecord, body: Any) -> Answered | None:
    found = _requisition(register, decision.vessel_id, body)
    if not (found and (then := _answered_by(register, decision, body, *found))):
        return None
    now = None if found[1].revision.cancelled else exact_json.loads(register.body(found[1]))
    return Answered.of(then.revision.number, exact_json.loads(register.body(then)), now)


def _answered_by(
    register: Register, decision: RevisionRecord, body: Any, requisition: DocumentRecord, shown: RevisionRecord
) -> RevisionRecord | None:
    """Where the decision does not say, as under 0.1.0, it is the last revision that was ashore before it."""
    if decision.revision.answers:
        names = [Base(requisition.name, decision.revision.answers)]
    elif number := body.get("requisitionRevision"):
        return next(reversed(register.numbered(requisition, shown, number)), None)
    elif shown.at <= decision.at:
        return shown
    else:
        names = [each.name for each in register.history(decision.vessel_id, requisition.name) if each.at <= decision.at]
    if names[-1:] == [shown.name]:
        return shown
    return next(iter(register.revisions(decision.vessel_id, names[-1:]).values()), None)
