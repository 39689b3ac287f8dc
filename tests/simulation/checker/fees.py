"""Judges a history of fees and bills."""

import json
from collections import Counter, defaultdict
from decimal import Decimal

from tests.simulation.checker.stored import data_of, open_subjects, records_of


def _done(history, *operations):
    return [each for each in history if each["operation"] in operations and each["done"]]


def of_fees(history, wire, stored, replayed):
    firstleg, finance = records_of(stored["firstleg"]), records_of(stored["finance"])
    versions = {(each["fee"]["feeId"], each["fee"]["feeVersion"]): each for each in firstleg["version"]}
    yield from _commands(history, versions, {each["eventId"] for each in firstleg["outbox"]})
    yield from _deliveries(wire, firstleg, finance, replayed)
    yield from _sources(history, versions, firstleg, finance)
    yield from of_bills(history, finance)
    yield from of_payments(history, finance)


def _commands(history, versions, event_ids):
    for each in _done(history, "approve", "adjust", "void"):
        version = versions.get((each["fee"], each["done"]["feeVersion"]), {})
        if each["operation"] == "void":
            kept = version.get("voided", {}).get("reason") == each["reason"]
        else:
            kept = version.get("terms", {}).get("totalAmount") == each["amount"]
        if not kept or each["done"]["eventId"] not in event_ids:
            yield f"lost: the acknowledged {each['operation']} {each['done']['eventId']}"
    reasons = Counter(
        act["reason"]
        for each in versions.values()
        for act in (each["published"], each.get("voided", {}))
        if "reason" in act
    )
    yield from (f"twice: the command with the {reason}" for reason, count in reasons.items() if count > 1)


def _deliveries(wire, firstleg, finance, replayed):
    inbox, excused = {each["eventId"] for each in finance["inbox"]}, open_subjects(firstleg)
    for item in firstleg["outbox"]:
        if item["status"] == "DELIVERED" and item["eventId"] not in inbox:
            yield f"lost: {item['eventId']} is delivered, and Finance does not have it"
        if item["status"] != "DELIVERED" and (replayed or item["eventId"] not in excused):
            yield f"unfinished: {item['eventId']} is {item['status']}" + (
                " after its replay" if replayed else " with no case"
            )
    replies = [json.loads(body) for name, body in wire if name == "post_event"]
    answers = [answer for reply in replies for answer in (reply["data"] or {}).get("items", [reply]) if answer["data"]]
    yield from (
        f"lost: Finance acknowledged {each['data']['eventId']}"
        for each in answers
        if each["data"]["eventId"] not in inbox
    )
    firsts = Counter(each["data"]["eventId"] for each in answers if not each.get("replay"))
    yield from (
        f"twice: Finance took {event_id} as new {count} times" for event_id, count in firsts.items() if count > 1
    )


def _sources(history, versions, firstleg, finance):
    heads = {each["feeId"]: each for each in finance["head"]}
    holders = [each for each in (*finance["head"], *finance["source"]) if "source" in each]
    amounts = {(each["feeId"], each["source"]["version"]): each["source"]["totalAmount"] for each in holders}
    if len(amounts) < len(holders):
        yield "twice: one version has two sources"
    for name, amount in amounts.items():
        if versions.get(name, {}).get("terms", {}).get("totalAmount") != amount:
            yield f"wrong: the source of {name} is not what Firstleg published"
    for seen in (source for each in _done(history, "pool") for source in each["done"]["items"]):
        if amounts.get((seen["feeId"], seen["feeVersion"])) != seen["totalAmount"]:
            yield f"lost: the source {seen['sourceId']}, which a clerk saw"
    undelivered = {each["fee"]["feeId"] for each in firstleg["outbox"] if each["status"] != "DELIVERED"}
    too_late = {case["subject"].split(":")[3] for case in finance["case"] if case["code"] == "FIN-TIME-001"}
    for fee in {fee for fee, _ in versions} - undelivered:
        latest = max(number for name, number in versions if name == fee)
        voided, head = "voided" in versions[fee, latest], heads.get(fee, {})
        if (head.get("latest"), head.get("voided", False)) != (latest, voided) or not (
            voided or (fee, latest) in amounts or (latest == 1 and fee in too_late)
        ):
            yield f"diverged: fee {fee} is at {latest}{' voided' * voided}, and Finance has {head.get('latest')}"
        billable = [
            each["source"]["version"] for each in holders if each["feeId"] == fee and each["shelf"].endswith("#pool")
        ]
        if set(billable) - ({latest} if not voided else set()):
            yield f"outdated: version {billable} of fee {fee} is billable"


def of_bills(history, finance):
    bills, heads, lines = (
        {each["billId"]: each for each in finance["bill"]},
        {each["feeId"]: each for each in finance["head"]},
        defaultdict(list),
    )
    for page in finance["lines"]:
        lines[page["billId"], page["version"]] += page["lines"]
    for each in _done(history, "bill", "reissue"):
        seen = each["done"]
        if sorted(line["sourceId"] for line in lines[each["bill"], seen["version"]]) != sorted(
            line["sourceId"] for line in seen["lines"]
        ):
            yield f"lost: version {seen['version']} of the bill {each['bill']}"
    for each in history:
        status = bills.get(each.get("bill"), {}).get("status")
        if (each["operation"] == "void bill" and each["done"] and status != "VOIDED") or (
            each["operation"] == "bill" and each["refused"] and status == "ISSUED"
        ):
            yield f"wrong: the bill {each['bill']} is {status}, against what its clerk was told"
    standing = []
    for name, bill in bills.items():
        last = bill["history"][-1]
        if bill["status"] == "BUILDING" or "chore" in bill:
            yield f"unfinished: the bill {name}"
        if Decimal(last["total"]) != sum(Decimal(line["totalAmount"]) for line in lines[name, last["version"]]):
            yield f"wrong: the total of {name} is not its lines"
        standing += [(name, line) for line in lines[name, last["version"]] if bill["status"] == "ISSUED"]
    yield from (
        f"twice: fee {fee} is on {count} standing bills"
        for fee, count in Counter(line["feeId"] for _, line in standing).items()
        if count > 1
    )
    claimed = {
        (head["claim"]["billId"], fee, head["claim"]["feeVersion"]) for fee, head in heads.items() if "claim" in head
    }
    if claimed != {(name, line["feeId"], line["feeVersion"]) for name, line in standing}:
        yield "wrong: the fees that are marked as billed are not those on standing bills"
    outdated = {
        line["sourceId"]
        for _, line in standing
        if heads[line["feeId"]]["latest"] > line["feeVersion"] or heads[line["feeId"]].get("voided")
    }
    if outdated != {task["sourceId"] for task in finance["reversal"] if task.get("status", "OPEN") == "OPEN"}:
        yield "unfinished: the open reversal tasks are not the outdated lines of standing bills"


def of_payments(history, finance):
    """Without a history, where restores may have lost what clerks were told, it judges the stored sums alone."""
    if history is not None:
        yield from _as_entered(history, finance)
    refunds = Counter(each["refundId"] for each in finance["refund"])
    yield from (f"twice: the refund {name}" for name, count in refunds.items() if count > 1)
    yield from (
        f"lost: a refund of {each['bill']}"
        for each in _done(history or [], "refund")
        if each["done"]["refundId"] not in refunds
    )
    for bill in finance["bill"]:
        settled, refunded = (
            sum(
                Decimal(each["amount"])
                for each in finance[kind]
                if (each["billId"], each["status"]) == (bill["billId"], "STANDING")
            )
            for kind in ("settlement", "refund")
        )
        if (Decimal(bill.get("settled", 0)), Decimal(bill.get("refunded", 0))) != (settled, refunded):
            yield f"twice: what is paid of {bill['billId']} is not its settlements and refunds"
        if refunded > settled or (settled and bill["status"] == "FAILED"):
            yield f"wrong: {bill['billId']} is {bill['status']}, with {settled} paid and {refunded} refunded"


def _as_entered(history, finance):
    entered = defaultdict(list)
    for each in finance["settlement"]:
        entered[each["settlementId"]].append(each)
    shares = {name: {(each["billId"], each["amount"]) for each in some} for name, some in entered.items()}

    def shares_of(request):
        return {(share["billId"], share["amount"]) for share in request["shares"]}

    sent = [(each["payment"], shares_of(each)) for each in history if each["operation"] == "payment sent"]
    for name, some in entered.items():
        if (name, shares[name]) not in sent or len({each["status"] for each in some}) > 1:
            yield f"twice: the payment {name} is not one whole transfer that a clerk entered"
    yield from (
        f"lost: the payment {each['payment']}"
        for each in _done(history, "pay")
        if shares.get(each["payment"]) != shares_of(each)
    )


def of_periods(commits):
    """Goes through the commits in order. A check that said "ready" is wrong if one fee was left all the while."""
    state, closed, posted, checks = {}, "", set(), {}
    for table, changes in commits:
        if table == "check began":
            checks[changes["number"]] = changes["through"], _left(state, changes["through"])
        elif table == "check ended":
            if (left := checks.pop(changes["number"])[1]) and changes["ready"]:
                yield f"wrong: ready through {changes['through']}, with {sorted(left)} left"
        else:
            new = {(table, key): item and (item["t"]["S"], data_of(item)) for key, item in changes.items()}
            for key, (kind, data) in ((key, each) for key, each in new.items() if each):
                postings = set(_postings(kind, data)) - posted
                if kind == "head" and _left_a_bill(state, key, data):
                    postings.add(("returned", data["feeId"], posting_day(data)))
                yield from (
                    f"closed: {each} was posted after the close of {closed}" for each in postings if each[-1] <= closed
                )
                posted |= postings
            state |= new
            closed = state.get(("finance", ("period", "-")), (None, {}))[1].get("closedThrough", "")
            checks = {number: (through, left & _left(state, through)) for number, (through, left) in checks.items()}


def posting_day(holder):
    return holder.get("repostedOn", holder["source"]["postingDate"])


def _postings(kind, data):
    if kind == "head" and "source" in data:
        yield "source", data["feeId"], data["source"]["version"], posting_day(data)
    elif kind == "reversal":
        yield "reversal", data["sourceId"], data["postingDate"]
    elif kind in ("settlement", "refund"):
        name = data.get("settlementId") or data["refundId"]
        yield from ((day, name, data[day]) for day in ("postingDate", "reversalPostingDate") if day in data)


def _left_a_bill(state, key, head):
    """One that stood: a bill that failed never had the fee."""
    claim = (state.get(key) or (None, {}))[1].get("claim")
    bills = (data for kind, data in filter(None, state.values()) if kind == "bill")
    stood = claim and any(bill["billId"] == claim["billId"] and bill["status"] != "BUILDING" for bill in bills)
    return stood and "claim" not in head and "source" in head and not head.get("voided")


def _left(state, through):
    """The fees of the period that are published, and neither on a standing bill nor voided."""
    stored = defaultdict(list)
    for kind, data in filter(None, state.values()):
        stored[kind].append(data)
    standing = {bill["billId"] for bill in stored["bill"] if bill["status"] == "ISSUED"}
    known = {head["feeId"] for head in stored["head"]}
    unsent = {each["fee"]["feeId"] for each in stored["version"] if each["terms"]["businessDate"] <= through} - known
    unbilled = {
        head["feeId"]
        for head in stored["head"]
        if "source" in head
        and posting_day(head) <= through
        and not head.get("voided")
        and head.get("claim", {}).get("billId") not in standing
    }
    return unsent | unbilled
