"""Fees are published, adjusted, voided and billed while everything breaks."""

import itertools
from decimal import Decimal
from unittest.mock import patch

from tests.simulation.checker import fees as checker
from tests.simulation.play import Play
from tests.support.fees import DRAFT
from towline.billing import claims

FEES = "abcd"
DAYS = [f"2026-07-0{number}" for number in range(1, 5)]  # one for each fee
FEW_ACTIONS = claims.SPARE_ACTIONS + 1  # so that a bill of three lines takes the steps of a large one


class Fees(Play):
    owners = queues = ("firstleg", "finance")

    def begin(self):
        self.open({})
        self.commits = []  # and, in their places among them, the beginning and the end of each period check
        self.world.clients["dynamodb"].on_commit = lambda table, changes: self.commits.append((table, changes))
        self.versions, self.bills, self._numbers = {}, {}, itertools.count(1)

    def run(self):
        self.begin()
        with patch.object(claims, "MAX_ACTIONS", self.random.choice([FEW_ACTIONS, claims.MAX_ACTIONS])):
            for _ in range(self.random.randrange(7)):
                self.command()
            self.world.run()
            self.storm(self.random.randint(15, 55))
            self.drain()
            yield from checker.of_periods(self.commits)
            yield from checker.of_fees(self.history, self.scheduler.wire, self.stored(), replayed=False)
            if any(item.get("shelf") == {"S": "cases#OPEN"} for items in self.stored().values() for item in items):
                self.replay_cases()
            yield from checker.of_fees(self.history, self.scheduler.wire, self.stored(), replayed=True)

    def actions(self):
        return super().actions() | {
            self.command: 7,
            self.stream: 5,
            self.issue: 3,
            self.amend: 3,
            self.pay: 2,
            self.close: 1,
            self.check: 2,
        }

    def record(self, operation, reply, **facts):
        done = reply["data"] if reply and reply["code"] == "200" else None
        self.history.append({"operation": operation, "done": done, "refused": bool(reply) and not done} | facts)
        return done

    def command(self):
        fee, number = self.random.choice(FEES), next(self._numbers)
        path, version = f"/firstleg/v1/inbounds/{FEES.index(fee) // 2}/fees/{fee}", self.versions.get(fee)
        amount, reason = f"{number}.{number % 7}0", f"reason {number}"
        if version is None:
            amount = f"{ord(fee)}.00"
            self.ask("PUT", path, DRAFT | {"totalAmount": amount, "businessDate": DAYS[FEES.index(fee)]})
            operation, reply = "approve", self.ask("POST", f"{path}/approve")
        elif self.random.random() < 0.7:
            body = {"fromVersion": version, "reason": reason, "changes": {"totalAmount": amount}}
            operation, reply = "adjust", self.ask("POST", f"{path}/adjust", body)
        else:
            operation, reply = "void", self.ask("POST", f"{path}/void", {"version": version, "reason": reason})
        if done := self.record(operation, reply, fee=fee, amount=amount, reason=reason):
            self.versions[fee] = done["feeVersion"]
        elif (seen := self.ask("GET", path)) and seen["data"] and seen["data"]["versions"]:
            self.versions[fee] = len(seen["data"]["versions"])

    def stream(self):
        happens = self.scheduler.happens
        records = [item for item in self.world.stream_records() if not happens(self.scheduler.loss)]
        self.random.shuffle(records)
        for _ in range(1 + happens(self.scheduler.repeat)):
            self.world.run_stream(records)

    def issue(self):
        pool = self.record("pool", self.ask("GET", "/finance/v1/pool", tenantId="123"))
        if chosen := [each["sourceId"] for each in (pool["items"] if pool else ()) if self.random.random() < 0.8]:
            bill = f"B{next(self._numbers)}"
            self.bills[bill] = 1
            self.record(
                "bill",
                self.ask("PUT", f"/finance/v1/bills/{bill}", {"tenantId": "123", "sourceIds": chosen}),
                bill=bill,
            )

    def amend(self):
        if not self.bills:
            return
        bill, name = self.random.choice(sorted(self.bills)), f"reason {next(self._numbers)}"
        path, choice = f"/finance/v1/bills/{bill}", self.random.random()
        if choice < 0.25:
            amount = {
                "amount": self.random.choice(["0.10", "50.00"]),
                "currency": "CNY",
                "paidOn": self.random.choice(DAYS),
            }
            refund = f"R{self.random.randrange(4)}"
            self.record("refund", self.ask("PUT", f"{path}/refunds/{refund}", amount), bill=bill)
        elif choice < 0.5:
            self.record("void bill", self.ask("POST", f"{path}/void", {"reason": name}), bill=bill)
        elif done := self.record(
            "reissue", self.ask("POST", f"{path}/reissue", {"fromVersion": self.bills[bill], "reason": name}), bill=bill
        ):
            self.bills[bill] = done["version"]

    def pay(self):
        """Clerks use the same few IDs again and again, as if they entered one statement twice."""
        if not self.bills:
            return
        bills, payment = (
            self.random.sample(sorted(self.bills), min(len(self.bills), self.random.choice([1, 1, 2]))),
            f"P{self.random.randrange(4)}",
        )
        path = f"/finance/v1/bills/{bills[0]}"
        if self.random.random() < 0.2:
            self.ask("POST", f"{path}/settlements/{payment}/reverse", {"reason": "A slip"})
            return
        shares = [{"billId": bill, "amount": self.random.choice(["0.10", "90.00"])} for bill in bills]
        total = str(sum(Decimal(share["amount"]) for share in shares))
        body = {
            "tenantId": "123",
            "amount": total,
            "currency": "CNY",
            "paidOn": self.random.choice(DAYS),
            "bills": shares,
        }
        self.history.append({"operation": "payment sent", "done": None, "payment": payment, "shares": shares})
        self.record("pay", self.ask("PUT", f"/finance/v1/payments/{payment}", body), payment=payment, shares=shares)

    def close(self):
        self.ask("PUT", "/finance/v1/period", {"closedThrough": self.random.choice(DAYS[:-1])})

    def check(self):
        check = {"through": self.random.choice(DAYS), "number": next(self._numbers)}
        self.commits.append(("check began", check))
        reply = self.ask("GET", "/finance/v1/period/check", through=check["through"])
        self.commits.append(
            ("check ended", check | {"ready": bool(reply and reply["data"] and reply["data"]["ready"])})
        )
