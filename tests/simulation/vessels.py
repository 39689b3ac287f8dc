"""A ship and the ERP write to each other while the link fails, the ship's disk rots and either end is restored."""

import hashlib
import io
import itertools
import json
import os
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.simulation.checker import vessels as checker
from tests.simulation.play import Play
from tests.support.vessels import LinkThrough, flip
from tests.support.wires import Crash, http_client
from towline.errors import NotFound, Refused, Unauthenticated
from towline.vessel.protocol import frames
from towline.vessel.protocol.messages import PATH
from towline.vessel.ship import Ship

QUICK_DISK = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
WRONG_DAYS = (0, 0, -3000, -365, 400)
LONG = "Осмотр и регулировка клапанов, замечаний нет. " * 5  # long enough to be sent as a difference


class ShipClock:
    """Wrong by up to years, in either direction, and now and then set to another wrong time."""

    def __init__(self, clock, days):
        self._clock = clock
        self.set_wrong(days)

    def set_wrong(self, days):
        self._error = timedelta(days=days)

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
        self.cursor = ""
        with ExitStack() as self._open:
            self.folder = Path(self._open.enter_context(TemporaryDirectory(dir=QUICK_DISK)))
            self.live = [self.aboard(Ship.create, self.enrolment, writes=())]
            self.rots = self.random.random() < 0.5
            self.calm(self.random.choice([0, 2, 4]))
            self.storm(self.random.randint(12, 56))
            self.settle()
            ships = [{"path": ship.db.path, "writes": ship.writes} for ship in self.live]
            yield from checker.of_vessels(
                self.history, self.stored()["vessel"], self.world.clients["s3"].objects, ships
            )

    def aboard(self, how, *arguments, writes, path=None):
        """`writes` are the acknowledged writes that this copy must hold."""
        clock = ShipClock(self.clock, self.random.choice(WRONG_DAYS))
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
        restores = {self.backup: 2, self.restore_ship: 1.5, self.restore_shore: 1, self.lose_disk: 0.3}
        ordinary = {self.write: 8, self.sync: 7, self.erp_writes: 2, self.by_file: 2, self.resolve: 0.5}
        ordinary |= {self.set_clock: 2, self.read_attachments: 2, self.sync_twice_a_year_apart: 1.5}
        ordinary |= {self.send_all_the_way: 3, self.cancel: 1.5, self.resend: 1, self.read_the_feed: 1}
        ordinary |= {self.flip_a_bit: 2.5, self.check: 0.5} if self.rots else {}
        restores |= {self.restore_in_place: 0.8}
        return super().actions() | ordinary | (restores if self.random.random() < 0.75 else {})

    def shown(self, ship, name):
        with suppress(NotFound):
            return ship.shown("report", name)

    def send_all_the_way(self):
        """The other actions seldom bring a document as far as the ERP while faults last."""
        self.write()
        self.sync()
        for queue in self.queues:
            self.world.run_queue(queue)

    def set_clock(self):
        self.random.choice(self.live).db.clock.set_wrong(self.random.choice(WRONG_DAYS))

    def sync_twice_a_year_apart(self):
        """The second sync takes what the first one closed for old."""
        ship = self.random.choice(self.live)
        for days in (-365, 0):
            ship.db.clock.set_wrong(days)
            self.sync(ship)
            self.queue()

    def flip_a_bit(self):
        ship = self.random.choice(self.live)
        table, column = self.random.choice([("revisions", "body"), ("chunks", "data")])
        if rows := ship.db.sql(f"SELECT rowid FROM {table} ORDER BY rowid").fetchall():
            [row] = self.random.choice(rows)
            flip(ship, table, column, f"rowid = {row}", self.random.randrange(10**6))
            query = "SELECT revision_id, parcel IS NOT NULL FROM revisions WHERE seq = ?"
            revision_id, packed = ship.db.sql(query, (row,)).fetchone() if column == "body" else (None, None)
            self.history.append({"operation": f"flipped {column}", "revisionId": revision_id, "packed": packed})

    def check(self):
        self.random.choice(self.live).check()

    def read_attachments(self, ship=None):
        ship = ship or self.random.choice(self.live)
        for document in list(ship.documents("report")):
            for each in document.attachments:
                with suppress(Refused, NotFound):
                    ship.read_attachment("report", document.id, each.name, file := io.BytesIO())
                    got = hashlib.sha256(file.getvalue()).hexdigest()
                    self.history.append({"operation": "read", "wanted": each.sha256, "got": got})

    def write_again_what_is_lost(self, ship):
        """What the status names as damaged, with no copy ashore."""
        lost = " ".join(each for each in ship.status().troubles if "Write it again" in each or "Attach the" in each)
        for conflict in ship.conflicts() if lost else ():
            self.keep_a_sound_version(ship, conflict)
        for document in list(ship.documents("report")):
            name = document.id
            files = [each.name for each in document.attachments if f"Attachment {each.name} of" in lost]
            if files or (document.damaged and f"report {name}:" in lost):
                if document.damaged:
                    self.history.append({"operation": "written again", "revisionId": document.revision_id})
                body = {"kind": "noon", "reportedAt": "2026-08-10", "text": f"Again {next(self._numbers)}"}
                self.written(ship, name, [document.revision_id], partial(ship.put, "report", name, body, detach=files))

    def written(self, ship, name, parents, write):
        """After a crash the crew looks, and so learns whether the write was made."""
        with suppress(Crash):
            write()
        if (now := self.shown(ship, name)) and now.revision_id not in parents:
            facts = {"id": name, "revisionId": now.revision_id, "parents": parents, "body": now.body}
            facts |= {"cancelled": now.cancel_reason}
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
        attach = [self.folder / f"photo-{number}"] * (self.random.random() < 0.2)
        for file in attach:
            file.write_bytes(self.random.randbytes(3000))
        before = self.shown(ship, name)
        urgent = self.random.random() < 0.2
        detach = [each.name for each in before.attachments if self.random.random() < 0.2] if before else []
        self.written(
            ship,
            name,
            [before.revision_id] if before else [],
            lambda: ship.put("report", name, body, attach=attach, detach=detach, urgent=urgent),
        )

    def revise(self, change):
        ship, name = self.random.choice(self.live), self.random.choice("pqr")
        if before := self.shown(ship, name):
            with suppress(Refused):  # it is in conflict, damaged, or not rejected
                self.written(ship, name, [before.revision_id], partial(change, ship, "report", name))

    def cancel(self):
        self.revise(partial(Ship.cancel, reason=f"Reason {next(self._numbers)}"))

    def resend(self):
        self.revise(Ship.resend)

    def read_the_feed(self):
        """Says whether there is more."""
        page = (self.ask("GET", "/erp/v1/changes", limit=3, cursor=self.cursor) or {}).get("data")
        for each in page["items"] if page else ():
            self.history.append(
                {"operation": "fed"} | {key: each[key] for key in ("revisionId", "current", "cancelled")}
            )
        self.cursor = page["nextCursor"] if page else self.cursor
        return page and page["more"]

    def resolve(self):
        ship = self.random.choice(self.live)
        for conflict in ship.conflicts():
            self.keep_a_sound_version(ship, conflict)

    def keep_a_sound_version(self, ship, conflict):
        if sound := [each.keep for each in conflict.versions if not each.damaged]:
            keep, parents = self.random.choice(sound), [each.revision_id for each in conflict.versions]
            self.written(ship, conflict.id, parents, partial(ship.resolve, conflict.type, conflict.id, keep))

    def sync(self, ship=None, wait=None):
        ship = ship or self.random.choice(self.live)
        with suppress(Refused):
            ship.sync(link=LinkThrough(self.link), wait=wait, max_bytes=2500 if self.scheduler.happens(0.2) else None)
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
            with suppress(Refused, Unauthenticated):  # the key of its answer may have ended
                ship.receive_file(io.BytesIO(self.random.choice(ours)))

    def erp_writes(self, name=None):
        name = name or self.random.choice(["d", "e", "item"])
        if self.scheduler.faulty or name not in self.erp_truth:
            text = f"{name} {self.random.randrange(3)}"
            self.erp_truth[name] = {"text": text, "cancelled": self.random.random() < 0.25}
        text = self.erp_truth[name]["text"]
        if name == "item":
            target, body = "/erp/v1/catalogue/item", {"name": text, "unit": "шт"}
        else:
            target = f"/erp/v1/vessels/{self.enrolment['vesselId']}/documents/defect/{name}"
            body = {"equipmentId": "E", "description": text}
        self.ask("PUT", target, body)
        if self.erp_truth[name]["cancelled"]:
            self.ask("POST", f"{target}/cancel", {"reason": "Not needed"})

    def erp(self, request):
        """Refuses one revision in five, and the same ones every time."""
        key = request.headers["Idempotency-Key"]
        state = "REJECTED" if sum(key.encode()) % 5 == 0 else "APPLIED"
        self.history.append({"operation": "posted", "revisionId": key, "state": state} | json.loads(request.content))
        return httpx.Response(422 if state == "REJECTED" else 200)

    def backup(self):
        ship, path = self.random.choice(self.live), self.folder / f"{next(self._numbers)}.db"
        self.shore_backups.append(dict(self.world.stored("vessel").items))
        with suppress(Refused):
            ship.backup(path)
            self.backups.append((path, list(ship.writes), ship.db.id))

    def restore_ship(self):
        """The old copy is given up, or by mistake stays in use."""
        if self.backups and self.backups[-1][2] == self.live[0].db.id:
            path, writes, _ = self.backups.pop()
            twins = self.live[-1:] * (self.random.random() < 0.3)
            self.history.append({"operation": "ship restored", "givenUp": len(self.live) > len(twins)})
            self.live = [*twins, self.aboard(Ship.open, writes=writes, path=path)]
            self.live[-1].db.set("enrolment", json.dumps(self.enrolment))  # as a restore keeps the key

    def restore_shore(self):
        """A restore makes a new table, so nothing that was running goes on against it."""
        if self.shore_backups:
            self.pending_restore = self.random.choice(self.shore_backups)

    def restore_in_place(self):
        self.pending_ship_restore = True

    def restore_and_recover(self):
        """As the manual says. The backup may be from before a replacement."""
        path, writes, _ = self.backups.pop(self.random.randrange(len(self.backups)))
        self.write()
        ship = self.live[0]
        if ship.db.setting("bytesSent") == 0:  # unlike a real link, this one may deliver what found no connection
            ship.db.set("bytesSent", 1)
        kept = Ship.restore(ship.db.path, path, ship.db.clock).kept
        self.history.append({"operation": "ship restored", "givenUp": True})
        self.live = [self.aboard(Ship.open, writes=writes, path=ship.db.path)]
        unreadable = [each.id for each in self.live[0].recover(kept).unreadable]
        self.history.append({"operation": "recovered", "writes": ship.writes, "unreadable": unreadable})

    def replace(self):
        lost = self.live[0]
        self.sync(lost)  # so that it is this database that the operator replaces
        self.enrolment = self.ask("POST", f"/ops/v1/vessels/{self.enrolment['vesselId']}/replace")["data"]
        self.history.append({"operation": "ship restored", "givenUp": True})
        with suppress(Refused):
            lost.sync(link=LinkThrough(self.link))
            self.history.append({"operation": "the lost disk was let in"})
        self.live = [self.aboard(Ship.create, self.enrolment, writes=())]
        if self.random.random() < 0.5:
            self.sync(self.live[0])

    def lose_disk(self):
        self.pending_replacement = True

    def calm(self, days):
        """Gives the storm something to break: confirmed documents, differences from them, and pruned packets."""
        for _ in range(days):
            self.backup()
            self.write()
            self.write()
            self.sync()
            self.world.run()
            self.sync_twice_a_year_apart()

    def storm(self, steps):
        for _ in range(2):
            self.pending_restore, self.pending_replacement, self.pending_ship_restore = None, False, False
            super().storm(steps // 2)
            if self.pending_restore is not None:
                self.world.stored("vessel").restore(self.pending_restore)
                self.history.append({"operation": "shore restored"})
            if self.pending_replacement:
                self.replace()
            if self.pending_ship_restore and self.backups:
                self.restore_and_recover()

    def settle(self):
        """As the manual says: ships sync, the ERP and the crew write again, and the operator replays what failed."""
        for turn in range(8):
            before = dict(self.world.stored("vessel").items)
            for ship in self.live:
                self.sync(ship)
                if ship.check().alerts:
                    self.write_again_what_is_lost(ship)
                    self.sync(ship)
            if turn == 0:
                for name in list(self.erp_truth):
                    self.erp_writes(name)
            self.drain()
            if any(item.get("t") == {"S": "job"} for item in self.stored()["vessel"]):
                self.replay_cases()
            if turn and before.keys() == self.world.stored("vessel").items.keys():
                break
        for ship in self.live:
            self.read_attachments(ship)
            self.history += ({"operation": "trouble", "text": each} for each in ship.status().troubles)
        while self.read_the_feed():
            pass
        self.history += ({"operation": "erp", "id": name} | truth for name, truth in self.erp_truth.items())
        self.history.append({"operation": "mode", "pushed": self.pushed})
