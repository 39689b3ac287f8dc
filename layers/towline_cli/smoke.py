"""Sends one fee and one packet through a running stack, over HTTP, and cleans up after them."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from towline.clock import Clock
from towline.errors import NotFound, TowlineError
from towline.vessel.ship import Ship
from towline_cli.api import Api, connect, path
from towline_cli.checks import PATIENCE_SECONDS, expect, until
from towline_cli.output import json_option, show, table

TENANT = "towline-smoke"
REASON = "Smoke test"
DRAFT = {
    "tenantId": TENANT,
    "customerId": TENANT,
    "customerName": REASON,
    "feeItemId": TENANT,
    "feeItemCode": "SMOKE",
    "feeItemName": REASON,
    "direction": "RECEIVABLE",
    "currency": "USD",
    "totalAmount": "1.00",
}
REQUISITION = {"lines": [{"description": "Towline smoke test. Do not supply.", "quantity": 1, "unit": "pcs"}]}


class _Skipped(Exception):
    """This stack is set up so that the check cannot be made."""


class _Report:
    def __init__(self) -> None:
        self.rows: list[dict[str, str]] = []

    def check(self, name: str, action: Callable[[], str], needs: str | None = None) -> None:
        """`needs` names an earlier check that must have passed."""
        try:
            if needs and not any(row["check"] == needs and row["result"] == "PASS" for row in self.rows):
                raise _Skipped(f'It needs "{needs}".')
            result, detail = "PASS", action()
        except _Skipped as reason:
            result, detail = "SKIP", str(reason)
        except TowlineError as error:
            result, detail = "FAIL", str(error)
        self.rows.append({"check": name, "result": result, "detail": detail})


class _Fee:
    def __init__(self, api: Api, name: str, wait: float) -> None:
        self._api, self._name, self._wait = api, name, wait
        self._path = path("/firstleg/v1/inbounds/{}/fees/{}", TENANT, name)

    def run(self, report: _Report) -> None:
        report.check("fee approved", self._approve)
        report.check("relay delivers", self._delivered, needs="fee approved")
        report.check("inbox accepts", self._accepted, needs="relay delivers")
        report.check("source stored", lambda: self._source_becomes("AVAILABLE"), needs="inbox accepts")
        report.check("fee voided", self._void, needs="fee approved")
        report.check("source voided", lambda: self._source_becomes("VOIDED"), needs="source stored")

    def _approve(self) -> str:
        self._api.put(self._path, DRAFT | {"businessDate": Clock().now().date().isoformat()})
        self._api.post(f"{self._path}/approve")
        return f"Fee {self._name} of tenant {TENANT}"

    def _last_event(self) -> Any:
        return self._api.get(self._path)["events"][-1]

    def _delivered(self) -> str:
        event = until("the relay", self._last_event, lambda e: e["status"] not in ("PENDING", "RETRYING"), self._wait)
        if event["status"] == "HELD":
            raise _Skipped("rollout.hold_changes holds the void back; do not bill the fee meanwhile.")
        expect(f"the event's status (code {event['code']})", event["status"], "DELIVERED")
        return f"Finance answered {event['code']}"

    def _accepted(self) -> str:
        event = self._last_event()
        try:
            stored = self._api.get(path("/finance/v1/events/{}", event["eventId"]))
        except NotFound:
            if event["code"] not in ("200", "FIN-EVT-001", "FIN-SRC-001"):
                raise TowlineError(f"Finance refused the event with {event['code']}.") from None
            raise _Skipped("The event went to another team's Finance.") from None
        if stored["consumerStatus"] == "PENDING_SOURCE":
            raise _Skipped("Finance asks another team's Firstleg, which lacks this fee. Next time: --only vessels.")
        expect(f"Finance's decision (code {event['code']})", stored["consumerStatus"], "ACCEPTED")
        return str(event["eventId"])

    def _void(self) -> str:
        self._api.post(f"{self._path}/void", {"version": 1, "reason": REASON})
        return self._delivered()

    def _source_becomes(self, status: str) -> str:
        if self._last_event()["status"] == "HELD":
            raise _Skipped("The void is held back.")
        (source,) = until(
            f"one {status} source",
            lambda: list(self._api.each("/finance/v1/sources", tenantId=TENANT, feeId=self._name)),
            lambda found: [(each["status"], each["totalAmount"]) for each in found] == [(status, DRAFT["totalAmount"])],
            self._wait,
        )
        return str(source["sourceId"])


class _Vessel:
    def __init__(self, api: Api, name: str, wait: float) -> None:
        self._api, self._name, self._wait = api, name, wait
        self._enrolment: dict[str, Any] = {}

    def run(self, report: _Report) -> None:
        report.check("vessel registered", self._register)
        try:
            report.check("packet receipted", self._exchange, needs="vessel registered")
        finally:
            report.check("vessel revoked", self._revoke, needs="vessel registered")

    def _register(self) -> str:
        self._enrolment = self._api.post("/ops/v1/vessels", {"name": self._name})
        return str(self._enrolment["vesselId"])

    def _exchange(self) -> str:
        with TemporaryDirectory() as folder, Ship.create(Path(folder, "ship.db"), self._enrolment) as ship:
            ship.put("requisition", self._name, REQUISITION)
            result = ship.sync(self._api.url, wait=self._wait)
            ship.sync(self._api.url)  # acknowledges the receipt, so that the vessel is left with no backlog
            expect("the requisition's state aboard", ship.get("requisition", self._name).state, "APPLIED")
        return f"{result.requests} requests"

    def _revoke(self) -> str:
        self._api.post(path("/ops/v1/vessels/{}/revoke", self._enrolment["vesselId"]), {"reason": REASON})
        return "Its key no longer works"


_HALVES: dict[str, type[_Fee | _Vessel]] = {"fees": _Fee, "vessels": _Vessel}


@click.command()
@click.option("--only", type=click.Choice(list(_HALVES)), help="Leave the other exchange alone.")
@click.option("--wait", type=click.IntRange(1), default=2 * PATIENCE_SECONDS, show_default=True, help="Seconds a step.")
@json_option
@click.pass_context
def smoke(ctx: click.Context, only: str | None, wait: int) -> None:
    """Send a fee to its source and a packet to its receipt, then void the fee and revoke the vessel.

    Exits 1 if a check fails.
    """
    api, report, name = connect(), _Report(), f"smoke-{Clock().random_id(4)}"
    for half in [only] if only else _HALVES:
        _HALVES[half](api, name, wait).run(report)
    passed = all(row["result"] != "FAIL" for row in report.rows)
    show({"passed": passed, "checks": report.rows}, lambda: table(report.rows, ("check", "result", "detail")))
    ctx.exit(0 if passed else 1)
