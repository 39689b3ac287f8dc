"""Events and snapshots written out from the contract, and another team's services to send them through."""

import hashlib
import json
from urllib.parse import unquote

import httpx

from towline import exact_json
from towline_cli.api import path

PUBLISHED, ADJUSTED, VOIDED = "FIRSTLEG_FEE_PUBLISHED", "FIRSTLEG_FEE_ADJUSTED", "FIRSTLEG_FEE_VOIDED"
TENANT = "123"
DRAFT = {
    "tenantId": TENANT,
    "customerId": "C-1",
    "customerName": "深圳示例贸易",
    "feeItemId": "I-7",
    "feeItemCode": "OCEAN",
    "feeItemName": "海运费",
    "direction": "RECEIVABLE",
    "businessDate": "2026-08-10",
    "currency": "CNY",
    "totalAmount": "600.00",
}


def hashed(payload):
    """Good for payloads of ASCII keys and whole numbers."""
    text = json.dumps(payload, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def event(version=1, kind=None, fee="789", parent="456", extra=None, **changes):
    kind = kind or (PUBLISHED if version == 1 else ADJUSTED)
    payload = {"inboundId": parent, "containerId": None, "feeId": fee, "feeVersion": version} | (extra or {})
    event_id = f"FIRSTLEG_FEE:INBOUND:{parent}:{fee}:{version}:{kind}"
    return {
        "eventId": event_id,
        "eventType": kind,
        "eventVersion": 1,
        "producer": "firstleg-service",
        "occurredAt": "2026-08-10T10:20:30.123+08:00",
        "tenantId": TENANT,
        "aggregateType": "INBOUND",
        "aggregateId": parent,
        "sequence": version,
        "idempotencyKey": event_id,
        "payloadHash": hashed(payload),
        "payload": payload,
    } | changes


def snapshot(version=1, fee="789", without=(), **changes):
    identity = {"sourceType": "INBOUND", "feeId": fee, "feeVersion": version, "inboundId": "456"}
    state = {"reviewStatus": "APPROVED", "publicationStatus": "PUBLISHED", "sourceHash": f"hash-{version}"}
    return {name: value for name, value in (DRAFT | identity | state | changes).items() if name not in without}


def message(fee_id="789", version=1, action=None, parent="456", **changes):
    """As a batch or an outbox table takes it."""
    action = action or ("publish" if version == 1 else "adjust")
    named = {"action": action, "inboundId": parent, "feeId": fee_id, "version": version}
    reason = {"reason": "Weighed again"} if action in ("adjust", "void") else {}
    return named | reason | ({} if action == "void" else {"fee": DRAFT | changes})


class Peer:
    """Another team's service. `answer` is a snapshot or reply, a Response, an error, or a function of the request."""

    def __init__(self, answer=None):
        self.answer, self.requests = answer, []

    def __call__(self, request):
        self.requests.append(request)
        answer = self.answer(request) if callable(self.answer) else self.answer
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, httpx.Response):
            return httpx.Response(answer.status_code, headers=answer.headers, content=answer.content)
        return httpx.Response(200, content=exact_json.dumps(answer).encode())


def as_asked(**changes):
    """A Firstleg that has every version of every fee."""

    def answer(request):
        fee = unquote(request.url.raw_path.decode().split("/")[-2])
        return snapshot(int(request.url.params["feeVersion"]), fee, **changes)

    return answer


def fee_path(fee="789", parent="456", parents="inbounds"):
    return path("/firstleg/v1/{}/{}/fees/{}", parents, parent, fee)


def publish(api, fee="789", parent="456", parents="inbounds", **changes):
    api.put(fee_path(fee, parent, parents), DRAFT | changes)
    return api.post(f"{fee_path(fee, parent, parents)}/approve")["eventId"]


def adjust(api, fee="789", version=1, reason="Reweighed", **changes):
    return api.post(f"{fee_path(fee)}/adjust", {"fromVersion": version, "reason": reason, "changes": changes})


def void(api, fee="789", version=1, reason="Cancelled"):
    return api.post(f"{fee_path(fee)}/void", {"version": version, "reason": reason})


def outbox(api, fee="789"):
    return [(each["status"], each["attempts"], each["code"]) for each in api.get(fee_path(fee))["events"]]


def sources(api, fee="789", tenant=TENANT):
    return list(api.each("/finance/v1/sources", tenantId=tenant, feeId=fee))


def statuses(api, fee="789"):
    return {each["feeVersion"]: each["status"] for each in sources(api, fee)}


def inbox_record(api, event_id):
    return api.get(path("/finance/v1/events/{}", event_id))
