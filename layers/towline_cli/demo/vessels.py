"""A ship orders a part over a bad link."""

from towline.vessel.ship import Ship
from towline_cli.api import path
from towline_cli.checks import expect
from towline_cli.demo.link import Link
from towline_cli.demo.stage import Stage
from towline_cli.output import say, table
from towline_cli.ship.documents import DOCUMENT_COLUMNS, summary

REQUISITION = {
    "lines": [{"description": "Торцевое уплотнение насоса забортной воды", "quantity": 2, "unit": "шт"}],
    "priority": "urgent",
}
DECISION = {"requisitionId": "req-1", "lines": [{"line": 1, "itemId": "SEAL-45", "method": "purchase"}]}
WAIT_SECONDS = 30


def _shows(ship: Ship, document_type: str, document_id: str, state: str) -> None:
    document = ship.get(document_type, document_id)
    table([summary(document)], DOCUMENT_COLUMNS)
    expect(f"the state of {document_id}", document.state, state)


def requisition(stage: Stage) -> None:
    api = stage.api
    enrolment = api.post("/ops/v1/vessels", {"name": "Полярная звезда"})
    documents = path("/erp/v1/vessels/{}/documents", enrolment["vesselId"])
    with Link(api.url) as link, Ship.create(stage.folder / "ship.db", enrolment) as ship:
        stage.scene("A ship writes a requisition with its link down. The write finishes on board.")
        link.down = True
        ship.put("requisition", "req-1", REQUISITION)
        expect("a sync without a link", ship.sync(link.url).done, False)
        _shows(ship, "requisition", "req-1", "PACKED")

        stage.scene("The link comes up, but loses two replies. The same packet goes again, and its receipt closes it.")
        link.down, link.replies_to_lose = False, 2
        result = ship.sync(link.url, wait=WAIT_SECONDS)
        _shows(ship, "requisition", "req-1", "APPLIED")
        revisions = len(api.get(f"{documents}/requisition/req-1")["history"])
        say(f"Requests: {result.requests}. Bytes on the link: {link.bytes_carried:,}. Revisions ashore: {revisions}.")
        expect("the number of revisions ashore", revisions, 1)

        stage.scene("The ERP decides how to supply the part, and the ship receives the decision.")
        api.put(f"{documents}/supply_decision/dec-1", DECISION)
        ship.sync(link.url, wait=WAIT_SECONDS)
        _shows(ship, "supply_decision", "dec-1", "RECEIVED")
        table(ship.get("supply_decision", "dec-1").body["lines"], ("line", "itemId", "method"))
        expect("the decision's state ashore", api.get(f"{documents}/supply_decision/dec-1")["state"], "APPLIED")
