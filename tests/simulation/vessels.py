"""A ship and the ERP write to each other while the link fails and either end is restored."""

import io
import itertools
import json
import os
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.simulation.checker import vessels as checker
from tests.simulation.play import Play
from tests.support.wires import Crash, http_client
from towline.errors import NotFound, Refused
from towline.vessel.protocol import frames
from towline.vessel.protocol.messages import PATH
from towline.vessel.ship import Ship

QUICK_DISK = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
LONG = "Осмотр и регулировка клапанов, замечаний нет. " * 5  # long enough to be sent as a difference


class ShipClock:
    """Wrong by up to years, in either direction."""

    def __init__(self, clock, days):
        self._clock, self._error = clock, timedelta(days=days)

    def __getattr__(self, name):
        return getattr(self._clock, name)

    def now(self):
        return self._clock.now() + self._error

    def after(self, seconds):
        return self._clock.after(seconds) + self._error

    def until(self, instant):
        return self._clock.until(instant - self._error)


class Vessels(Play):
    owners, queues = ("vessel",), ("vessel", "erp")

    def run(self):
        self.pushed = self.random.random() < 0.3
        self.open({"erp": {"url": "https://erp.example.com"}} if self.pushed else {}, self.erp)
        self.enrolment = self.ask("POST", "/ops/v1/vessels", {"name": "Аврора"})["data"]
        self.link, self._numbers = http_client(self.scheduler, "exchange", self.world.serve), itertools.count(1)
        self.backups, self.shore_backups, self.files, self.answers, self.erp_truth = [], [], [], [], {}
        with ExitStack() as self._open:
            self.folder = Path(self._open.enter_context(TemporaryDirectory(dir=QUICK_DISK)))
            self.live = [self.aboard(Ship.create, self.enrolment, writes=())]
            self.storm(self.random.randint(12, 56))
            self.settle()
            ships = [{"path": ship.db.path, "writes": ship.writes} for ship in self.live]
            yield from checker.of_vessels(
                self.history, self.stored()["vessel"], self.world.clients["s3"].objects, ships
            )

    def aboard(self, how, *arguments, writes, path=None):
        """`writes` are the acknowledged writes that this copy must hold."""
        clock = ShipClock(self.clock, self.random.choice([0, 0, -3000, 400]))
        ship = self._open.enter_context(how(path or self.folder / f"{next(self._numbers)}.db", *arguments, clock))
        ship.writes, transaction = list(writes), ship.db.transaction

        @contextmanager
        def fragile(write=True):
            with transaction(write):
                yield
                self.scheduler.maybe_crash(write and self.random.random() < 0.3)
            self.scheduler.maybe_crash(write and self.random.random() < 0.3)

        ship.db.transaction = fragile
        ship.db.set("pace", json.dumps({"window": self.random.choice([1024, 65536])}))
        return ship

    def actions(self):
        restores = {self.backup: 2, self.restore_ship: 1.5, self.restore_shore: 0.8, self.lose_disk: 0.15}
        ordinary = {self.write: 8, self.sync: 7, self.erp_writes: 2, self.by_file: 2, self.resolve: 0.5}
        return super().actions() | ordinary | (restores if self.random.random() < 0.75 else {})

    def shown(self, ship, name):
        with suppress(NotFound):
            return ship.get("report", name)

    def written(self, ship, name, parents, write):
        """After a crash the crew looks, and so learns whether the write was made."""
        with suppress(Crash):
            write()
        if (now := self.shown(ship, name)) and now.revision_id not in parents:
            facts = {"id": name, "revisionId": now.revision_id, "parents": parents, "body": now.body}
            self.history.append(
                {"operation": "put", "files": {each.name: each.sha256 for each in now.attachments}} | facts
            )
            ship.writes.append(now.revision_id)

    def write(self):
        ship, name, number = self.random.choice(self.live), self.random.choice("pqr"), next(self._numbers)
        body = {
            "kind": "noon",
            "reportedAt": "2026-08-10",
            "text": f"{LONG}{number} {self.clock.random_id(self.random.choice([0, 0, 0, 1500]))}",
        }
        attach = [self.folder / f"photo-{number}"] * (self.random.random() < 0.1)
        for file in attach:
            file.write_bytes(self.random.randbytes(3000))
        before = self.shown(ship, name)
        urgent = self.random.random() < 0.2
        self.written(
            ship,
            name,
            [before.revision_id] if before else [],
            lambda: ship.put("report", name, body, attach=attach, urgent=urgent),
        )

    def resolve(self):
        ship = self.random.choice(self.live)
        for conflict in ship.conflicts():
            keep = self.random.choice(conflict.versions).keep
            parents = [each.revision_id for each in conflict.versions]
            self.written(ship, conflict.id, parents, lambda c=conflict, keep=keep: ship.resolve(c.type, c.id, keep))

    def sync(self, ship=None, wait=None):
        ship = ship or self.random.choice(self.live)
        with suppress(Refused):
            ship.sync(client=self.link, wait=wait, max_bytes=2500 if self.scheduler.happens(0.2) else None)
        for document in ship.documents("report"):
            if document.receipt:
                self.history.append(
                    {"operation": "receipt", "revisionId": document.revision_id, "state": document.state}
                )

    def by_file(self):
        """Files wait on sticks, and are used late, twice, or never."""
        ship = self.random.choice(self.live)
        ship.send_file(file := io.BytesIO())
        self.files.append((ship, file.getvalue()))
        sender, data = self.random.choice(self.files)
        with suppress(httpx.HTTPError):
            replies = [
                self.link.post(self.enrolment["url"] + PATH, content=frame)
                for frame in frames.read_file(io.BytesIO(data))
            ]
            if all(reply.content.startswith(b"TL") for reply in replies):
                frames.write_file(file := io.BytesIO(), (reply.content for reply in replies))
                self.answers.append((sender.db.id, file.getvalue()))
        if ours := [data for database, data in self.answers if database == ship.db.id]:
            with suppress(Refused):
                ship.receive_file(io.BytesIO(self.random.choice(ours)))

    def erp_writes(self, name=None):
        name = name or self.random.choice(["d", "e", "item"])
        text = self.erp_truth[name] = (
            self.erp_truth[name]
            if not self.scheduler.faulty and name in self.erp_truth
            else f"{name} {self.random.randrange(3)}"
        )
        if name == "item":
            self.ask("PUT", "/erp/v1/catalogue/item", {"name": text, "unit": "шт"})
        else:
            self.ask(
                "PUT",
                f"/erp/v1/vessels/{self.enrolment['vesselId']}/documents/defect/{name}",
                {"equipmentId": "E", "description": text},
            )

    def erp(self, request):
        """Refuses one revision in five, and the same ones every time."""
        key = request.headers["Idempotency-Key"]
        state = "REJECTED" if sum(key.encode()) % 5 == 0 else "APPLIED"
        self.history.append(
            {"operation": "posted", "revisionId": key, "body": json.loads(request.content)["body"], "state": state}
        )
        return httpx.Response(422 if state == "REJECTED" else 200)

    def backup(self):
        ship, path = self.random.choice(self.live), self.folder / f"{next(self._numbers)}.db"
        ship.backup(path)
        self.backups.append((path, list(ship.writes), ship.db.id))
        self.shore_backups.append(dict(self.world.stored("vessel").items))

    def restore_ship(self):
        """The old copy is given up, or by mistake stays in use."""
        if self.backups and self.backups[-1][2] == self.live[0].db.id:
            path, writes, _ = self.backups.pop()
            twins = self.live[-1:] * (self.random.random() < 0.3)
            self.history.append({"operation": "ship restored", "givenUp": len(self.live) > len(twins)})
            self.live = [*twins, self.aboard(Ship.open, writes=writes, path=path)]

    def restore_shore(self):
        """A restore makes a new table, so nothing that was running goes on against it."""
        if self.shore_backups:
            self.pending_restore = self.random.choice(self.shore_backups)

    def lose_disk(self):
        self.pending_replacement = True

    def storm(self, steps):
        for _ in range(2):
            self.pending_restore, self.pending_replacement = None, False
            super().storm(steps // 2)
            if self.pending_restore is not None:
                self.world.stored("vessel").restore(self.pending_restore)
                self.history.append({"operation": "shore restored"})
            if self.pending_replacement:
                self.sync(self.live[0])  # so that it is this database that the operator replaces
                self.ask("POST", f"/ops/v1/vessels/{self.enrolment['vesselId']}/replace")
                self.history.append({"operation": "ship restored", "givenUp": True})
                self.live = [self.aboard(Ship.create, self.enrolment, writes=())]

    def settle(self):
        """As the manual says: ships sync, the ERP writes again, and the operator replays what failed."""
        for turn in range(6):
            before = dict(self.world.stored("vessel").items)
            for ship in self.live:
                self.sync(ship)
            if turn == 0:
                for name in list(self.erp_truth):
                    self.erp_writes(name)
            self.drain()
            if any(item.get("t") == {"S": "job"} for item in self.stored()["vessel"]):
                self.replay_cases()
            if turn and before.keys() == self.world.stored("vessel").items.keys():
                break
        self.history += ({"operation": "erp", "id": name, "text": text} for name, text in self.erp_truth.items())
        self.history.append({"operation": "mode", "pushed": self.pushed})
