"""A reconciliation's results, as a person reads them."""

from typing import Literal

from towline.cases.inspection import Difference
from towline.model import Instant, Model
from towline.operations.comparison import RESENDABLE

Verdict = Literal["OPEN", "NOT_MENDED", "MENDED", "ACCEPTED"]

_REPAIRABLE = (*RESENDABLE, "EXTRA", "AHEAD", "CONTENT", "BILL", "LOST", "PACKET")
_AUDIT = ("AUDIT_CHANGED", "AUDIT_REMOVED", "AUDIT_ADDED")
_BY_HAND = {
    **dict.fromkeys(RESENDABLE, "Trace the event to see why Finance does not take it. Mend that, then repair again."),
    **dict.fromkeys(("EXTRA", "AHEAD", "CONTENT"), "Publish the right version in Firstleg, above that of Finance."),
    "REFUSED": "Adjust or void the fee in Firstleg. To accept the refusal, dismiss its case.",
    "OWNER": "Find out who sent the fee under another tenant or parent. It is held meanwhile.",
    "BILL": "Trace the bill, and find out who changed the table. If the bill is wrong, void it and issue it again.",
    "LOST": "Enter or release what `towline lost` lists. For a fee, do what the message says.",
    "PACKET": "Trace the packet, and follow its case.",
    "DAMAGED": "Put the item back, as 'A damaged item' in the runbook says.",
    "JOURNAL_BROKEN": "Put back the segment's earlier version in the journal's bucket.",
}


class DifferenceRow(Difference):
    verdict: Verdict
    next_step: str | None
    repairable: bool
    """A repair may mend it."""


class ReconciliationView(Model):
    run_id: str
    status: Literal["RUNNING", "DONE", "FAILED"]
    repair: bool
    actor: str
    started_at: Instant
    ended_at: Instant | None
    at_the_audit: bool
    """It compares the audit with its journal first, and reads the tables then."""
    items_read: int
    items_expected: int
    """An estimate, since DynamoDB counts its items about every six hours."""
    checked: int
    left: int
    mended: int
    accepted: int
    notes: list[str]
    """What could not be checked, and what is not listed."""


class Findings(Model):
    checked: int
    """Fees, bills and packets. Add it up over the replies."""
    differences: list[DifferenceRow]
    accepted: list[DifferenceRow]
    """They ring no alarm."""
    notes: list[str]
    """What could not be checked, and what is not listed."""
    next_cursor: str | None = None
    run: ReconciliationView | None = None


def row_of(found: Difference, repaired: bool) -> DifferenceRow:
    verdict: Verdict = "OPEN"
    repairable = found.kind in (*_REPAIRABLE, *_AUDIT) and not found.by_hand
    next_step: str | None = _BY_HAND.get(found.kind, "Follow the next step of its case.")
    if found.mended:
        verdict, next_step, repairable = "MENDED", None, False
    elif found.accepted_by:
        verdict, next_step, repairable = "ACCEPTED", "None. To take that back, reopen its case.", False
    elif repairable and repaired:
        verdict = "NOT_MENDED"
    elif repairable:
        next_step = "Repair it."
    return DifferenceRow(**dict(found), verdict=verdict, next_step=next_step, repairable=repairable)


def findings_of(rows: list[DifferenceRow], checked: int, notes: list[str]) -> Findings:
    return Findings(
        checked=checked,
        differences=[row for row in rows if row.verdict != "ACCEPTED"],
        accepted=[row for row in rows if row.verdict == "ACCEPTED"],
        notes=notes,
    )
