"""Compares the fees of one scanned page, or of another team's outbox, with the other side's, and repairs."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import batched
from typing import Annotated, NamedTuple

from pydantic import Field

from towline.audit.model import Attribution
from towline.batching import in_halves
from towline.cases.inspection import ITEMS_PER_INSPECTION, Difference, FeeFact, Inspection
from towline.clock import Clock
from towline.contract.delivery import MAX_BATCH_EVENTS
from towline.contract.envelope import Event, EventType, Malformed, SourceType, read_event
from towline.errors import Damaged, Invalid
from towline.model import Input
from towline.operations.comparison import FIRSTLEG_BEHIND, RESENDABLE, compare, only_in_the_journal
from towline.operations.owners import FinanceFees, FirstlegFees
from towline.settings import Settings

MAX_OUTBOX_EVENTS = 200
FEES_PER_REPAIR = 50

FeeName = tuple[SourceType, str]
Comparison = Callable[[Sequence[FeeFact]], list[Difference]]


class ForeignOutbox(Input):
    events: list[Annotated[str, Field(description="A fee's last envelope, as text")]] = Field(
        max_length=MAX_OUTBOX_EVENTS
    )
    repair: bool = False


class Compared(NamedTuple):
    differences: list[Difference]
    notes: list[str]
    """What could not be checked."""
    whole: bool
    """If not, time ran out during a repair, and the page must be read again."""


class FeeChecks:
    def __init__(self, firstleg: FirstlegFees, finance: FinanceFees, settings: Settings, clock: Clock) -> None:
        self._firstleg, self._finance, self._settings, self._clock = firstleg, finance, settings, clock

    def of_page(self, side: str, page: Inspection, repair: Attribution | None, deadline: datetime) -> Compared:
        compare_fees, notes = self._comparison(side, repair)
        differences = list(page.differences)
        size = FEES_PER_REPAIR if repair else ITEMS_PER_INSPECTION
        steps = [(compare_fees, fees) for fees in batched(page.fees, size)]
        steps += ((partial(self._of_the_journal, repair=repair), fees) for fees in batched(page.lost_fees, size))
        moved_on = False
        for step, fees in steps:
            mended = [each for each in differences if each.mended]
            if self._clock.now() >= deadline and (mended or moved_on):
                return Compared(mended, [], whole=False)
            differences += _undamaged(step, fees)
            moved_on = repair is not None and step is not compare_fees  # the journal's fees are taken off the page
        return Compared(differences, notes if page.fees else [], whole=True)

    def _comparison(self, side: str, repair: Attribution | None) -> tuple[Comparison, list[str]]:
        """How this side's fees are compared with the other's, and what that leaves out."""
        if side == "firstleg":
            visible = not self._settings.firstleg.url and (not self._settings.finance.url or self._finance.keeps_fees())
            notes = [] if visible else ["Finance is another team's, so only its acknowledgements were checked."]
            return partial(self._of_firstleg, visible=visible, repair=repair), notes
        if self._settings.firstleg.url:
            return lambda _: [], ["Firstleg is another team's. Give their outbox to `towline reconcile --outbox FILE`."]
        return partial(self._of_finance, repair=repair), []

    def _of_the_journal(self, facts: Sequence[FeeFact], repair: Attribution | None) -> list[Difference]:
        """Names what neither table has, since the comparison of the two names the rest."""
        names = [fact.name for fact in facts]
        known = [*self._firstleg.fee_facts(names), *self._finance.fee_facts(names)]
        reached = defaultdict(list)
        for fact in known:
            reached[fact.name].append((fact.version, fact.voided))
        if repair:
            self._firstleg.put_back_from_the_journal(names)
        return [
            only_in_the_journal(fact).but(mended=repair is not None)
            for fact in facts
            if max(reached[fact.name], default=(0, False)) < (fact.version, fact.voided)
        ]

    def _of_finance(self, facts: Sequence[FeeFact], repair: Attribution | None) -> list[Difference]:
        found = self._only_in_finance(facts)
        self._settle(list(found), repair)
        return _marked(found, self._only_in_finance(facts) if repair and found else found)

    def _only_in_finance(self, facts: Sequence[FeeFact]) -> dict[FeeName, Difference]:
        known = set(self._firstleg.published([fact.name for fact in facts]))
        return {fact.name: found for fact in facts if fact.name not in known and (found := compare(None, fact))}

    def _of_firstleg(self, facts: Sequence[FeeFact], visible: bool, repair: Attribution | None) -> list[Difference]:
        """A fee may change between the two reads, so a difference counts only if Firstleg still says the same."""
        suspects = self._differing(facts, visible)
        steady = [fact for fact in self._firstleg.fee_facts(list(suspects)) if fact in facts] if suspects else []
        found = {fact.name: suspects[fact.name] for fact in steady}
        self._settle([name for name, difference in found.items() if difference.kind in FIRSTLEG_BEHIND], repair)
        if not (repair and found):
            return self._with_acceptance(steady, list(found.values()))
        for part in batched((fact for fact in steady if found[fact.name].kind in RESENDABLE), MAX_BATCH_EVENTS):
            if visible:
                self._finance.expect(list(part))
            self._firstleg.resend([fact.event_id or "" for fact in part], repair)
        now = self._firstleg.fee_facts(list(found))
        return self._with_acceptance(now, _marked(found, self._differing(now, visible)))

    def _with_acceptance(self, facts: Sequence[FeeFact], differences: list[Difference]) -> list[Difference]:
        """To dismiss the case of a refused event is to accept that Finance lacks it. A dismissed outage is not."""
        lacking = {each.subject for each in differences if each.kind in (*RESENDABLE, "REFUSED") and not each.mended}
        unsent = [fact.event_id for fact in facts if fact.event_id in lacking and fact.delivery == "REJECTED"]
        cases = self._firstleg.refusals(list(filter(None, unsent))) if unsent else []
        cases += self._finance.refusals(sorted(lacking)) if lacking else []
        ids = {case.subject: case.case_id for case in cases}
        names = {case.subject: case.closed_by or "someone" for case in cases if case.status == "DISMISSED"}
        return [each.but(case_id=ids.get(each.subject), accepted_by=names.get(each.subject)) for each in differences]

    def _settle(self, ahead: list[FeeName], repair: Attribution | None) -> None:
        """Holds the fees of which Finance knows more than Firstleg. A repair gives Firstleg that knowledge back."""
        for names in map(list, batched(ahead, MAX_BATCH_EVENTS)):
            if repair:
                self._firstleg.put_back(self._finance.copies_of(names), repair)
            self._finance.dispute(names)

    def of_foreign_outbox(self, outbox: ForeignOutbox, by: Attribution) -> list[Difference]:
        events = [_event(number, text) for number, text in enumerate(outbox.events)]
        facts = list(map(_fact, events))
        found = self._differing(facts, True)
        self._settle([name for name, difference in found.items() if difference.kind in FIRSTLEG_BEHIND], None)
        again = [
            (fact, event.text)
            for event, fact in zip(events, facts, strict=True)
            if fact.name in found and found[fact.name].kind in RESENDABLE and outbox.repair
        ]
        for part in batched(again, MAX_BATCH_EVENTS):
            self._finance.expect([fact for fact, _ in part])
            self._finance.resend([text for _, text in part], by)
        left = self._differing(facts, True) if again else found
        return self._with_acceptance(facts, _marked(found, left))

    def _differing(self, facts: Sequence[FeeFact], visible: bool) -> dict[FeeName, Difference]:
        theirs = {fact.name: fact for fact in self._finance.fee_facts([fact.name for fact in facts])} if visible else {}
        return {fact.name: found for fact in facts if (found := compare(fact, theirs.get(fact.name), visible))}


def _undamaged(check: Comparison, facts: Sequence[FeeFact]) -> list[Difference]:
    """Passes over a fee whose item on the other side is damaged. That side's own scan names it."""
    return in_halves(check, facts, (Damaged,), lambda fact, error: [])


def _marked(before: Mapping[FeeName, Difference], left: Mapping[FeeName, Difference]) -> list[Difference]:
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
