"""Wrong edits that a history of fees must expose: the function, a piece of its source, and what replaces that."""

from towline.billing import rules as billing_rules
from towline.billing import transfers
from towline.billing.claims import Claims
from towline.billing.worker import HalfBuiltBills
from towline.finance import model as heads
from towline.finance import posting, rules
from towline.finance.inbox import Inbox
from towline.firstleg import finance_client
from towline.firstleg.relay import Relay
from towline.jobs.runner import Runner
from towline.store import index_probe
from towline.store.unit_of_work import UnitOfWork

PLANTED = {
    "a dropped condition": (
        UnitOfWork._action,
        "if key not in self._written:",
        'request = {"TableName": self._table.name}\n    if key not in self._written:',
    ),
    "a cancelled transaction taken for done": (
        UnitOfWork._send,
        "if reasons & _TRANSIENT_REASONS:",
        "if reasons & _TRANSIENT_REASONS:\n            return",
    ),
    "an acknowledgement before the commit": (
        UnitOfWork.commit,
        "self._write()",
        "try:\n            self._write()\n"
        '        except BaseException:\n            if self._table.name != "finance":\n                raise',
    ),
    "a timeout taken for a delivery": (finance_client._unanswered, '"FAILED"', '"DONE"'),
    "a sweeper that skips new items": (Relay.__init__, "for state in WAITING", "for state in WAITING[1:]"),
    "a failure without a case": (Runner._give_up, "self._cases.open(", "dict.fromkeys([]) and self._cases.open("),
    "an old version that is not stale": (rules.decide, "fee.fee_version < head.latest or", "False and"),
    "a duplicate taken for new": (rules.decide, "return Duplicate(known)", "pass"),
    "a void that voids nothing": (Inbox._move_head, "voided=True", "voided=False"),
    "an adjustment that forgets the bill": (heads.confirmed, "claim=head.claim if head else None", "claim=None"),
    "no reversal task": (Inbox._move_head, "work.put_if_absent(reversal)", "pass"),
    "a half-built bill that nobody finishes": (
        HalfBuiltBills.run,
        "self._bills.finish(self._bills.step(job), deadline).progress",
        "True",
    ),
    "a posting that ignores a close under way": (posting.post_on, "work.guard(period_keys(work)[0])", "pass"),
    "a voided bill that refills a closed period": (Claims._align, "head.but(reposted_on=day)", "head"),
    "a payment posted on its own day": (transfers.register, "post_on(work, wanted.paid_on or today)", "wanted.paid_on"),
    "a check that trusts a lagging index": (index_probe.index_caught_up, "return False", "return True"),
    "a payment whose ID is free on another bill": (transfers.register, "work.put(transfer)", "pass"),
    "a refund beyond the overpayment": (billing_rules.refunded, "amount > -bill.outstanding", "False"),
}
