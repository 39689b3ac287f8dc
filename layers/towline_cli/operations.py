"""Commands for the person on call."""

from collections.abc import Iterator
from itertools import batched
from typing import IO, Any

import click

from towline import exact_json
from towline.errors import Invalid
from towline.parts import DEAD_LETTER_QUEUES
from towline_cli.api import Api, connect, path
from towline_cli.cases import show_causes
from towline_cli.files import json_values
from towline_cli.outbox import OUTBOX_COLUMNS
from towline_cli.output import fields, json_option, progress, say, show, table
from towline_cli.vessels import VESSEL_COLUMNS

OUTBOX_EVENTS_PER_CALL = 200
MENDED = {"mended": True, "verdict": "MENDED", "nextStep": None, "repairable": False}


@click.command()
@json_option
def status() -> None:
    """Show what waits, what needs a person, and the alarms."""
    api = connect()
    state = api.get("/ops/v1/status")

    def for_people() -> None:
        oldest, dead = state["oldest"], state["deadLetters"]
        fields(
            {"version": state["deployment"]["version"]}
            | {name: state[name] for name in ("pending", "retrying", "openCases")}
            | {"deadLetters": [f"{dead[DEAD_LETTER_QUEUES[part]]} of {part}" for part in state["deployment"]["parts"]]}
            | {"oldestWaiting": oldest and f"{oldest['ageSeconds']} s: {oldest['subject']}"}
            | {"alarms": [alarm["name"] for alarm in state["alarms"] if alarm["state"] == "ALARM"]}
        )
        if state["capped"]:
            say("A count stopped at its limit, so there is more than this.")
        for each in (each for each in state["waiting"] if each["lastFailure"]):
            say("{state}: the latest failure, at {at}, was {code}: {message}".format(**each, **each["lastFailure"]))
        say()
        show_causes(api, state["causes"])
        for name, columns in (("outboxes", OUTBOX_COLUMNS), ("vessels", VESSEL_COLUMNS)):
            if state[name]:
                say()
                table(state[name], columns)

    show(state, for_people)


@click.command()
@click.argument("identifier", metavar="ID")
@click.option("--tenant", help="Needed where several tenants have a bill of this ID.")
@json_option
def trace(identifier: str, tenant: str | None) -> None:
    """Show a timeline, and say what it leaves out.

    ID is that of an event, fee, draft, inbound, container, source, bill, case, packet, document or catalogue item, or a
    traceId."""
    found = connect().get(path("/ops/v1/trace/{}", identifier), tenantId=tenant)

    def for_people() -> None:
        table(found["steps"], ("at", "place", "what", "detail", "subject"))
        for line in found["omitted"]:
            say(line)
        if found["notFollowed"]:
            say(f"Not followed, and to be traced one by one: {', '.join(found['notFollowed'])}")

    show(found, for_people)


def _last_events(file: IO[bytes]) -> list[str]:
    """Each fee's latest event. A void comes after the publication of its version."""
    last: dict[tuple[str, str], tuple[tuple[int, bool], str]] = {}
    for where, event in json_values(file):
        match event:
            case {
                "aggregateType": str(kind),
                "eventType": str(name),
                "payload": {"feeId": str(fee), "feeVersion": int(version)},
            }:
                this = (version, name.endswith("VOIDED")), exact_json.dumps(event)
                last[kind, fee] = max(last.get((kind, fee), this), this)
            case _:
                raise Invalid(
                    f"{where} is no event envelope: it needs aggregateType, eventType, payload.feeId and feeVersion."
                )
    return [text for _, text in last.values()]


def _pages(api: Api, repair: bool, outbox: list[str]) -> Iterator[dict[str, Any]]:
    cursor = None
    while True:
        yield (found := api.post("/ops/v1/reconcile", {"cursor": cursor, "repair": repair}))
        if (cursor := found["nextCursor"]) is None:
            break
    for part in batched(outbox, OUTBOX_EVENTS_PER_CALL):
        yield api.post("/ops/v1/reconcile/outbox", {"events": part, "repair": repair})


def reconciled(api: Api, repair: bool = False, outbox: list[str] | None = None) -> dict[str, Any]:
    checked, differences, accepted, notes = 0, list[dict[str, Any]](), list[dict[str, Any]](), dict[str, None]()
    with progress("Items read") as report:
        for found in _pages(api, repair, outbox or []):
            checked += found["checked"]
            differences += found["differences"]
            accepted += found["accepted"]
            notes |= dict.fromkeys(note for note in found["notes"] if not (outbox and "--outbox" in note))
            if run := found["run"]:
                report(run["itemsRead"], run["itemsExpected"])
    if outbox and repair and not all(each["mended"] for each in differences):  # their events may have mended these
        again = reconciled(api, False, outbox)
        left = {(each["kind"], each["subject"]) for each in again["differences"]}
        differences = [each if (each["kind"], each["subject"]) in left else each | MENDED for each in differences]
    agree = all(each["mended"] for each in differences)
    return {"agree": agree, "checked": checked, "differences": differences, "accepted": accepted, "notes": list(notes)}


def show_differences(rows: list[dict[str, Any]], empty: str) -> None:
    table(rows, ("kind", "verdict", "subject", "caseId", "detail"), empty)
    for kind, step in dict.fromkeys((row["kind"], row["nextStep"]) for row in rows if row["nextStep"]):
        say(f"{kind}: {step}")
    if any(row["repairable"] and row["verdict"] == "OPEN" for row in rows):
        say("  towline reconcile --repair")


@click.command()
@click.option("--repair", is_flag=True, help="Send or apply again what that can mend.")
@click.option("--outbox", type=click.File("rb"), help="Another team's outbox: envelopes as JSON Lines or a JSON array.")
@json_option
def reconcile(repair: bool, outbox: IO[bytes] | None) -> None:
    """Prove that fees, bills, packets and the audit agree on both sides. Exits 1 if a difference is left.

    It runs on the server, and goes on if you leave. The console then shows its result."""
    api, events = connect(), _last_events(outbox) if outbox else None
    try:
        found = reconciled(api, repair, events)
    except KeyboardInterrupt:
        click.echo("The reconciliation goes on on the server. The console's Overview will show its result.", err=True)
        raise

    def for_people() -> None:
        show_differences(found["differences"], "No differences.")
        if found["accepted"]:
            say()
            say("Accepted, since their cases were dismissed:")
            table(found["accepted"], ("kind", "acceptedBy", "subject", "caseId", "detail"))
        for line in (f"Checked {found['checked']:,} fees, bills and packets.", *found["notes"]):
            say(line)

    show(found, for_people)
    click.get_current_context().exit(0 if found["agree"] else 1)
