"""Judges a history of a vessel."""

import hashlib
import json
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

from tests.simulation.checker.stored import open_subjects, records_of


def of_vessels(history, items, objects, ships):
    shore, by = records_of(items), defaultdict(list)
    for each in history:
        by[each["operation"]].append(each)
    puts = {each["revisionId"]: each for each in by["put"]}
    arrived = {each["revision"]["revisionId"]: each for each in shore["revision"] if each["owner"] == "ship"}
    # Only where the shore forgot something, and the copy that knew it was given up, can a link of a history be gone.
    broken = bool(by["shore restored"]) and any(each["givenUp"] for each in by["ship restored"])
    stuck = {each["subject"] for each in shore["job"]}
    yield from (f"unfinished: {subject} has no case" for subject in stuck - open_subjects(shore))
    if stuck:
        yield from (f"unfinished: {subject} after its replay" for subject in stuck)
        return
    yield from _damage(by, shore)

    def ancestors(revision_id):
        return {each for parent in puts[revision_id]["parents"] for each in (parent, *ancestors(parent))}

    if strangers := [
        each for each in arrived if each not in puts or json.loads(arrived[each]["body"]) != puts[each]["body"]
    ]:
        yield f"wrong: nobody wrote {strangers} as the shore has them"
        return
    yield from _cancellations(by, puts, arrived)
    replaced = {earlier for each in arrived for earlier in ancestors(each)}
    owed = {each for ship in ships for each in ship["writes"]} | {
        each["revisionId"] for each in by["receipt"] if not broken
    }
    restores = [each for each in history if each["operation"] == "recovered" or each.get("givenUp")]
    if restores and (last := restores[-1])["operation"] == "recovered":
        owed |= {written for written in last["writes"] if puts[written]["id"] not in last["unreadable"]}
    yield from (
        f"lost: the revision {each} of {puts[each]['id']}"
        for each in owed
        if each not in arrived and each not in replaced
    )
    heads = {each["id"]: set(each["lineage"]["heads"]) for each in shore["document"] if each["type"] == "report"}
    standing = {each for some in heads.values() for each in some}
    if (arrived.keys() - replaced) - standing or (standing & replaced and not broken):
        yield "overwritten: what stands ashore is not what nothing replaces"
    conflicts = {name for name, some in heads.items() if len(some) > 1}
    if conflicts != {
        case["subject"].rpartition(":")[2]
        for case in shore["case"]
        if (case["kind"], case["status"]) == ("DOCUMENT_CONFLICT", "OPEN")
    }:
        yield "unfinished: the open cases of conflict are not the documents in conflict"
    announced = Counter(revision_id for entry in shore["entry"] for _, revision_id in entry.get("arrivals", ()))
    contested = {case["subject"].rpartition(":")[2] for case in shore["case"] if case["kind"] == "DOCUMENT_CONFLICT"}
    for each in arrived:
        if not announced[each] or (announced[each] > 1 and puts[each]["id"] not in contested):
            yield f"{'twice' if announced[each] else 'lost'}: the feed has {each} {announced[each]} times"
    yield from _verdicts(by, puts, arrived, [each for each in standing if puts[each]["id"] not in conflicts])
    if by["mode"][0]["pushed"]:
        yield from _audited(shore, arrived, len(by["shore restored"]))
    files = {hashlib.sha256(body).hexdigest() for (_, key), body in objects.items() if key.startswith("parcels/")}
    for each in standing & {each for ship in ships for each in ship["writes"]}:
        if set(puts[each]["files"].values()) - files and not by["ship restored"]:
            yield f"lost: an attachment of {each}"
    for ship in ships:
        yield from _aboard(ship["path"], heads, puts, arrived, by["erp"], broken)


def _damage(by, shore):
    """A flipped bit costs only what had no other copy, and never a neighbour."""
    if by["the lost disk was let in"]:
        yield "wrong: the key of a replaced database still works"
    if any(each["got"] != each["wanted"] for each in by["read"]):
        yield "wrong: a damaged attachment was handed out"
    if any(entry["entry"].get("receipt", {}).get("refusal") for entry in shore["entry"]):
        yield "wrong: the shore was sent a packet that it cannot read"
    yield from (f"unfinished: the ship still says {each['text']}" for each in by["trouble"])
    spare_may_be_gone = by["flipped data"] or by["shore restored"]
    only_copies = {each["revisionId"] for each in by["flipped body"] if spare_may_be_gone or not each["packed"]}
    yield from (
        f"lost: {each['revisionId']} was given up, and had a sound copy"
        for each in by["written again"]
        if each["revisionId"] not in only_copies
    )


def _cancellations(by, puts, arrived):
    """The ERP learns of each, and nowhere does one look like a live document."""
    fed = {each["revisionId"] for each in by["fed"]}
    for revision_id, each in arrived.items():
        if each["revision"].get("cancelled") != puts[revision_id]["cancelled"]:
            yield f"wrong: the shore and the crew differ on whether {revision_id} cancels"
        if revision_id not in fed:
            yield f"lost: the ERP never read {revision_id} in the feed"
    for each in by["fed"]:
        is_cancelled = bool(puts[each["revisionId"]]["cancelled"])
        if each["cancelled"] != is_cancelled or (is_cancelled and each["current"]):
            yield f"wrong: the feed misleads on whether {each['revisionId']} cancels"
    for each in by["posted"]:
        put = puts[each["revisionId"]]
        about = {"type": "report", "id": put["id"], "reason": put["cancelled"]}
        if (each["type"], each["body"]) != (("cancellation", about) if put["cancelled"] else ("report", put["body"])):
            yield f"wrong: the ERP was posted something else for {each['revisionId']}"


def _audited(shore, arrived, restores):
    """Until a sweep has noticed a restore, the ERP may be asked once more, and that answer is audited too."""
    for revision_id, each in arrived.items():
        actions = [entry["action"] for entry in shore["audit"] if revision_id in entry.get("detail", "")]
        due = {each["result"]["state"] + "_BY_ERP"} if "result" in each else set()
        if set(actions) != due or len(actions) > 1 + restores:
            yield f"wrong: the audit has {actions} for {revision_id}"


def _verdicts(by, puts, arrived, undisputed):
    said = {each["revisionId"]: each for each in by["posted"]}

    def due(revision_id):
        return said.get(revision_id, {}).get("state") if by["mode"][0]["pushed"] else "APPLIED"

    for each in undisputed:
        if due(each) is None or arrived[each].get("result", {}).get("state") != due(each):
            yield f"unfinished: {each} lacks the ERP's verdict"
    yield from (
        f"wrong: the receipt for {each['revisionId']}"
        for each in by["receipt"]
        if each["state"] != due(each["revisionId"])
    )


def _parsed(body):
    try:
        return json.loads(body)
    except ValueError:
        return {}


def _aboard(path, heads, puts, arrived, erp, broken):
    with closing(sqlite3.connect(path)) as ship:
        ship.text_factory = lambda text: text.decode(errors="replace")
        rows = ship.execute(
            "SELECT type, id, revision_id, verdict, body, cancelled FROM revisions WHERE rank IS NOT NULL"
        ).fetchall()
    own = defaultdict(set)
    for _, name, revision_id, verdict, body, cancelled in (row for row in rows if row[0] == "report"):
        own[name].add(revision_id)
        if (_parsed(body), cancelled) != (puts[revision_id]["body"], puts[revision_id]["cancelled"]):
            yield f"wrong: the ship has another body for {revision_id}"
        if verdict != arrived.get(revision_id, {}).get("result", {}).get("state"):
            yield f"diverged: the ship's receipt for {revision_id} is {verdict}"
    if own != heads and not (broken and all(own[name] & some for name, some in heads.items())):
        yield f"diverged: the ship has {dict(own)}, and the shore {heads}"
    theirs = {name: (_parsed(body), bool(reason)) for kind, name, _, _, body, reason in rows if kind != "report"}
    for each in erp:
        body, cancelled = theirs.get(each["id"], ({}, False))
        if each["text"] not in body.values() or cancelled != each["cancelled"]:
            yield f"diverged: the ship lacks the ERP's last {each['id']}"
