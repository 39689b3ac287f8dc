"""Wrong edits that a history with restores must expose: the function, a piece of its source, and what replaces that."""

from towline.audit.journal import Journal
from towline.billing import losses
from towline.billing.gate import RestoreGate
from towline.billing.recovery import FinanceRecoverer
from towline.finance import hindsight, rules
from towline.operations.tokens import AccessRecoverer
from towline.vessel.shore.fleet_recovery import FleetRecoverer

PLANTED = {
    "a bill issued before the restore is noticed": (
        RestoreGate.must_be_recovered,
        "raise Unavailable(RECOVERING)",
        "pass",
    ),
    "a bill issued before anyone answers": (
        RestoreGate.must_be_answered,
        "case_ids := self.open_cases()",
        "case_ids := []",
    ),
    "a lost bill whose fees are not held": (
        losses.hold_fees,
        "head.lost_bills | {bill.bill_id: line.fee_version}",
        "{}",
    ),
    "a lost close": (FinanceRecoverer.replay, "if later:", "if False:"),
    "a refusal that a restore forgets": (hindsight.period_then, "period_at(table, decided_at) if", "Period() if"),
    "a fee left in a day that a restore had opened": (FinanceRecoverer._repost, "period.lost and", "False and"),
    "a Firstleg that is behind unnoticed": (rules.casts_doubt, "outcome.row == 8", "False"),
    "a revived token": (AccessRecoverer.replay, "work.put(token.but(revoked_at=entry.at))", "pass"),
    "a revived key": (FleetRecoverer.replay, "vessel and vessel.issued", "False"),
    "entries that the journal takes and does not mark": (
        Journal._write,
        "entry.as_stored(number)",
        "entry.as_stored(0)",
    ),
}
