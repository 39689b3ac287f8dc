"""A billed source that is superseded or voided gets one reversal task. It is open while the source is on a
standing bill."""

from collections.abc import Callable
from datetime import date
from typing import Literal

from towline.finance.model import FeeHead
from towline.model import Day, Instant, Model, Record

ReversalStatus = Literal["OPEN", "DONE"]


class ReversalView(Model):
    source_id: str
    tenant_id: str
    bill_id: str
    status: ReversalStatus = "OPEN"
    cause: Literal["SUPERSEDED", "VOIDED"]
    total_amount: str
    posting_date: Day
    opened_at: Instant
    done_at: Instant | None = None


class Reversal(ReversalView, Record):
    pass


def reversal_for(
    before: FeeHead | None, after: FeeHead, now: Instant, post_on: Callable[[date], date]
) -> Reversal | None:
    """The task that this move of the head calls for."""
    if not (before and before.source and before.claim and before.status == "BILLED") or after.status == "BILLED":
        return None
    return Reversal(
        source_id=before.source_id(before.latest),
        tenant_id=before.tenant_id,
        bill_id=before.claim.bill_id,
        cause="VOIDED" if after.latest == before.latest else "SUPERSEDED",
        total_amount=str(before.source.total_amount),
        posting_date=post_on(before.posting_date(before.source)),
        opened_at=now,
    )
