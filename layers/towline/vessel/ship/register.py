"""The ship's documents. A write is local, and its revision is the registration that only a receipt closes."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from towline import exact_json
from towline.errors import Invalid, NotFound, Refused
from towline.vessel.codes import Code
from towline.vessel.documents.bodies import Cancellation
from towline.vessel.documents.references import Answered
from towline.vessel.documents.stock_facts import DATE_FIELDS, date_of, is_ahead
from towline.vessel.documents.types import MAX_ATTACHMENTS, State, body_text, is_urgent, same_content
from towline.vessel.protocol.lineage import Lineage
from towline.vessel.protocol.log import Result
from towline.vessel.protocol.packet import Attachment
from towline.vessel.ship import attachments
from towline.vessel.ship.health import revision_trouble
from towline.vessel.ship.packing import replaced_by
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.blobs import BlobState
from towline.vessel.ship.store.revision_rows import Marks, RevisionRow
from towline.vessel.ship.views import AttachmentState, Conflict, ConflictSide, Document


class Register:
    def __init__(self, db: Store) -> None:
        self._db = db

    def write(
        self,
        kind: str,
        name: str,
        body: Any,
        attach: Sequence[Path] = (),
        detach: Sequence[str] = (),
        urgent: bool = False,
        confirm_date: bool = False,
        files: list[Attachment] | None = None,
        revive: bool = True,
    ) -> bool:
        """Says whether it made a revision. Attachments stay with a document until they are replaced or detached,
        unless `files` are all that it is to have. Without `revive`, the same content leaves a cancellation."""
        text = body_text(body)
        body = self._db.types.accept(kind, name, text, "ship")
        self._db.revisions.reclaim(kind, name)
        shown = self._db.revisions.heads(kind, name)[:1]
        before = shown[0].attachments if shown else []
        if shown and not shown[0].is_sound:
            self._db.revisions.mark_damaged(shown[0].seq)
            before = [each for each in before if self._db.blobs.named(each.checksum)]
        marks = self._marks(kind, body, shown, confirm_date)
        if files is None:
            files = self._changed(before, attach, detach) if attach or detach else before
        urgent = urgent or is_urgent(kind, body)
        if shown and not (revive and shown[0].cancelled) and files == before and _has_body(shown[0], text, body):
            if urgent:
                self._db.revisions.make_urgent(shown[0].seq)
            return False
        self._db.revisions.add(kind, name, text, files, urgent, shown, marks)
        if any(each not in files for each in before):
            attachments.free_detached(self._db)
        return True

    def _marks(self, kind: str, body: Any, shown: list[RevisionRow], confirm_date: bool) -> Marks:
        """A count or a movement keeps its place in the order of writing for as long as it keeps its date."""
        if not self._db.types.is_built_in(kind) or (date := date_of(kind, body)) is None:
            return Marks()
        if shown and shown[0].is_sound and date == date_of(kind, exact_json.loads(shown[0].body)):
            return Marks(order=shown[0].marks.order, ahead=was_dated_ahead(shown[0], date))
        ahead = is_ahead(date, self._db.clock.now())
        if ahead and not confirm_date:
            raise Refused(
                f"{DATE_FIELDS[kind]} is {date}, over a day ahead of this computer's clock ({self._db.now()}). "
                "Correct the date. If it is right and the clock is wrong, confirm it: "
                "--confirm-date, or confirmDate in the API.",
                code=Code.DATED_AHEAD,
            ).because("datedAhead", date=date, clock=self._db.now())
        return Marks(order=self._db.revisions.next_order(), ahead=ahead)

    def cancel(self, kind: str, name: str, reason: str) -> None:
        """Cancelling again changes nothing. It is as urgent as what it calls off."""
        reason, row = Cancellation.read({"reason": reason}).reason, self._own(kind, name)
        if not row.cancelled:
            self._write_again(row, [row], row.marks._replace(cancelled=reason))

    def resend(self, kind: str, name: str) -> None:
        """As a new revision, since the first verdict on each one stands."""
        row = self._own(kind, name)
        if row.verdict != "REJECTED":
            raise Refused(f"Only a rejected document is sent again, and {kind} {name} is {_state(row)}.").because(
                "notRejected"
            )
        self._write_again(row, [row], row.marks)

    def _own(self, kind: str, name: str) -> RevisionRow:
        self._db.types.must_own(kind, "ship")
        row = self._sound(self.heads(kind, name)[0])
        if row.in_conflict:
            message = "Two histories changed this document. Choose one first: see `towline ship conflicts`."
            raise Refused(message, code=Code.CONFLICT)
        return row

    def _write_again(self, row: RevisionRow, replaced: list[RevisionRow], marks: Marks) -> None:
        self._db.revisions.add(row.type, row.id, row.body, row.attachments, row.urgent, replaced, marks)

    def _changed(self, before: list[Attachment], attach: Sequence[Path], detach: Sequence[str]) -> list[Attachment]:
        names = [file.name for file in attach]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise Invalid(f"Two attachments are named {twice}. Rename one.", code=Code.BAD_DOCUMENT)
        kept = {each.name: each for each in before if each.name not in detach}
        if len(kept.keys() | names) > MAX_ATTACHMENTS:
            raise Invalid(f"A document has at most {MAX_ATTACHMENTS} attachments.", code=Code.OVER_LIMIT)
        return list((kept | {file.name: self._db.blobs.attach(file) for file in attach}).values())

    def heads(self, kind: str, name: str) -> list[RevisionRow]:
        rows = self._db.revisions.heads(kind, name)
        if not rows:
            self._db.types.named(kind)
            raise NotFound(f"This ship has no {kind} with the ID {name!r}.")
        return rows

    def get(self, kind: str, name: str, revision_id: str | None = None) -> Document:
        """`revision_id` names one side of a conflict."""
        rows = [row for row in self.heads(kind, name) if revision_id in (None, row.revision_id)]
        if not rows:
            raise NotFound(f"That revision of {kind} {name} no longer stands.")
        return self.view(self._sound(rows[0]))

    def counting(self, shown: RevisionRow) -> RevisionRow | None:
        """The revision that stock is worked out from. A rejected correction leaves the last one that was applied."""
        rows = [self._sound(shown)]
        if shown.verdict == "REJECTED" and not shown.cancelled:
            rows = self._db.revisions.last_confirmed(shown.type, shown.id, similar=0)
        return rows[0] if rows and not self._sound(rows[0]).cancelled else None

    def _sound(self, row: RevisionRow) -> RevisionRow:
        if row.is_sound:
            return row
        marked = (revision_trouble(self._db, each).text for each in self._db.revisions.damaged() if each.seq == row.seq)
        unmarked = f"{row.type} {row.id}: Its copy on this ship is damaged. Run `towline ship check`."
        raise Refused(next(marked, unmarked), code=Code.COPY_DAMAGED)

    def view(self, row: RevisionRow) -> Document:
        state, body = _state(row), exact_json.loads(row.body) if row.is_sound else {}
        reason = row.cancelled if row.is_sound else None
        return Document(
            type=row.type,
            id=row.id,
            revision=row.number,
            revision_id=row.revision_id,
            state=state,
            body=body,
            receipt=Result(state=state, message=row.message) if state in ("APPLIED", "REJECTED") else None,
            attachments=[self._attachment_state(each) for each in row.attachments if row.is_sound],
            conflict=row.in_conflict,
            written_at=row.written_at,
            written_at_is_known=not row.came_back,
            damaged=not row.is_sound,
            cancelled=bool(reason),
            cancel_reason=reason,
            requisition=self._answered(row, body) if body and row.type == "supply_decision" else None,
        )

    def _answered(self, decision: RevisionRow, body: Any) -> Answered | None:
        name = body["requisitionId"]
        then = self._db.revisions.answered_by(decision, name, body.get("requisitionRevision"))
        if then is None or not then.is_sound:
            return None
        now = self.heads("requisition", name)[0]
        stands = now.is_sound and not now.cancelled
        return Answered.of(then.number, exact_json.loads(then.body), exact_json.loads(now.body) if stands else None)

    def _attachment_state(self, file: Attachment) -> AttachmentState:
        row = self._db.blobs.named(file.checksum)
        stored, held = (bool(row.position), row.held_ashore) if row else (False, ())
        ashore = file.size if stored else sum(end - start for start, end in held)
        return AttachmentState(
            name=file.name,
            size=file.size,
            sha256=file.sha256,
            bytes_ashore=ashore,
            stored_ashore=stored,
            bytes_aboard=row.bytes_here if row else 0,
            stored_aboard=bool(row and row.is_here),
            requested=bool(row and row.state is BlobState.WANTED),
        )

    def conflicts(self) -> list[Conflict]:
        """Where two histories changed one document, both are kept until a person chooses."""
        found = []
        for kind, name in self._db.revisions.in_conflict():
            ashore = self._shown_ashore(kind, name)
            sides = [
                ConflictSide(**dict(self.view(row)), keep=word, shown_ashore=row.revision_id == ashore)
                for word, row in self._choices(kind, name).items()
            ]
            found.append(Conflict(type=kind, id=name, versions=sides))
        return found

    def _shown_ashore(self, kind: str, name: str) -> str | None:
        """The shore goes by the same rule, in the order in which the revisions reached it."""
        lineage = Lineage()
        for row in self._db.revisions.in_order_of_arrival(kind, name):
            lineage = lineage.with_revision(str(row.revision_id), replaced_by(self._db, row, past_applied=True))
        return next(iter(lineage.heads), None)

    def _choices(self, kind: str, name: str) -> dict[str, RevisionRow]:
        mine, *others = self.heads(kind, name)
        return {"mine": mine} | {"other" if len(others) == 1 else str(row.revision_id): row for row in others}

    def resolve(self, kind: str, name: str, keep: str) -> None:
        """Writes a revision that replaces all that are in conflict, with the content of the one to keep."""
        choices = self._choices(kind, name)
        if len(choices) == 1:
            raise Refused("This document is in no conflict.").because("noConflict")
        for word, row in choices.items():
            if keep in (word, row.revision_id):
                self._write_again(self._sound(row), list(choices.values()), row.marks)
                return
        raise Invalid(f"Keep one of: {', '.join(choices)}. `towline ship conflicts` shows them.").because("noConflict")


def was_dated_ahead(row: RevisionRow, date: str) -> bool:
    """0.1.0 made no note of it."""
    return row.marks.ahead or (not row.order and is_ahead(date, datetime.fromisoformat(row.written_at)))


def _has_body(row: RevisionRow, text: str, body: Any) -> bool:
    return row.is_sound and (text == row.body or same_content(body, exact_json.loads(row.body)))


def _state(row: RevisionRow) -> State:
    if row.verdict:
        return row.verdict
    if row.log_position:
        return "TRANSFERRED"
    return "PACKED" if row.blob else "RECORDED"
