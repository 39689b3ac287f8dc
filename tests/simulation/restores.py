"""The history of fees, with tables that go back in time, and people who then repair, enter, release and answer."""

from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import patch

from tests.simulation.checker import restores as checker
from tests.simulation.fees import FEW_ACTIONS, Fees
from tests.simulation.play import SWEEP
from tests.support.world import WORKERS
from towline.audit import journal
from towline.billing import claims
from towline.store.records import from_item

TABLES = ("firstleg", "finance", "access", "fleet")  # a vessel's history restores the vessel table
ALL_WORKERS = (*WORKERS.values(), "operations_worker")
MAX_ROUNDS = 6


class Restores(Fees):
    def run(self):
        self.begin()
        self.scheduler.skew = 0  # the audit's times order a close and an event, and AWS keeps its clocks right
        self.tokens = [self.world.api.post("/ops/v1/tokens", {"name": name, "role": "finance"}) for name in "ab"]
        self.vessels = [self.world.api.post("/ops/v1/vessels", {"name": name}) for name in "ab"]
        with (
            patch.object(claims, "MAX_ACTIONS", self.random.choice([FEW_ACTIONS, claims.MAX_ACTIONS])),
            patch.object(journal, "LATEST_ARRIVAL", timedelta(days=1000)),  # here a function can stall for days
        ):
            backups = [self.backup()]
            for _ in range(self.random.randint(1, 2)):
                self.calm()
                backups.append(self.backup())
                self.calm()
                self.storm(self.random.randint(0, 20))
                earlier = self.random.choice(backups)
                backups.append(self.backup())  # restoring this one undoes the restore
                self.restore(earlier)
                self.storm(self.random.randint(0, 25))
                self.calm()
            self.settle()
            self.calm()
            self.settle()
            left = self.reconcile(repair=False)
        stored = {table: list(self.world.stored(table).items.values()) for table in TABLES}
        yield from checker.of_restores(self.commits, stored, left)

    def actions(self):
        usual = {action: weight for action, weight in super().actions().items() if action != self.check}
        return usual | {self.sweep: 3, self.revoke: 1, self.reconcile: 1, self.decide: 2, self.answer: 1}

    def calm(self):
        """Things that work, so that a restore has something to lose."""
        choices = [self.command] * 4 + [self.world.run] * 4 + [self.issue, self.issue, self.sweep, self.sweep]
        choices += [self.amend, self.pay, self.close, self.revoke, self.reconcile, self.decide, self.answer]
        for action in self.random.choices(choices, k=self.random.randint(4, 22)):
            action()
            self.clock.skip(1)

    def sweep(self):
        self.world.invoke(self.random.choice([*ALL_WORKERS, "finance_worker"]), SWEEP)

    def revoke(self):
        token, vessel = self.random.choice(self.tokens)["tokenId"], self.random.choice(self.vessels)["vesselId"]
        self.ask("POST", self.random.choice([f"/ops/v1/tokens/{token}/revoke", f"/ops/v1/vessels/{vessel}/revoke"]))

    def backup(self):
        return {table: dict(self.world.stored(table).items) for table in TABLES}

    def restore(self, backup):
        """By hand where the journal will show it, and otherwise as `towline restore` does."""
        for table in sorted({self.random.choice(TABLES), self.random.choice(["finance", "finance", "firstleg"])}):
            items, kept = dict(backup[table]), self.world.platform.journal(table)
            source = SimpleNamespace(get=lambda kind, key, items=items: key in items and from_item(kind, items[key]))
            earlier = source.get(journal.Bookmark, journal.BOOKMARK) or journal.Bookmark()
            if self.random.random() < 0.3 or kept.bookmark().number <= earlier.number + bool(earlier.reserved):
                kept.rewind(source)
                items[journal.BOOKMARK] = self.world.stored(table).items[journal.BOOKMARK]
            self.world.stored(table).restore(items)
            segments = [body for (_, key), body in self.world.clients["s3"].objects.items() if key.startswith(table)]
            self.commits.append(("restored", {"table": table, "items": items, "segments": segments}))
            if table == "firstleg":
                self.versions.clear()

    def reconcile(self, repair=True):
        cursor, differences = None, []
        while (reply := self.ask("POST", "/ops/v1/reconcile", {"cursor": cursor, "repair": repair})) and reply["data"]:
            differences += reply["data"]["differences"]
            if (cursor := reply["data"]["nextCursor"]) is None:
                return differences
        return None

    def listed(self, path, **query):
        reply = self.ask("GET", path, **query)
        return reply["data"]["items"] if reply and reply["data"] else []

    def decide(self, chance_to_enter=0.75):
        for lost in self.listed("/finance/v1/lost"):
            decision = "enter" if self.random.random() < chance_to_enter else "release"
            self.ask(
                "POST", f"/finance/v1/lost/{lost['kind']}/{lost['id']}/{decision}", {"reason": "Asked"}, tenantId="123"
            )

    def answer(self):
        for case in self.listed("/ops/v1/cases", status="OPEN", kind="TABLE_RESTORED"):
            self.ask("POST", f"/ops/v1/cases/{case['caseId']}/dismiss", {"reason": "Nobody remembers anything"})

    def settle(self):
        """What the runbook says, until nothing is left."""
        for rounds_left in reversed(range(MAX_ROUNDS)):
            self.drain()
            left = [each for each in self.reconcile() if not (each["mended"] or "Finance refused" in each["detail"])]
            if all(each["kind"].startswith("AUDIT") for each in left):  # the checker names those
                return
            for each in left if rounds_left < 4 else ():
                if each["detail"].endswith("do it again in Firstleg."):  # which lost it in its own last minute
                    self.ask("POST", f"/finance/v1/sources/{each['subject']}/release", {"reason": "Nobody knows"})
            self.decide(chance_to_enter=1 if rounds_left > 2 else 0)
            self.answer()
            self.replay_cases()
