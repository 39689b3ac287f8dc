"""Puts a timeline together from what the owners relate to an ID: an event, its source, and on to a bill."""

from collections.abc import Sequence
from datetime import UTC, datetime
from operator import methodcaller

from towline.access.caller import Caller
from towline.audit.verification import FanOut
from towline.budgets import TRACE_SECONDS
from towline.cases.trace import MAX_STEPS, Ref, Step, Trail, left_out
from towline.clock import Clock
from towline.errors import NotFound
from towline.model import Model
from towline.operations.owners import Tracer

REFS_PER_CALL = 50
_NOT_FOUND = (
    "No event, fee, inbound, container, source, bill, case, packet, document or catalogue item has this ID. "
    "A traceId is found only if its request published or delivered an event. "
    "Other requests, and events that Finance asked to be sent again, are only in the logs."
)


class Timeline(Model):
    steps: list[Step]
    omitted: list[str]
    """What the steps leave out. If this is empty, the timeline is whole."""


def timeline(identifier: str, caller: Caller, tracers: Sequence[Tracer], fan_out: FanOut, clock: Clock) -> Timeline:
    waiting, trails = [Ref(kind="any", id=identifier)], list[Trail]()
    asked, count, deadline = set(waiting), 0, clock.after(TRACE_SECONDS)
    while waiting and count < MAX_STEPS and clock.now() < deadline:
        refs, waiting = waiting[:REFS_PER_CALL], waiting[REFS_PER_CALL:]
        trails += (answers := list(fan_out(methodcaller("trace", refs, caller), tracers)))
        count += sum(len(each.steps) for each in answers)
        related = dict.fromkeys(ref for each in answers for ref in each.related)
        new = [ref for ref in related if ref not in asked and Ref(kind="any", id=ref.id) not in asked]
        asked.update(new)
        waiting = new + waiting  # a fee is finished before the next is begun
    caveats = dict.fromkeys(text for each in trails for text in each.caveats)
    if not count:
        raise NotFound(" ".join((_NOT_FOUND, *caveats)))
    omitted = dict.fromkeys(text for each in trails for text in each.omitted)
    steps = (step for each in trails for step in each.steps)
    return Timeline(
        steps=sorted(steps, key=lambda step: step.at or datetime.min.replace(tzinfo=UTC)),
        omitted=[*omitted, *([left_out(waiting)] if waiting else []), *caveats],
    )
