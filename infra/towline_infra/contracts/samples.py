"""Sample requests and events, made by the code that makes the real ones."""

import json
from base64 import b64encode
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl

from towline import exact_json
from towline.cases.messages import RetryMessage
from towline.contract.delivery import EVENT_PATH, SERVICE_TOKEN_HEADER
from towline.contract.envelope import EventType, FeeRef, canonical, canonical_hash, event_id_for
from towline.firstleg.model import Act, Draft, Version
from towline.firstleg.outbox import OutboxItem, new_item
from towline.store.records import Item
from towline_cli.demo.fees import DRAFT
from towline_cli.demo.vessels import DECISION, REQUISITION

AT = datetime(2026, 8, 10, 2, 20, 30, 123000, UTC)
FEE = FeeRef(source_type="INBOUND", parent_id="456", fee_id="789", fee_version=1)
ADJUSTMENT = {"fromVersion": 1, "reason": "Reweighed", "changes": {"totalAmount": "640.50"}}
_LINE = {"itemId": "SEAL-45", "quantity": 3, "unit": "шт", "location": "Кладовая МО"}
_TASK = {"equipmentId": "PUMP-2", "description": "Течь по валу насоса", "dueBy": "2026-09-01"}
_BODIES = {
    "report": {"kind": "noon", "reportedAt": "2026-08-10T12:00:00+03:00", "values": {"speed": 12.4, "fuel": 21.35}},
    "requisition": REQUISITION,
    "stock_count": {"countedAt": "2026-08-10T08:00:00+03:00", "lines": [_LINE]},
    "delivery": {"receivedAt": "2026-08-10T11:00:00+03:00", "requisitionId": "req-1", "lines": [_LINE]},
    "work_completion": {
        "repairOrderId": "RO-7",
        "completedAt": "2026-08-10T16:00:00+03:00",
        "text": "Уплотнение заменено",
        "partsUsed": [_LINE],
    },
    "local_item": {"name": "Ветошь", "unit": "кг"},
    "equipment": {"name": "Насос забортной воды № 2"},
    "catalogue_item": {"name": "Торцевое уплотнение 45 мм", "unit": "шт", "partNumber": "MS-45"},
    "book_stock": {"itemId": "SEAL-45", "quantity": 4, "cost": "1280.00", "currency": "CNY"},
    "defect": _TASK,
    "repair_order": _TASK,
    "supply_decision": DECISION,
    "item_link": {"localItemId": "rags", "itemId": "RAG-10"},
    "equipment_link": {"localEquipmentId": "sea-pump-2", "equipmentId": "PUMP-2"},
}
DOCUMENTS = {f"documents/{name}": body for name, body in _BODIES.items()}


def api_event(method: str, target: str, body: bytes = b"", headers: dict[str, str] | None = None) -> dict[str, Any]:
    """A request as a REST API with the binary type */* hands it to a function."""
    path, _, query = target.partition("?")
    return {
        "resource": "/{proxy+}",
        "path": path,
        "httpMethod": method,
        "headers": {"Host": "api.example.com"} | (headers or {}),
        "queryStringParameters": dict(parse_qsl(query, keep_blank_values=True)) or None,
        "pathParameters": {"proxy": path.removeprefix("/")},
        "requestContext": {"stage": "api", "path": f"/api{path}", "domainName": "api.example.com"},
        "body": b64encode(body).decode() if body else None,
        "isBase64Encoded": bool(body),
    }


def stream_event(items: list[Item]) -> dict[str, Any]:
    def record(number: int, item: Item) -> dict[str, Any]:
        image = json.loads(json.dumps(item, default=lambda data: b64encode(data).decode()))
        change = {"Keys": {"pk": item["pk"], "sk": item["sk"]}, "NewImage": image, "SequenceNumber": str(number)}
        return {"eventSource": "aws:dynamodb", "eventName": "INSERT", "dynamodb": change}

    return {"Records": [record(number, item) for number, item in enumerate(items, 1)]}


def queue_event(messages: list[dict[str, Any]]) -> dict[str, Any]:
    """From messages as ReceiveMessage returns them."""
    names = {"messageId": "MessageId", "receiptHandle": "ReceiptHandle", "body": "Body"}
    return {
        "Records": [
            {"eventSource": "aws:sqs", "attributes": each.get("Attributes", {})}
            | {to: each[of] for to, of in names.items()}
            for each in messages
        ]
    }


def _history() -> dict[str, tuple[Version, OutboxItem]]:
    act = Act(at=AT, actor="firstleg")
    first = Version.of(fee=FEE, terms=Draft.read(DRAFT), published=act)
    second = Version.of(fee=FEE.but(fee_version=2), terms=Draft.read(DRAFT | {"totalAmount": "640.50"}), published=act)
    container = Version.of(FEE.but(source_type="CONTAINER", parent_id="C-88"), first.terms, act)
    steps = [
        ("published", EventType.PUBLISHED, first, 1),
        ("adjusted", EventType.ADJUSTED, second, 2),
        ("voided", EventType.VOIDED, second.but(voided=act), 3),
        ("container-published", EventType.PUBLISHED, container, 1),
    ]
    return {
        name: (version, new_item(event_id_for(version.fee, kind), kind, version, sequence, "trace-1", AT, held=False))
        for name, kind, version, sequence in steps
    }


def fee_fixtures() -> dict[str, Any]:
    """Each event with the snapshot that goes with it, and payloads with the bytes that are hashed."""
    payloads = [{"inboundId": "456", "containerId": None, "feeId": "789", "feeVersion": 1}, {"\uff20": 1, "😀": 2.50}]
    hashes = [{"payload": one, "canonical": canonical(one).decode(), "sha256": canonical_hash(one)} for one in payloads]
    return {"payload-hashes": hashes} | {
        name: {"event": exact_json.loads(item.envelope), "snapshot": version.snapshot()}
        for name, (version, item) in _history().items()
    }


def fee_events() -> dict[str, Any]:
    _, item = _history()["published"]
    retry = RetryMessage(schedule="firstleg", subject=item.event_id, lease_token="5f1c9a2e").model_dump_json()
    return {
        "fee-draft": DRAFT,
        "fee-adjustment": ADJUSTMENT,
        "fee-void": {"version": 2, "reason": "Shipment cancelled"},
        "fee-event": exact_json.loads(item.envelope),
        "lambda/finance-api": api_event("POST", EVENT_PATH, item.envelope.encode(), {SERVICE_TOKEN_HEADER: "TOKEN"}),
        "lambda/relay-queue": queue_event([{"MessageId": "1", "ReceiptHandle": "handle", "Body": retry}]),
        "lambda/sweep": {"sweep": {}},
    }
