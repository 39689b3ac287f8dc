"""Puts a timeline together from what the owners relate to an ID: an event, its source, and on to a bill."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial

from towline.access.caller import Caller
from towline.audit.verification import FanOut
from towline.budgets import TRACE_SECONDS
from towline.cases.links import Ref
from towline.cases.trace import MAX_STEPS, Step, Trail
from towline.clock import Clock
from towline.errors import NotFound
from towline.model import Model
from towline.operations.owners import Tracer

REFS_PER_CALL = 50
MAX_FOLLOWED = 100
_KINDS = {"firstleg": ("fee", "event"), "finance": ("fee", "event", "source", "bill"), "vessel": ("packet", "document")}
_NOT_FOUND = (
    "No event, fee, inbound, container, source, bill, case, packet, document or catalogue item has this ID. "
    "A traceId is found only if its request published or delivered an event. "
    "Other requests, and events that Finance asked to be sent again, are only in the logs."
)


class Timeline(Model):
    steps: list[Step]
    omitted: list[str]
    """What the steps leave out. If this is empty, the timeline is whole."""
    not_followed: list[str]
    """The IDs whose own steps are left out."""


def timeline(identifier: str, caller: Caller, tracers: Mapping[str, Tracer], fan_out: FanOut, clock: Clock) -> Timeline:
    def ask(refs: list[Ref], owner: str) -> Trail:
        own = [ref for ref in refs if ref.kind in ("any", *_KINDS.get(owner, ()))]
        return tracers[owner].trace(own, caller) if own else Trail()

    waiting, trails, passed_over = [Ref(kind="any", id=identifier)], list[Trail](), list[Ref]()
    asked, count, deadline = set(waiting), 0, clock.after(TRACE_SECONDS)
    while waiting and count < MAX_STEPS and clock.now() < deadline:
        refs, waiting = waiting[:REFS_PER_CALL], waiting[REFS_PER_CALL:]
        trails += (answers := list(fan_out(partial(ask, refs), tracers)))
        count += sum(len(each.steps) for each in answers)
        members = sorted({ref for each in answers for ref in each.members}, key=lambda ref: ref.id)
        passed_over += members[MAX_FOLLOWED:]
        related = dict.fromkeys([*(ref for each in answers for ref in each.related), *members[:MAX_FOLLOWED]])
        new = [ref for ref in related if ref not in asked and Ref(kind="any", id=ref.id) not in asked]
        asked.update(new)
        waiting = new + waiting  # a fee is finished before the next is begun
    caveats = dict.fromkeys(text for each in trails for text in each.caveats)
    if not count:
        raise NotFound(" ".join((_NOT_FOUND, *caveats)))
    omitted = list(dict.fromkeys(text for each in trails for text in each.omitted))
    if passed_over:
        omitted.append(f"Only the first {MAX_FOLLOWED} of its {MAX_FOLLOWED + len(passed_over):,} fees are followed.")
    if waiting:
        limit = f"{MAX_STEPS:,} steps" if count >= MAX_STEPS else f"{TRACE_SECONDS} seconds"
        omitted.append(f"The trace stopped at its limit of {limit}, before {len(waiting):,} more IDs were followed.")
    steps = (step for each in trails for step in each.steps)
    return Timeline(
        steps=sorted(steps, key=lambda step: step.at or datetime.min.replace(tzinfo=UTC)),
        omitted=[*omitted, *caveats],
        not_followed=[ref.id for ref in (*waiting, *passed_over)],
    )
