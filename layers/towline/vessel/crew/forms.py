"""Saves what a person filled in: one revision with its files, or nothing."""

from pathlib import Path
from typing import Any

from pydantic import Field

from towline import exact_json
from towline.errors import Fault, Invalid, Problem, Refused, more_fields
from towline.model import Input
from towline.sheets.values import typed_number
from towline.vessel.codes import Code
from towline.vessel.crew.uploads import FileId, Uploads
from towline.vessel.documents.types import MAX_ATTACHMENTS
from towline.vessel.protocol.packet import Attachment
from towline.vessel.ship import Document, Ship
from towline.vessel.ship.store.revision_rows import RevisionRow

MOST_FAULTS = 8


class FormFile(Attachment):
    upload_id: FileId | None = None
    """Absent for one that the document has."""


class Form(Input):
    form_id: FileId
    """Tells a second try of this form from another person's save."""
    base: str | None = Field(default=None, max_length=64)
    """The ID of the revision that was edited. Absent for a new document."""
    body: dict[str, Any]
    """A quantity or a reading that is text is read as a person typed it. `extra` stays as it is."""
    attachments: list[FormFile] = Field(default_factory=list)
    confirm_date: bool = False


def save(ship: Ship, kind: str, name: str, form: Form) -> Document:
    """A rejected document that is saved unchanged is sent again."""
    body, uploads = _with_numbers(form.body), Uploads(ship.db)
    last_save = uploads.file(f"{form.form_id}.saved")
    with ship.db.transaction():
        shown = next(iter(ship.db.revisions.heads(kind, name)), None)
        if shown and shown.revision_id not in (form.base, last_save.read_text() if last_save.exists() else ""):
            message = "Someone else has changed this document meanwhile. Read it again, and save on top of that."
            raise Refused(message, code=Code.CHANGED_MEANWHILE)
        if shown and shown.is_sound:
            body |= {field: value for field, value in exact_json.loads(shown.body).items() if field == "extra"}
        files = _attached(ship, uploads, form.attachments, shown)
        is_new = ship.register.write(kind, name, body, confirm_date=form.confirm_date, files=files)
        if not is_new and shown and shown.verdict == "REJECTED" and shown.revision_id == form.base:
            ship.register.resend(kind, name)
        document = ship.register.get(kind, name)
        if document.revision_id != form.base:
            last_save.write_text(str(document.revision_id))
    for each in form.attachments:
        if each.upload_id:
            uploads.drop(each.upload_id)
    ship.db.shrink()
    return document


def _attached(ship: Ship, uploads: Uploads, wanted: list[FormFile], shown: RevisionRow | None) -> list[Attachment]:
    if len(wanted) > MAX_ATTACHMENTS:
        error = Invalid(f"A document has at most {MAX_ATTACHMENTS} attachments.", code=Code.OVER_LIMIT)
        raise error.because("tooManyFiles", most=MAX_ATTACHMENTS)
    if len({each.name for each in wanted}) < len(wanted):
        raise Invalid("Two attachments have the same name. Rename one.", code=Code.BAD_DOCUMENT)
    files, known = [], {(each.sha256, each.size) for each in shown.attachments} if shown else set()
    for each in wanted:
        if each.upload_id and uploads.file(each.upload_id).exists():
            kept = ship.db.blobs.keep(Path("upload"), uploads.chunks(each.upload_id))
            known.add((kept.sha256, kept.size))
        if (each.sha256, each.size) not in known:
            message = f"The file {each.name} is no longer here. Attach it again."
            raise Invalid(message, code=Code.BAD_DOCUMENT).because("fileGone", name=each.name)
        files.append(Attachment.part_of(each))
    return files


def _with_numbers(body: dict[str, Any]) -> dict[str, Any]:
    faults: list[tuple[list[str], Fault]] = []

    def read(value: Any, *path: str) -> Any:
        try:
            return typed_number(value) if isinstance(value, str) else value
        except Fault as fault:
            faults.append((list(path), fault))
            return value

    def line(each: Any, *path: str) -> Any:
        has_one = isinstance(each, dict) and "quantity" in each
        return each | {"quantity": read(each["quantity"], *path, "quantity")} if has_one else each

    body = dict(body)
    for field in ("lines", "partsUsed"):
        if isinstance(body.get(field), list):
            body[field] = [line(each, field, str(index)) for index, each in enumerate(body[field])]
    if isinstance(body.get("values"), dict):
        body["values"] = {name: read(value, "values", name) for name, value in body["values"].items()}
    if faults:
        faults, more = faults[:MOST_FAULTS], len(faults) - MOST_FAULTS
        problems = [Problem(fault.problem.kind, fault.problem.details | {"path": path}) for path, fault in faults]
        message = "; ".join(f"{'.'.join(path)} {fault}" for path, fault in faults)
        raise Invalid(message, code=Code.BAD_DOCUMENT, problems=problems + more_fields(more))
    return body
