"""The shore's log, and how a ship's copy follows it.

Counters cannot tell a late file from a restored shore. So each entry has a random tag, the ship names the last entry
that it holds, and it takes only entries that continue from there.
"""

from collections.abc import Callable, Mapping
from typing import Annotated, Literal

from pydantic import Field

from towline.model import FailFast, Model
from towline.vessel.protocol.blobs import Blob
from towline.vessel.protocol.names import Checksum, Tag

MAX_REASON_CHARACTERS = 500
MAX_UNAPPLIED = 100
MAX_GAPS = 200

Verdict = Literal["APPLIED", "REJECTED"]
Position = Annotated[int, Field(ge=0, lt=10**10)]
_LETTERS: dict[Verdict | None, str] = {"APPLIED": "A", "REJECTED": "R", None: "-"}


class Result(Model):
    state: Verdict
    message: str | None = None


class Receipt(Model):
    """A result for each document of a packet, as one letter each; "-" where the verdict comes in a later receipt."""

    packet: Checksum
    results: str = Field(default="", pattern=r"^[AR-]*$", max_length=100_000)
    reasons: FailFast[dict[int, Annotated[str, Field(max_length=MAX_REASON_CHARACTERS)]]] = Field(default_factory=dict)
    refusal: str | None = Field(default=None, max_length=MAX_REASON_CHARACTERS)
    """The packet could not be read, which rejects all that it held."""

    @classmethod
    def of(cls, packet: str, results: Mapping[int, Result | None]) -> Receipt:
        found = [results.get(slot) for slot in range(max(results, default=-1) + 1)]
        reasons = {slot: one.message[:MAX_REASON_CHARACTERS] for slot, one in enumerate(found) if one and one.message}
        letters = "".join(_LETTERS[one.state if one else None] for one in found)
        return cls(packet=packet, results=letters, reasons=reasons)

    @classmethod
    def refusing(cls, packet: str, cause: str) -> Receipt:
        return cls(packet=packet, refusal=cause[:MAX_REASON_CHARACTERS])

    def result(self, slot: int) -> Result | None:
        if self.refusal:
            return Result(state="REJECTED", message=self.refusal)
        letter = self.results[slot : slot + 1]
        if letter not in ("A", "R"):
            return None
        return Result(state="APPLIED" if letter == "A" else "REJECTED", message=self.reasons.get(slot))


class Entry(Model):
    """One of three events: the shore stored a ship's packet or an attachment, the ERP wrote a packet, or a receipt
    was given. An entry with none is withheld from a ship that could not read it: a gap, to ask for once it can."""

    tag: Tag
    stored: Blob | None = None
    erp: Blob | None = None
    receipt: Receipt | None = None

    @property
    def is_gap(self) -> bool:
        return not (self.stored or self.erp or self.receipt)


class Cursor(Model):
    position: Position = 0
    tag: Tag = ""


class Progress(Cursor):
    """The ship's cursor, which acknowledges the ERP's packets, and its standing receipt for them: all up to
    `applied` have been applied, except those at the positions `unapplied`."""

    applied: Position = 0
    unapplied: FailFast[tuple[Position, ...]] = Field(default=(), max_length=MAX_UNAPPLIED)
    gaps: FailFast[tuple[Position, ...]] = Field(default=(), max_length=MAX_GAPS)
    """The first of the entries that were withheld from an earlier release of the ship."""

    @property
    def cursor(self) -> Cursor:
        return Cursor(position=self.position, tag=self.tag)

    def has_applied(self, position: int) -> bool:
        return position <= self.applied and position not in self.unapplied

    def or_further(self, other: Progress) -> Progress:
        """A late request takes nothing back."""
        return max(other, self, key=lambda each: (each.position, each.applied, -len(each.unapplied)))


class Snapshot(Cursor):
    """The catalogue as it stood at that entry, in packets of which the later wins. It spares a new ship the past."""

    packets: FailFast[tuple[Blob, ...]]


class LogPage(Model):
    """The shore's answer to a cursor: the entries after it or, if it is unknown, some of the shore's own tags."""

    after: Cursor
    entries: FailFast[tuple[Entry, ...]] = ()
    more: bool = False
    landmarks: FailFast[dict[Position, Tag]] | None = None
    snapshot: Snapshot | None = None
    """For an empty copy. `after` is then the snapshot's entry."""
    filled: FailFast[dict[Position, Entry]] = Field(default_factory=dict)
    """The ship's gaps."""

    @property
    def erp_packets(self) -> list[Blob]:
        named = (entry.erp for entry in (*self.filled.values(), *self.entries))
        return [*(self.snapshot.packets if self.snapshot else ()), *filter(None, named)]


def landmark_positions(cursor: Cursor, last: int) -> list[int]:
    """0, 1, 2, 4… entries back from the last position that both logs have."""
    top = min(cursor.position, last)
    return [top - back for back in (0, *(2**power for power in range(top.bit_length()))) if back < top]


def continuation(copy: Cursor, page: LogPage) -> tuple[Entry, ...]:
    """The entries that follow the last one of the ship's copy. A late or repeated reply may have none."""
    tags = [page.after.tag, *(entry.tag for entry in page.entries)]
    index = copy.position - page.after.position
    return page.entries[index:] if 0 <= index < len(tags) and tags[index] == copy.tag else ()


def cut_position(copy: Cursor, page: LogPage, tag_at: Callable[[int], str | None]) -> int | None:
    """Where to cut the copy back to, if the shore says that it does not know what is still the ship's cursor."""
    if page.landmarks is None or page.after != copy:
        return None
    return max((position for position, tag in page.landmarks.items() if tag_at(position) == tag), default=0)
