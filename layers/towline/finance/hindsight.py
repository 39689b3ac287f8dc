"""Finds the period under which an event was first decided, where Finance has lost that decision and makes it again."""

from datetime import datetime, timedelta

from towline.audit.store import entries_about
from towline.contract.codes import Code
from towline.contract.envelope import Event, EventType
from towline.finance.model import Period
from towline.finance.posting import period_at
from towline.finance.rules import Facts, is_lost
from towline.store.table import Table

_MOMENT = timedelta(milliseconds=1)


def may_have_come_before(event: Event, facts: Facts) -> bool:
    """Only a lost change of the period makes that matter."""
    if facts.period.lost is None or (facts.known and facts.known.due is None):
        return False
    return _was_billed(event, facts) or event.envelope.occurred_at < facts.period.lost[1]


def _was_billed(event: Event, facts: Facts) -> bool:
    return facts.head is not None and event.fee.fee_version in facts.head.lost_bills.values()


def period_then(table: Table, event: Event, facts: Facts, foreign: bool) -> Period | None:
    """None for an event that is decided for the first time. `foreign` says that Firstleg is another team's."""
    if facts.replaying or facts.answer is None:
        return None
    if facts.known and is_lost(event, facts):
        return period_at(table, facts.known.decided_at)
    if not may_have_come_before(event, facts):
        return None
    decided_at = _on_record(table, event) or _accepted_at_the_earliest(event, facts, foreign)
    return period_at(table, decided_at) if decided_at else None


def _on_record(table: Table, event: Event) -> datetime | None:
    """Every verdict that the period changes has an audit entry. The first counts, unless a replay overturned it."""
    entries = list(entries_about(table, event.id))
    replays = [each.at for each in entries if (each.action, each.code) == ("REPLAY", Code.OK)]
    verdicts = [each.at for each in entries if each.action in ("ADJUSTED", "VOID") or each.code == Code.PERIOD_CLOSED]
    return max(replays) if replays else min(verdicts, default=None)


def _accepted_at_the_earliest(event: Event, facts: Facts, foreign: bool) -> datetime | None:
    """A publication that Finance took without an entry was accepted on its own day. Another team's outbox cannot say
    whether Finance took it, so it counts as taken."""
    assert facts.period.lost and facts.answer
    since, until = facts.period.lost
    acknowledged = facts.answer.acknowledged_at is not None and facts.answer.acknowledged_at < until
    occurred_at = event.envelope.occurred_at
    if occurred_at >= until:  # a restored Firstleg has made it anew, and only its lost bill vouches for it
        return since - _MOMENT
    taken = event.type is EventType.PUBLISHED and (foreign or acknowledged)
    return max(occurred_at, since - _MOMENT) if taken or _was_billed(event, facts) else None
