"""An export of the journals, which can be verified with nothing else at hand.

It is JSON Lines: each journal's segments in order, byte for byte, and last a line with their ends.
"""

from collections.abc import Iterable

from pydantic import ValidationError

from towline.audit.chain import JOURNALS, Head, follow, read_segment
from towline.model import Instant, Model


class Trailer(Model):
    exported_at: Instant
    heads: list[Head]


class Checked(Model):
    entries: int
    faults: list[str]
    heads: list[Head]


def check(lines: Iterable[bytes]) -> Checked:
    heads, entries, faults, trailer = {name: Head(journal=name) for name in map(str, JOURNALS)}, 0, [], None
    current = str(JOURNALS[0])
    for number, line in enumerate(lines, 1):
        text = line.rstrip(b"\r\n")
        if trailer is None and (trailer := _trailer(text)):
            continue
        named = read_segment(text)
        current = named.journal if named and named.journal in heads else current
        if trailer:
            faults += [f"Line {number} comes after the file's end."] if text else []
            continue
        heads[current], segment, fault = follow(heads[current], text)
        if named and segment is None:  # go on from what is there, so that one gap is one fault
            heads[current] = follow(Head(journal=current, number=named.number - 1), text).head
        entries += len(segment.entries) if segment else 0
        faults += [f"Line {number}: {fault}"] if fault else []
    if trailer is None:
        faults.append("The file lacks its last line, so it is cut short or is no export.")
    else:
        stated = {head.journal: head for head in trailer.heads}
        wrong = (name for name, head in heads.items() if stated.get(name) != head)
        faults += (
            f"The journal {name} does not end as the last line says, so its end was changed or cut." for name in wrong
        )
    return Checked(entries=entries, faults=faults, heads=list(heads.values()))


def _trailer(text: bytes) -> Trailer | None:
    try:
        return Trailer.model_validate_json(text) if text.startswith(b'{"exportedAt"') else None
    except ValidationError:
        return None
