"""For every route, a request that succeeds, on subjects of its own so that no write is a mere repeat."""

import io
import re
from functools import cached_property, partial
from urllib.parse import urlencode

from tests.benchmarks.growth_data import refused_case
from tests.support.billing import issue
from tests.support.fees import DRAFT, TENANT, adjust, fee_path, message, publish
from tests.support.vessels import defect, report
from tests.support.world import SERVICE
from towline import exact_json
from towline.billing import losses
from towline.billing.model import MoneyFacts, Settlement
from towline.firstleg.outbox import OutboxItem
from towline.outbound import segment
from towline.store.records import from_item
from towline.vessel.protocol import frames
from towline_cli.operations import reconciled

ONE_YUAN = {"amount": 1, "currency": "CNY"}
WHY = {"reason": "Measured"}
LATEST_RUNS = "/ops/v1/reconciliations/latest"
ITEM = {"name": "Seal", "unit": "pcs"}
DOCUMENT = "/erp/v1/vessels/{vesselId}/documents/{type}/{id}"
SETTLEMENT = "/finance/v1/bills/{billId}/settlements/{settlementId}"


class Subjects:
    """Each is made when a request first asks for it. Attributes are named as the routes name their parameters."""

    def __init__(self, scene, name, parents):
        self.world, self.api, self.voyage = scene.world, scene.world.api, scene.voyage
        self.name, self.parents = name, parents
        self.parentId, self.vesselId, self.type, self.peer = "456", scene.voyage.id, "report", "erp"

    @cached_property
    def eventId(self):
        event_id = publish(self.api, self.name, parents=self.parents)
        self.world.run()
        return event_id

    @cached_property
    def feeId(self):
        return self.eventId and self.name

    @cached_property
    def billId(self):
        return issue(self.api, [self.source()], self.name)["billId"]

    @cached_property
    def settlementId(self):
        self.api.put(f"/finance/v1/bills/{self.billId}/settlements/{self.name}", {"amount": 1, "currency": "CNY"})
        return self.name

    @cached_property
    def sourceId(self):
        """One whose earlier version has not arrived."""
        publish(self.api, self.name)
        adjust(self.api, self.name, totalAmount="7")
        self.world.send(self._unsent()[-1].encode())
        return f"INBOUND:{self.name}:2"

    @cached_property
    def supplierId(self):
        self.api.put(f"/finance/v1/suppliers/{self.name}", {"name": "Carrier", "status": "ACTIVE"})
        return self.name

    @cached_property
    def caseId(self):
        return refused_case(self.world, self.name)

    @cached_property
    def bulkId(self):
        return self.caseId and self.api.post("/ops/v1/bulk", WHY | {"action": "dismiss"})["bulkId"]

    @cached_property
    def tokenId(self):
        return self.api.post("/ops/v1/tokens", {"name": self.name, "role": "erp"})["tokenId"]

    @cached_property
    def id(self):
        (file := self.voyage.folder / self.name).write_text(self.name)
        self.voyage.ship.put("report", self.name, report(), attach=[file])
        self.voyage.sync()
        return self.name

    def source(self):
        return f"INBOUND:{self.feeId}:1"

    def draft(self):
        self.api.put(fee_path(self.name, parents=self.parents), DRAFT)
        return self.name

    def outbox(self):
        return self.api.post("/firstleg/v1/outboxes/report", {"name": self.name, "rows": 0})["name"]

    def envelope(self):
        publish(self.api, self.name)
        return self._unsent()[-1]

    def _unsent(self):
        return [from_item(OutboxItem, item).envelope for item in self.world.stream_records()]

    def corrected_bill(self):
        bill = self.billId
        adjust(self.api, self.name, totalAmount="7")
        self.world.run()
        return bill

    def overpaid_bill(self):
        path = f"/finance/v1/bills/{self.corrected_bill()}"
        self.api.put(f"{path}/settlements/{self.name}", {"amount": 600, "currency": "CNY"})
        self.api.post(f"{path}/reissue", WHY | {"fromVersion": 1})
        return self.billId

    @cached_property
    def refundId(self):
        self.api.put(f"/finance/v1/bills/{self.overpaid_bill()}/refunds/{self.name}", ONE_YUAN)
        return self.name

    @cached_property
    def paymentId(self):
        return self.settlementId

    def planned_run(self):
        publish(self.api, self.name, customerId=self.name)
        self.world.run()
        plan = self.api.get("/finance/v1/bill-plan", tenantId=TENANT, counterpartyId=self.name)
        return {"tenantId": TENANT, "bills": plan["items"]}

    @cached_property
    def runId(self):
        return self.api.put(f"/finance/v1/bill-runs/{self.name}", self.planned_run())["runId"]

    def lost_payment(self):
        table, now = self.world.tables["finance"], self.world.clock.now()
        entry = {"billId": self.billId, "scope": TENANT, "status": "STANDING", "recordedAt": now, "recordedBy": "clerk"}
        lost = Settlement.model_validate(entry | {"settlementId": self.name, "amount": "1.00", "currency": "CNY"})
        table.change(lambda work: losses.note(work, TENANT, MoneyFacts.of(lost)))
        return {"kind": "payment", "id": self.name}

    def other_vessel(self):
        return self.api.post("/ops/v1/vessels", {"name": self.name})["vesselId"]

    def item(self):
        return self.api.put(f"/erp/v1/catalogue/{self.name}", ITEM)["id"]

    def defect(self):
        self.voyage.erp_writes("defect", self.name, defect())
        return {"type": "defect", "id": self.name}

    def frame(self):
        self.voyage.sync()
        self.voyage.ship.put("report", self.name, report())
        return next(iter(frames.read_file(io.BytesIO(self.voyage.send_file()))))


def _fee_requests(parents):
    fee = f"/firstleg/v1/{parents}/{{parentId}}/fees/{{feeId}}"
    return {
        f"PUT {fee}": lambda s: {"feeId": s.name, "body": DRAFT},
        f"POST {fee}/approve": lambda s: {"feeId": s.draft()},
        f"POST {fee}/adjust": lambda s: {"body": WHY | {"fromVersion": 1, "changes": {"totalAmount": "7"}}},
        f"POST {fee}/void": lambda s: {"body": WHY | {"version": 1}},
    }


REQUESTS = {
    **_fee_requests("inbounds"),
    **_fee_requests("containers"),
    "POST /internal/finance/v1/fee-source-events": lambda s: {"body": s.envelope().encode()},
    "POST /internal/finance/v1/fee-source-events/batch": lambda s: {"body": {"events": [{"body": s.envelope()}]}},
    "GET /finance/v1/pool/export": lambda s: {"query": {"counterpartyId": "customer-050"}},
    "PUT /finance/v1/bills/{billId}": lambda s: {
        "billId": s.name,
        "body": {"tenantId": TENANT, "sourceIds": [s.source()]},
    },
    "POST /finance/v1/bills/{billId}/reissue": lambda s: {
        "billId": s.corrected_bill(),
        "body": WHY | {"fromVersion": 1},
    },
    f"PUT {SETTLEMENT}": lambda s: {"settlementId": s.name, "body": ONE_YUAN},
    "PUT /finance/v1/payments/{paymentId}": lambda s: {
        "paymentId": s.name,
        "body": ONE_YUAN | {"tenantId": TENANT, "bills": [{"billId": s.billId, "amount": 1}]},
    },
    "PUT /finance/v1/bills/{billId}/refunds/{refundId}": lambda s: {
        "billId": s.overpaid_bill(),
        "refundId": s.name,
        "body": ONE_YUAN,
    },
    "PUT /finance/v1/suppliers/{supplierId}": lambda s: {
        "supplierId": s.name,
        "body": {"name": "Carrier", "status": "ACTIVE"},
    },
    "POST /finance/v1/supplier-import": lambda s: {"body": f"ID,Name\n{s.name},Carrier".encode()},
    "PUT /finance/v1/bill-runs/{runId}": lambda s: {"runId": s.name, "body": s.planned_run()},
    "GET /finance/v1/accounting/export": lambda s: {"query": {"from": "2026-09-01", "to": "2026-09-30"}},
    "PUT /finance/v1/period": lambda s: {"body": {"closedThrough": "2026-01-31"}},
    "GET /finance/v1/period/check": lambda s: {"query": {"through": "2026-12-31"}},
    **{f"POST /finance/v1/lost/{{kind}}/{{id}}/{action}": Subjects.lost_payment for action in ("enter", "release")},
    "GET /ops/v1/audit/journals/{journal}": lambda s: {"journal": "access"},
    "GET /ops/v1/trace/{id}": lambda s: {"id": s.billId and s.eventId},
    "POST /firstleg/v1/fee-changes": lambda s: {"body": {"changes": [message(f"{s.name}-{n}") for n in range(20)]}},
    "POST /firstleg/v1/outboxes/report": lambda s: {"body": {"name": "orders", "rows": 0}},
    "POST /firstleg/v1/outboxes/forget": lambda s: {"body": WHY | {"name": s.outbox()}},
    "POST /ops/v1/reconcile": lambda s: {"body": {}},
    "GET /ops/v1/reconciliations/{runId}/differences": lambda s: {"runId": _ended_run(s.api)},
    "POST /ops/v1/reconcile/outbox": lambda s: {"body": {"events": [s.envelope()]}},
    "POST /ops/v1/echo/{id}": lambda s: {"id": s.name, "body": b"x"},
    "POST /ops/v1/sign-out": lambda s: {"body": {"token": s.name}},
    "POST /ops/v1/tokens": lambda s: {"body": {"name": s.name, "role": "erp"}},
    "POST /ops/v1/shared-tokens/{name}/rotate": lambda s: {"name": "admin", "body": {}},
    "PUT /ops/v1/service-tokens/{peer}": lambda s: {"body": {"token": f"token-of-the-erp-{s.name}"}},
    "POST /vessel/v1/exchange": lambda s: {"body": s.frame()},
    "POST /ops/v1/vessels": lambda s: {"body": {"name": s.name}},
    "POST /ops/v1/vessels/{vesselId}/rename": lambda s: {"body": {"name": s.name}},
    **{
        f"POST /ops/v1/vessels/{{vesselId}}/{action}": lambda s: {"vesselId": s.other_vessel()}
        for action in ("rotate-key", "revoke", "replace")
    },
    f"PUT {DOCUMENT}": lambda s: {
        "type": "book_stock",
        "id": s.name,
        "body": {"itemId": s.name, "quantity": 1, "cost": 1, "currency": "CNY"},
    },
    f"PUT {DOCUMENT}/receipt": lambda s: {"body": {"revision": 1, "state": "APPLIED"}},
    f"GET {DOCUMENT}/revisions/{{revision}}": lambda s: {"revision": "1"},
    f"POST {DOCUMENT}/cancel": lambda s: s.defect(),
    f"PUT {DOCUMENT}/attachments/{{name}}": lambda s: s.defect() | {"body": s.name.encode()},
    f"DELETE {DOCUMENT}/attachments/{{name}}": lambda s: s.defect(),
    "GET /fleet/v1/vessels/{vesselId}/documents/{type}/{id}/revisions/{revision}": lambda s: {"revision": "1"},
    "GET /fleet/v1/vessels/{vesselId}/reports/export": lambda s: {"query": {"from": "2026-09-01"}},
    "POST /erp/v1/uploads": lambda s: {"body": {"size": 1}},
    "POST /erp/v1/catalogue/{id}/cancel": lambda s: {"id": s.item()},
    "PUT /erp/v1/catalogue": lambda s: {"body": {"items": [{"id": f"{s.name}-{n}", "body": ITEM} for n in range(50)]}},
    "PUT /erp/v1/catalogue/{id}": lambda s: {"id": s.name, "body": ITEM},
    "GET /erp/v1/catalogue/{id}": lambda s: {"id": s.item()},
}
"""What differs from the plain request: the subjects that the path names, the tenant, and a reason."""


def _ended_run(api):
    if api.get(LATEST_RUNS)["last"] is None:
        reconciled(api)
    return api.get(LATEST_RUNS)["last"]["runId"]


def title_of(route):
    return f"{route.method} {route.path}"


def _takes(route, part, field):
    return field in getattr(route.hints.get(part), "model_fields", {})


def request_to(route, scene, name):
    """Does what must come first, and returns the call itself."""
    subjects = Subjects(scene, name, "containers" if "/containers/" in route.path else "inbounds")
    given = REQUESTS.get(title_of(route), lambda _: {})(subjects)
    target = re.sub(r"{(\w+)}", lambda found: segment(given.get(found[1]) or getattr(subjects, found[1])), route.path)
    query = given.get("query", {}) | ({"tenantId": TENANT} if _takes(route, "params", "tenant_id") else {})
    body = given.get("body", WHY if _takes(route, "body", "reason") else None)
    data = body if body is None or isinstance(body, bytes) else exact_json.dumps(body).encode()
    headers = SERVICE if route.access == "service" else None
    return partial(_succeed, scene.world.api, route.method, f"{target}?{urlencode(query)}", data, headers)


def _succeed(api, method, target, body, headers):
    answer = api.raw(method, target, body, headers)
    if answer.status != 200 or (answer.body.startswith(b"{") and not answer.body.startswith(b'{"code":"200"')):
        raise AssertionError(f"{method} {target} needs a request that succeeds: {answer.status} {answer.body[:300]}")
