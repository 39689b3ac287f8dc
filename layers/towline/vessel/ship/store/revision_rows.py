"""A revision as the ship's queries give it."""

import json
import re
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

from towline.vessel.protocol.log import Verdict
from towline.vessel.protocol.packet import Attachment

REVISION_ID = re.compile(r"[A-Za-z0-9_-]{12}")


class Marks(NamedTuple):
    """What a revision of the ship's carries beside its body and attachments."""

    cancelled: str | None = None
    order: int = 0
    ahead: bool = False


class RevisionRow(NamedTuple):
    seq: int
    type: str
    id: str
    number: int
    revision_id: str | None
    replaces_json: str
    attachments_json: str
    urgent: bool
    written_at: str
    blob: int | None
    verdict: Literal[Verdict, "RECEIVED"] | None
    message: str | None
    body: str
    cancelled: str | None
    order: int | None
    ahead: int | None
    answers: str | None
    came_back: int | None
    log_position: int | None
    is_sound: bool
    in_conflict: bool = False

    @property
    def marks(self) -> Marks:
        return Marks(self.cancelled, self.order or 0, bool(self.ahead))

    @property
    def minute(self) -> int:
        """0 where the time of writing is not known. No checksum covers it."""
        with suppress(TypeError, ValueError):
            return (
                0
                if self.came_back
                else min(max(int(datetime.fromisoformat(self.written_at).timestamp()) // 60, 0), 2**31 - 1)
            )
        return 0

    @property
    def replaces(self) -> list[str]:
        return REVISION_ID.findall(self.replaces_json)

    @property
    def attachments(self) -> list[Attachment]:
        text = self.attachments_json
        try:
            return [] if text == "[]" else [Attachment.model_validate(each) for each in json.loads(text)]
        except ValueError:
            if self.is_sound:
                raise
            return []


class DamagedRevision(NamedTuple):
    seq: int
    type: str
    id: str
    stands: bool
    from_erp: bool
    packet: str | None
    slot: int


class Relative(NamedTuple):
    """A revision's place in its document's history, without the body, which may have megabytes."""

    replaces: list[str]
    seq: int
    is_head: bool
    is_packed: bool
    verdict: str | None
