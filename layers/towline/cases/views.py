"""Cases as people read them: grouped by cause, or one in full with its bodies compared."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import simplejson

from towline import exact_json
from towline.cases.advice import advised_action, next_step
from towline.cases.model import MAX_ATTEMPTS_KEPT, Action, Attempt, Case, CaseSummary, Evidence
from towline.errors import Invalid
from towline.model import Instant, Model, clipped

MAX_SHOWN_CHARACTERS = 64 * 1024
MAX_DIFFERENCES = 200
MAX_VALUE_CHARACTERS = 500
_ABSENT = object()


class Cause(Model):
    kind: str
    code: str
    count: int
    cause: str
    """As the oldest of these cases states it."""
    next_step: str
    replayable: bool
    action: Action
    """The one that the next step ends in."""
    oldest_at: Instant
    capped: bool = False
    """Counting stopped, so there may be more of these cases, and other causes."""


class EvidenceView(Model):
    label: str
    text: str
    truncated: bool


class FieldDifference(Model):
    path: str
    stored: str | None
    incoming: str | None


class CaseDetail(CaseSummary):
    next_step: str
    replayable: bool
    action: Action
    attempts: tuple[Attempt, ...]
    evidence: list[EvidenceView]
    differences: list[FieldDifference]
    more_differences: bool
    """Only the first are listed."""
    earlier_attempts: bool
    """Only the last are kept."""


def cause_of(oldest: Case, count: int, capped: bool = False) -> Cause:
    return Cause(
        kind=oldest.kind,
        code=oldest.code,
        count=count,
        cause=oldest.cause,
        next_step=next_step(oldest.kind, oldest.code),
        replayable=oldest.replayable,
        action=advised_action(oldest.kind, oldest.code),
        oldest_at=oldest.opened_at,
        capped=capped,
    )


def causes_of(cases: Iterable[Case], capped: bool) -> list[Cause]:
    groups: dict[tuple[str, str], list[Case]] = {}
    for case in cases:
        groups.setdefault((case.kind, case.code), []).append(case)
    return [cause_of(some[0], len(some), capped) for some in groups.values()]


def detail_of(case: Case, evidence: Iterable[Evidence]) -> CaseDetail:
    exhibits, parsed = [], {}
    for each in evidence:
        try:
            parsed[each.label] = exact_json.loads(each.body)
            text = simplejson.dumps(parsed[each.label], indent=2, ensure_ascii=False)
        except Invalid:
            text = each.body.decode(errors="backslashreplace")
        exhibits.append(
            EvidenceView(label=each.label, text=text[:MAX_SHOWN_CHARACTERS], truncated=len(text) > MAX_SHOWN_CHARACTERS)
        )
    pairs = ((parsed[f"stored {label}"], value) for label, value in parsed.items() if f"stored {label}" in parsed)
    differences = list(islice((each for pair in pairs for each in _differences(*pair, "")), MAX_DIFFERENCES + 1))
    return CaseDetail(
        **dict(CaseSummary.part_of(case)),
        attempts=case.attempts,
        next_step=next_step(case.kind, case.code),
        replayable=case.replayable,
        action=advised_action(case.kind, case.code),
        evidence=exhibits,
        differences=differences[:MAX_DIFFERENCES],
        more_differences=len(differences) > MAX_DIFFERENCES,
        earlier_attempts=len(case.attempts) == MAX_ATTEMPTS_KEPT,
    )


def _differences(stored: Any, incoming: Any, path: str) -> Iterator[FieldDifference]:
    if isinstance(stored, list) and isinstance(incoming, list):
        stored, incoming = dict(enumerate(stored)), dict(enumerate(incoming))
    if isinstance(stored, dict) and isinstance(incoming, dict):
        for key in stored | incoming:
            yield from _differences(
                stored.get(key, _ABSENT), incoming.get(key, _ABSENT), f"{path}.{key}" if path else str(key)
            )
    elif stored != incoming or isinstance(stored, bool) != isinstance(incoming, bool):
        shown = [
            None if each is _ABSENT else clipped(exact_json.dumps(each), MAX_VALUE_CHARACTERS)
            for each in (stored, incoming)
        ]
        yield FieldDifference(path=clipped(path, MAX_VALUE_CHARACTERS), stored=shown[0], incoming=shown[1])
