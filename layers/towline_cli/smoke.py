"""Sends one fee and one packet through a running stack, over HTTP, and cleans up after them."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

import click
import httpx

from towline.clock import Clock
from towline.errors import NotApplicable, Refused, TowlineError
from towline.outbound import call
from towline.parts import absence
from towline.settings import Part
from towline.vessel.protocol import frames
from towline.vessel.protocol.messages import HEADERS, PATH
from towline.vessel.ship import Ship
from towline.vessel.ship.link import Link
from towline_cli.api import TIMEOUTS, Api, connect, path
from towline_cli.checks import PATIENCE_SECONDS, Report, expect, until
from towline_cli.output import json_option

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
AWKWARD_IDS = ("a/b", "..", "a/../b", "100%", "%2F", "a+b c?d#e", "费用 一号")
EVERY_BYTE = bytes(range(256))


class _Gateway:
    """What only a real API Gateway can show."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def run(self, report: Report) -> None:
        report.check("IDs in a path", self._ids)
        report.check("all 256 bytes", self._bytes)
        report.check("TLS sessions", self._sessions)

    def _echoed(self, identifier: str, body: bytes) -> bytes:
        headers = self._api.authorization | HEADERS
        answer = self._api.raw("POST", path("/ops/v1/echo/{}", identifier), body, headers)
        if answer.status != 200 or answer.json_object():
            self._api.data(answer)
        return answer.body

    def _ids(self) -> str:
        for identifier in AWKWARD_IDS:
            try:
                arrived = self._echoed(identifier, b"").removesuffix(b"\n").decode(errors="replace")
            except TowlineError as error:
                arrived = f"refused ({error})"
            expect(f"the ID {identifier} behind the gateway", arrived, identifier)
        return "With /, .., %, a space and Chinese text"

    def _bytes(self) -> str:
        expect("the echo", self._echoed("x", EVERY_BYTE).hex(), (b"x\n" + EVERY_BYTE).hex())
        return "In both directions"

    def _sessions(self) -> str:
        if not self._api.url.startswith("https:"):
            raise NotApplicable("This stack does not use TLS.")
        with Link() as link:
            link.use(self._api.url)
            sizes = []
            for _ in range(2):
                link.post(b"", TIMEOUTS)
                link.close()
                sizes.append(link.handshake_bytes)
            verb = "resume" if link.was_resumed else "do not resume"
        return f"They {verb}: a first handshake took {sizes[0]:,} bytes, and the next {sizes[1]:,}"


def _workbook(content: bytes) -> str:
    try:
        expect("the first damaged part of the workbook", ZipFile(BytesIO(content)).testzip(), None)
    except BadZipFile:
        raise TowlineError(f"The download is no workbook. It begins with {content[:20]!r}.") from None
    return f"{len(content):,} bytes"


class _Fee:
    def __init__(self, api: Api, name: str, wait: float, other_teams: list[str]) -> None:
        self._api, self._name, self._wait = api, name, wait
        self._is_ours = not {"firstleg", "finance"} & {*other_teams}
        self._path = path("/firstleg/v1/inbounds/{}/fees/{}", TENANT, name)

    def run(self, report: Report) -> None:
        report.check("pool as XLSX", lambda: _workbook(self._api.download("/finance/v1/pool/export", tenantId=TENANT)))
        report.check("fee approved", self._approve)
        report.check("relay delivers", self._delivered, needs="fee approved")
        report.check("inbox accepts", self._accepted, needs="relay delivers")
        report.check("source stored", lambda: self._source_becomes("AVAILABLE"), needs="inbox accepts")
        report.check("fee voided", self._void, needs="fee approved")
        report.check("source voided", lambda: self._source_becomes("VOIDED"), needs="source stored")

    def _approve(self) -> str:
        if not self._is_ours:
            raise NotApplicable(
                "One side is another team's, where a test fee would end as a case. Use `towline contract`."
            )
        self._api.put(self._path, DRAFT | {"businessDate": Clock().now().date().isoformat()})
        self._api.post(f"{self._path}/approve")
        return f"Fee {self._name} of tenant {TENANT}"

    def _last_event(self) -> Any:
        return self._api.get(self._path)["events"][-1]

    def _delivered(self) -> str:
        event = until("the relay", self._last_event, lambda e: e["status"] not in ("PENDING", "RETRYING"), self._wait)
        if event["status"] == "HELD":
            raise NotApplicable("rollout.hold_changes holds the void back; do not bill the fee meanwhile.")
        expect(f"the event's status (code {event['code']})", event["status"], "DELIVERED")
        return f"Finance answered {event['code']}"

    def _accepted(self) -> str:
        event = self._last_event()
        stored = self._api.get(path("/finance/v1/events/{}", event["eventId"]))
        expect(f"Finance's decision (code {event['code']})", stored["consumerStatus"], "ACCEPTED")
        return str(event["eventId"])

    def _void(self) -> str:
        self._api.post(f"{self._path}/void", {"version": 1, "reason": REASON})
        return self._delivered()

    def _source_becomes(self, status: str) -> str:
        if self._last_event()["status"] == "HELD":
            raise NotApplicable("The void is held back.")
        (source,) = until(
            f"one {status} source",
            lambda: list(self._api.each("/finance/v1/sources", tenantId=TENANT, feeId=self._name)),
            lambda found: [(each["status"], each["totalAmount"]) for each in found] == [(status, DRAFT["totalAmount"])],
            self._wait,
        )
        return str(source["sourceId"])


class _Vessel:
    def __init__(self, api: Api, name: str, wait: float, other_teams: list[str]) -> None:
        self._api, self._name, self._wait, self._has_erp = api, name, wait, "erp" in other_teams
        self._enrolment: dict[str, Any] = {}

    def run(self, report: Report) -> None:
        report.check("vessel registered", self._register)
        self._folder = TemporaryDirectory()
        try:
            report.check("ship's exchange", self._exchange, needs="vessel registered")
            report.check("packet receipted", self._receipt, needs="ship's exchange")
            report.check("stock as XLSX", self._stock, needs="vessel registered")
        finally:
            self._folder.cleanup()
            report.check("vessel revoked", self._revoke, needs="vessel registered")

    def _register(self) -> str:
        self._enrolment = self._api.post("/ops/v1/vessels", {"name": self._name})
        return str(self._enrolment["vesselId"])

    def _exchange(self) -> str:
        """At the address that ships are given, and then as a ship of 0.1.0 does it: with no header that says that the
        body is binary."""
        with Ship.create(Path(self._folder.name, "ship.db"), self._enrolment) as ship:
            if not (result := ship.sync()).done:
                raise TowlineError(str(result.cause))
            with httpx.Client(trust_env=self._api.url.startswith("https:")) as client:
                client.headers.clear()
                frame = ship.exchange.seal(ship.exchange.request(0))
                answer = call(client, "POST", self._api.url + PATH, {}, TIMEOUTS, frame)
            if not answer.body.startswith(frames.MAGIC):
                raise TowlineError(
                    "The gateway garbles a request that has no Content-Type. Upgrade the ships of 0.1.0."
                )
        return f"At {self._enrolment['url']}, and also as ships of 0.1.0 send it"

    def _receipt(self) -> str:
        if self._has_erp:
            raise NotApplicable("The ERP is another team's, and is sent no test document.")
        with Ship.open(Path(self._folder.name, "ship.db")) as ship:
            ship.put("requisition", self._name, REQUISITION)
            result = ship.sync(wait=self._wait)
            ship.sync()  # acknowledges the receipt, so that the vessel is left with no backlog
            expect("the requisition's state aboard", ship.get("requisition", self._name).state, "APPLIED")
        return f"{result.requests} requests"

    def _stock(self) -> str:
        return _workbook(self._api.download(path("/fleet/v1/vessels/{}/stock/export", self._enrolment["vesselId"])))

    def _revoke(self) -> str:
        self._api.post(path("/ops/v1/vessels/{}/revoke", self._enrolment["vesselId"]), {"reason": REASON})
        return "Its key no longer works"


_HALVES: dict[str, type[_Fee | _Vessel]] = {"fees": _Fee, "vessels": _Vessel}


@click.command()
@click.option("--only", type=click.Choice(list(_HALVES)), help="Leave the other exchange alone.")
@click.option("--wait", type=click.IntRange(1), default=2 * PATIENCE_SECONDS, show_default=True, help="Seconds a step.")
@json_option
def smoke(only: Part | None, wait: int) -> None:
    """Check the gateway, send a fee to its source and a packet to its receipt, and clean up.

    Exits 1 if a check fails.
    """
    api, report, name = connect(), Report(), f"smoke-{Clock().random_id(4)}"
    deployment = api.get("/ops/v1/deployment")
    if only and only not in deployment["parts"]:
        raise Refused(absence(only))
    _Gateway(api).run(report)
    for part in [only] if only else deployment["parts"]:
        _HALVES[part](api, name, wait, deployment["otherTeams"]).run(report)
    report.end()
