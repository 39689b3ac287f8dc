"""The journal's format: numbered segments of audit entries, each of which holds the hash of the one before.

A segment is one line of JSON, and its hash is the hex SHA-256 of that line without its end.
"""

import hashlib
from typing import Literal, NamedTuple, get_args

from pydantic import ValidationError

from towline.audit.model import AuditEntry, AuditFacts
from towline.model import Instant, Model

JournalName = Literal["firstleg", "finance", "vessel", "fleet", "access"]
JOURNALS: tuple[JournalName, ...] = get_args(JournalName)


class JournalEntry(AuditFacts):
    copies: tuple[str, ...] = ()
    """Of the attached records, each as JSON."""

    def as_stored(self, segment: int) -> AuditEntry:
        return AuditEntry(**dict(AuditFacts.part_of(self)), segment=segment)


class Segment(Model):
    format: Literal[1]
    journal: str
    number: int
    previous: str
    at: Instant
    intake: bool = False
    """Its entries are from before the journal began."""
    entries: list[JournalEntry]


class Head(Model):
    """Where a journal ends. Whoever keeps this can tell later whether anything up to it has changed."""

    journal: str
    number: int = 0
    digest: str = ""


class Link(NamedTuple):
    head: Head
    segment: Segment | None
    fault: str | None


def read_segment(text: bytes) -> Segment | None:
    try:
        return Segment.model_validate_json(text)
    except ValidationError:
        return None


def follow(head: Head, text: bytes | None) -> Link:
    """Reads the segment after `head`, and says what is wrong with it."""
    after = head.but(number=head.number + 1, digest=hashlib.sha256(text).hexdigest() if text else "")
    name = f"Segment {after.number} of the journal {head.journal}"
    if (segment := read_segment(text or b"")) is None:
        return Link(after, None, f"{name} {'is missing' if text is None else 'cannot be read'}.")
    if (segment.journal, segment.number) != (head.journal, after.number):
        return Link(after, None, f"{name} is missing; segment {segment.number} of {segment.journal} is in its place.")
    if head.digest and segment.previous != head.digest:
        return Link(after, segment, f"{name} does not follow from segment {head.number}, so one of them was changed.")
    return Link(after, segment, None)
