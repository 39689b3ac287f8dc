"""Fees are published, adjusted, voided and billed while everything breaks."""

import itertools
from unittest.mock import patch

from tests.simulation import checker
from tests.simulation.play import Play
from tests.support.fees import DRAFT
from towline.billing import claims

FEES = "abcd"
FEW_ACTIONS = claims.SPARE_ACTIONS + 1  # so that a bill of three lines takes the steps of a large one


class Fees(Play):
    owners = queues = ("firstleg", "finance")

    def run(self):
        self.open({})
        self.versions, self.bills, self._numbers = {}, {}, itertools.count(1)
        with patch.object(claims, "MAX_ACTIONS", self.random.choice([FEW_ACTIONS, claims.MAX_ACTIONS])):
            for _ in range(self.random.randrange(7)):
                self.command()
            self.world.run()
            self.storm(self.random.randint(15, 55))
            self.drain()
            yield from checker.of_fees(self.history, self.scheduler.wire, self.stored(), replayed=False)
            if any(item.get("shelf") == {"S": "cases#OPEN"} for items in self.stored().values() for item in items):
                self.replay_cases()
            yield from checker.of_fees(self.history, self.scheduler.wire, self.stored(), replayed=True)

    def actions(self):
        return super().actions() | {self.command: 7, self.stream: 5, self.issue: 3, self.amend: 3}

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
            self.ask("PUT", path, DRAFT | {"totalAmount": amount})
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
            self.record(
                "settle",
                self.ask("PUT", f"{path}/settlements/S{name[7:]}", {"amount": "0.10", "currency": "CNY"}),
                bill=bill,
            )
        elif choice < 0.5:
            self.record("void bill", self.ask("POST", f"{path}/void", {"reason": name}), bill=bill)
        elif done := self.record(
            "reissue", self.ask("POST", f"{path}/reissue", {"fromVersion": self.bills[bill], "reason": name}), bill=bill
        ):
            self.bills[bill] = done["version"]
