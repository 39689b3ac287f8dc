"""Judges a history with restores. What was committed stays true for the customer, whatever a table says later."""

import gzip
import json
from collections import Counter

from tests.simulation.checker.fees import of_bills, of_payments, posting_day
from tests.simulation.checker.stored import data_of, records_of


class Outside:
    """What the world outside has seen of the tables, through every restore."""

    def __init__(self):
        self.tables = {}
        self.bills, self.lines, self.learned, self.posted, self.revoked = {}, {}, {}, set(), set()
        self.closed, self.doubted = "", set()
        self.unsure = {}
        """What only a last minute knew: it may be forgotten once a person has answered a case that says so."""
        self.two_pasts = False
        """A close that one restore lost in its last minute came back with another, so no one day is the right one."""
        self._entries, self._forgotten_closes = {}, set()

    def of_kind(self, table, kind):
        return [data for each, data in self.tables.get(table, {}).values() if each == kind]

    def commit(self, table, changes):
        new = {key: item and (item["t"]["S"], data_of(item)) for key, item in changes.items()}
        state = self.tables.setdefault(table, {})
        entry_ids = {data["entryId"] for kind, data in filter(None, new.values()) if kind == "audit"}
        for key, (kind, data) in ((key, each) for key, each in new.items() if each):
            if kind == "lines":
                self.lines[data["billId"], data["version"]] = data["lines"]
            elif kind == "head":
                yield from self._head(state.get(key, (None, {}))[1], data, entry_ids)
            elif kind == "source":  # a batch may accept a version and supersede it at once
                self._post(data)
            elif kind == "bill" and data["status"] in ("ISSUED", "VOIDED"):
                self._learn(self.bills, data["billId"], data["history"][-1], entry_ids)
            elif kind == "period" and data.get("closedThrough", "") > self.closed:
                self.closed = data["closedThrough"]
            elif (kind == "token" and "revokedAt" in data) or (kind == "vessel" and not data.get("issued")):
                self.revoked.add(data.get("tokenId") or data["vesselId"])
            elif kind == "inbox" and key not in state:
                self._event(json.loads(data["envelope"]))
            elif kind == "case" and (data["code"], data["status"]) == ("RESTORED-FINANCE", "DISMISSED"):
                self._answered()
            elif kind == "audit" and data["action"] == "HOLD_RELEASED" and data.get("waiting"):
                self.learned[data["subject"].split(":")[1]] = 0, False  # a person has answered for it
            elif kind == "case" and data["code"] == "AUDIT-TAMPERED":
                yield f"wrong: nobody tampered, and a case says: {data['cause']}"
        self.tables[table] = {key: each for key, each in (state | new).items() if each}

    def _learn(self, facts, name, value, entry_ids):
        if facts.get(name) != value:
            facts[name] = value
            self._entries.setdefault((id(facts), name), []).append((value, entry_ids))

    def _post(self, holder):
        if "source" in holder and posting_day(holder) > self.closed:
            self.posted.add((holder["feeId"], holder["source"]["version"], posting_day(holder)))

    def _head(self, before, head, entry_ids):
        fee, claim, stage = head["feeId"], head.get("claim"), (head["latest"], head.get("voided", False))
        self._learn(self.learned, fee, max(stage, self.learned.get(fee, stage)), entry_ids)
        self._post(head)
        if not claim or "claim" in before or claim["billId"] in before.get("lostBills", {}):
            return
        for name, last in self.bills.items():
            fees = [line["feeId"] for line in self.lines.get((name, last["version"]), []) if last["lineCount"]]
            if name != claim["billId"] and last["action"] != "VOIDED" and fee in fees:
                yield f"twice: fee {fee} is billed on {claim['billId']}, and its customer has it on {name}"
        if (claim["feeVersion"], False) < self.learned[fee] or (fee in self.doubted and self._firstleg_lacks(head)):
            yield f"withdrawn: version {claim['feeVersion']} of fee {fee} is billed on {claim['billId']}"

    def _firstleg_lacks(self, head):
        versions = (each["fee"] for each in self.of_kind("firstleg", "version"))
        return (head["feeId"], head["latest"]) not in {(each["feeId"], each["feeVersion"]) for each in versions}

    def _event(self, event):
        for head in self.of_kind("finance", "head"):
            fee, version = event["payload"]["feeId"], event["payload"]["feeVersion"]
            if head["feeId"] == fee and version < head["latest"] and self._firstleg_lacks(head):
                self.doubted.add(fee)

    def restored(self, table, items, segments):
        closes_before = {each["entryId"] for each in self.of_kind(table, "audit") if each["action"] == "PERIOD_CLOSED"}
        self.tables[table] = {tuple(key): (item["t"]["S"], data_of(item)) for key, item in items.items()}
        journaled = [entry for body in segments for entry in json.loads(gzip.decompress(body))["entries"]]
        kept = [*journaled, *self.of_kind(table, "audit")]
        if table in ("access", "fleet"):
            theirs = {
                data.get("tokenId") or data["vesselId"]
                for kind in ("token", "vessel")
                for data in self.of_kind(table, kind)
            }
            self.revoked -= theirs - {entry["subject"] for entry in kept if entry["action"].endswith("_REVOKED")}
        if table != "finance":
            return
        self.doubted.clear()
        for bill in self.of_kind(table, "bill"):  # undoing a restore brings its last minute back
            if self.bills.get(bill["billId"]) in bill["history"][:-1]:
                self._learn(self.bills, bill["billId"], bill["history"][-1], set())
        self.closed = max((each["detail"][-10:] for each in kept if each["action"] == "PERIOD_CLOSED"), default="")
        entry_ids = {entry["entryId"] for entry in kept}
        self.two_pasts |= bool(self._forgotten_closes & entry_ids)
        self._forgotten_closes |= closes_before - entry_ids
        for facts in (self.bills, self.learned):
            for name in facts:
                steps = self._entries[id(facts), name]
                known = [value for value, written in steps if written <= entry_ids]
                self.unsure[id(facts), name] = facts, facts[name], known[-1] if known else None

    def _answered(self):
        for (_, name), (facts, then, known) in self.unsure.items():
            if facts.get(name) == then != known:
                self._entries[id(facts), name] = [step for step in self._entries[id(facts), name] if step[0] != then]
                facts.update({name: known}) if known else facts.pop(name)
        self.unsure = {}


def of_restores(commits, stored, differences):
    outside = Outside()
    for table, changes in commits:
        if table == "restored":
            outside.restored(**changes)
        else:
            yield from outside.commit(table, changes)
    finance = records_of(stored["finance"])
    yield from of_bills([], finance)
    yield from of_payments(None, finance)
    payments = {
        (each["settlementId"], *each["billIds"]) for each in finance["settlement"] if each["status"] == "STANDING"
    }
    yield from (
        f"twice: the payment {name}" for name, count in Counter(each[0] for each in payments).items() if count > 1
    )
    if (closed := max((each.get("closedThrough", "") for each in finance["period"]), default="")) != outside.closed:
        yield f"closed: the period was closed through {outside.closed}, and now through {closed}"
    for head in (
        each for each in finance["head"] if "source" in each and not (each.get("voided") or outside.two_pasts)
    ):
        if (head["feeId"], head["latest"], posting_day(head)) not in outside.posted:
            yield f"closed: fee {head['feeId']} came into {posting_day(head)} after its close"
    alive = {each["tokenId"] for each in records_of(stored["access"])["token"] if "revokedAt" not in each}
    alive |= {each["vesselId"] for each in records_of(stored["fleet"])["vessel"] if each.get("issued")}
    yield from (f"revived: the credential of {name}" for name in alive & outside.revoked)
    yield from (f"unfinished: {each}" for each in differences if "Finance refused" not in each["detail"])
