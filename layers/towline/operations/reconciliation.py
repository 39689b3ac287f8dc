"""Proves that the two sides agree. It walks each table once, a page at a time, and keeps only a cursor."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated

from pydantic import Field

from towline.audit.model import Attribution
from towline.batching import batched, in_halves
from towline.cases.inspection import Difference, FeeFact
from towline.contract.delivery import MAX_BATCH_EVENTS
from towline.contract.envelope import Event, EventType, Malformed, SourceType, read_event
from towline.errors import Damaged, Invalid
from towline.model import Input, Model, Paging
from towline.operations.comparison import RESENDABLE, compare
from towline.operations.owners import OWNERS, FeeKeeper, Inspector
from towline.paging import BAD_CURSOR, cursor_at, position_of
from towline.settings import Settings

MAX_CURSOR_BYTES = 8192
MAX_OUTBOX_EVENTS = 200


class ReconcileRequest(Input):
    cursor: str | None = Field(default=None, max_length=2 * MAX_CURSOR_BYTES)
    repair: bool = False


class ForeignOutbox(Input):
    events: list[Annotated[str, Field(description="A fee's last envelope, as text")]] = Field(
        max_length=MAX_OUTBOX_EVENTS
    )
    repair: bool = False


class Findings(Model):
    checked: int
    """Fees, bills and packets."""
    differences: list[Difference]
    notes: list[str]
    """What could not be checked."""
    next_cursor: str | None = None


class Reconciliation:
    def __init__(
        self, inspectors: Mapping[str, Inspector], firstleg: FeeKeeper, finance: FeeKeeper, settings: Settings
    ) -> None:
        self._inspectors, self._firstleg, self._finance, self._settings = inspectors, firstleg, finance, settings

    def next(self, request: ReconcileRequest, by: Attribution) -> Findings:
        position = position_of(Paging.model_construct(cursor=request.cursor), MAX_CURSOR_BYTES) or f"{OWNERS[0]} "
        owner, _, cursor = position.partition(" ")
        if owner not in OWNERS:
            raise Invalid(BAD_CURSOR)
        found = self._inspectors[owner].inspect(cursor or None, request.repair)
        checked, differences, notes = found.checked, list(found.differences), []
        if owner == "firstleg" and found.fees:
            visible = not self._settings.firstleg.url and (not self._settings.finance.url or self._finance.keeps_fees())
            if not visible:
                notes.append("Finance is another team's, so only its acknowledgements were checked.")
            checked += len(found.fees)
            differences += _undamaged(
                partial(self._of_firstleg, visible=visible, repair=by if request.repair else None), found.fees
            )
        elif found.fees and self._settings.firstleg.url:
            notes.append("Firstleg is another team's. Give their outbox to `towline reconcile --outbox FILE`.")
        elif found.fees:
            differences += _undamaged(self._of_finance, found.fees)
        return Findings(
            checked=checked, differences=differences, notes=notes, next_cursor=_onward(owner, found.next_cursor)
        )

    def _of_finance(self, facts: Sequence[FeeFact]) -> list[Difference]:
        known = {fact.name for fact in self._firstleg.fee_facts([fact.name for fact in facts])}
        return list(filter(None, (compare(None, fact) for fact in facts if fact.name not in known)))

    def _of_firstleg(self, facts: Sequence[FeeFact], visible: bool, repair: Attribution | None) -> list[Difference]:
        """A fee may change between the two reads, so a difference counts only if Firstleg still says the same."""
        suspects = self._differing(facts, visible)
        steady = [fact for fact in self._firstleg.fee_facts(list(suspects)) if fact in facts] if suspects else []
        found = {fact.name: suspects[fact.name] for fact in steady}
        resendable = [fact for fact in steady if found[fact.name].kind in RESENDABLE]
        if not (repair and resendable):
            return list(found.values())
        for part in batched(resendable, MAX_BATCH_EVENTS):
            self._firstleg.resend([fact.event_id or "" for fact in part], repair)
        return _marked(found, self._differing(self._firstleg.fee_facts(list(found)), visible))

    def of_foreign_outbox(self, outbox: ForeignOutbox, by: Attribution) -> Findings:
        events = [_event(number, text) for number, text in enumerate(outbox.events)]
        facts = list(map(_fact, events))
        found = self._differing(facts, True)
        again = [
            event.text
            for event, fact in zip(events, facts, strict=True)
            if fact.name in found and found[fact.name].kind in RESENDABLE and outbox.repair
        ]
        for part in batched(again, MAX_BATCH_EVENTS):
            self._finance.resend(part, by)
        left = self._differing(facts, True) if again else found
        return Findings(checked=len(facts), differences=_marked(found, left), notes=[])

    def _differing(self, facts: Sequence[FeeFact], visible: bool) -> dict[tuple[SourceType, str], Difference]:
        theirs = {fact.name: fact for fact in self._finance.fee_facts([fact.name for fact in facts])} if visible else {}
        return {fact.name: found for fact in facts if (found := compare(fact, theirs.get(fact.name), visible))}


def _undamaged(check: Callable[[Sequence[FeeFact]], list[Difference]], facts: Sequence[FeeFact]) -> list[Difference]:
    """Passes over a fee whose item on the other side is damaged. That side's own scan names it."""
    return in_halves(check, facts, (Damaged,), lambda fact, error: [])


def _onward(owner: str, cursor: str | None) -> str | None:
    if cursor:
        return cursor_at(f"{owner} {cursor}")
    later = OWNERS[OWNERS.index(owner) + 1 :]
    return cursor_at(f"{later[0]} ") if later else None


def _marked(
    before: Mapping[tuple[SourceType, str], Difference], left: Mapping[tuple[SourceType, str], Difference]
) -> list[Difference]:
    return [left.get(name) or difference.but(mended=True) for name, difference in before.items()]


def _event(number: int, text: str) -> Event:
    event = read_event(text.encode())
    if isinstance(event, Malformed):
        raise Invalid(f"events.{number} ({event.event_id}): {event.message}")
    return event


def _fact(event: Event) -> FeeFact:
    return FeeFact(
        source_type=event.fee.source_type,
        fee_id=event.fee.fee_id,
        parent_id=event.fee.parent_id,
        tenant_id=event.envelope.tenant_id,
        version=event.fee.fee_version,
        voided=event.type is EventType.VOIDED,
        source_hash=event.envelope.source_hash,
        event_id=event.id,
    )
