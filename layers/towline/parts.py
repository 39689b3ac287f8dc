"""What belongs to each part of a stack. A stack has the fees, the vessels, or both."""

from collections.abc import Iterable

from towline.settings import Part

DEAD_LETTER_QUEUES: dict[Part, str] = {"fees": "fees", "vessels": "vessel"}
OWNERS_BY_QUEUE = {"fees": ("firstleg", "finance"), "vessel": ("vessel",)}
"""Who shares each dead-letter queue."""
OWNERS = tuple(owner for owners in OWNERS_BY_QUEUE.values() for owner in owners)
"""Each keeps a table, with cases and an audit."""
PATHS: dict[Part, tuple[str, ...]] = {
    "fees": ("/firstleg/", "/finance/", "/internal/"),
    "vessels": ("/vessel/", "/erp/", "/fleet/", "/ops/v1/vessels"),
}


def owners_in(parts: Iterable[Part]) -> list[str]:
    return [owner for part in parts for owner in OWNERS_BY_QUEUE[DEAD_LETTER_QUEUES[part]]]


def absence(part: Part) -> str:
    return f'This stack runs without the part "{part}". Add that to its `parts` to use this.'
