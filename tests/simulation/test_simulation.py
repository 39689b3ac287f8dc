"""A quick share of `make soak`, and the planted bugs that show that the checker can fail."""

import ast
import inspect
import sys
import textwrap
from pathlib import Path

import pytest

from tests.simulation import checker
from tests.simulation.fees import Fees
from tests.simulation.histories import replay_command, violations
from tests.simulation.vessels import Vessels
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
from towline.vessel.protocol.lineage import Lineage
from towline.vessel.ship.store.log import LogCopy
from towline.vessel.ship.store.revisions import Revisions
from towline.vessel.shore.applying import Applier
from towline.vessel.shore.transport import Transport

FEES, VESSELS = range(0, 800, 2), range(1, 800, 2)


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_no_history_breaks_a_guarantee(first):
    assert {replay_command(seed): found for seed in range(first, first + 50) if (found := violations(seed))} == {}


@pytest.mark.parametrize(("kind", "seed"), [(Fees, 4), (Vessels, 5)])
def test_a_seed_gives_the_same_history_again(kind, seed):
    plays = [kind(seed), kind(seed)]
    assert [list(play.run()) for play in plays] == [[], []]
    assert plays[0].history == plays[1].history != []


def test_the_checker_shares_no_code_with_the_product():
    imports = [
        node
        for node in ast.walk(ast.parse(Path(checker.__file__).read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert {getattr(node, "module", None) or node.names[0].name for node in imports} <= sys.stdlib_module_names


PLANTED = {
    "a dropped condition": (
        UnitOfWork._action,
        "if key not in self._written:",
        'request = {"TableName": self._table.name}\n    if key not in self._written:',
        FEES,
    ),
    "a cancelled transaction taken for done": (
        UnitOfWork._send,
        "if reasons & _TRANSIENT_REASONS:",
        "if reasons & _TRANSIENT_REASONS:\n            return",
        FEES,
    ),
    "an acknowledgement before the commit": (
        UnitOfWork.commit,
        "self._write()",
        "try:\n            self._write()\n"
        '        except BaseException:\n            if self._table.name != "finance":\n                raise',
        FEES,
    ),
    "a timeout taken for a delivery": (finance_client._unanswered, '"FAILED"', '"DONE"', FEES),
    "a sweeper that skips new items": (Relay.__init__, "for state in WAITING", "for state in WAITING[1:]", FEES),
    "a failure without a case": (Runner._give_up, "self._cases.open(", "dict.fromkeys([]) and self._cases.open(", FEES),
    "an old version that is not stale": (rules.decide, "fee.fee_version < head.latest or", "False and", FEES),
    "a duplicate taken for new": (rules.decide, "return Duplicate(known)", "pass", FEES),
    "a void that voids nothing": (Inbox._move_head, "voided=True", "voided=False", FEES),
    "an adjustment that forgets the bill": (heads.confirmed, "claim=head.claim if head else None", "claim=None", FEES),
    "no reversal task": (Inbox._move_head, "work.put(reversal)", "pass", FEES),
    "a half-built bill that nobody finishes": (
        HalfBuiltBills.run,
        "self._bills.finish(self._bills.step(job), deadline).progress",
        "True",
        FEES,
    ),
    "a posting that ignores a close under way": (posting.post_on, "work.guard(period_keys(work)[0])", "pass", FEES),
    "a voided bill that refills a closed period": (Claims._align, "head.but(reposted_on=day)", "head", FEES),
    "a payment posted on its own day": (
        transfers.register,
        "post_on(work, wanted.paid_on or today)",
        "wanted.paid_on",
        FEES,
    ),
    "a check that trusts a lagging index": (index_probe.index_caught_up, "return False", "return True", FEES),
    "a payment whose ID is free on another bill": (transfers.register, "work.put(transfer)", "pass", FEES),
    "a refund beyond the overpayment": (billing_rules.refunded, "amount > -bill.outstanding", "False", FEES),
    "the last write wins": (Lineage.with_revision, "tuple(heads or [revision_id])", "(revision_id,)", VESSELS),
    "a receipt that closes later edits": (
        Revisions.close_by,
        'WHERE seq = ?"',
        'WHERE id = (SELECT id FROM revisions WHERE seq = ?)"',
        VESSELS,
    ),
    "a ship that ignores a restored shore": (LogCopy.follow, "self._cut(position)", "pass", VESSELS),
    "a stored packet without its job": (Transport._take_one, "if chunk.is_packet:", "if chunk.number % 3:", VESSELS),
    "a revision announced for each packet": (Applier._apply, "record.packets[0] == new.packets[0]", "True", VESSELS),
    "a job that is dropped when it fails": (Runner._record, 'if outcome.state == "DONE":', "if True:", VESSELS),
}


@pytest.mark.parametrize("bug", PLANTED)
def test_the_checker_catches_a_planted_bug(bug, monkeypatch):
    """Each is an edit to the product's own source. A history that merely crashes does not count."""
    function, right, wrong, seeds = PLANTED[bug]
    source = textwrap.dedent(inspect.getsource(function))
    assert right in source
    exec(source.replace(right, wrong), scope := dict(function.__globals__))
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    assert any(not found.startswith("crashed") for seed in seeds for found in violations(seed))
