"""The fee exchange as the Powertools guide would have it: one POST for each event, `@idempotent_function`, the boto3
resource, and one transaction. It makes the same checks on the happy path, logs as much, and keeps the same indexes.

A careful team would also batch: one POST and one call for the snapshots, then the same idempotent function for each
event, and one write for what was delivered. Both ways are here.
"""

import hashlib
import hmac
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Literal

import boto3
import iso4217
import rfc8785
from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.event_handler import APIGatewayRestResolver
from aws_lambda_powertools.event_handler.exceptions import BadRequestError, UnauthorizedError
from aws_lambda_powertools.utilities import parameters
from aws_lambda_powertools.utilities.data_classes import DynamoDBStreamEvent
from aws_lambda_powertools.utilities.idempotency import DynamoDBPersistenceLayer, IdempotencyConfig, idempotent_function
from pydantic import AwareDatetime, BaseModel, Field

logger, metrics, app = Logger(), Metrics(namespace="Baseline"), APIGatewayRestResolver()
dynamodb, functions = boto3.resource("dynamodb"), boto3.client("lambda")
firstleg = dynamodb.Table("baseline-firstleg")
secrets = parameters.SecretsProvider(boto3_client=boto3.client("secretsmanager"))
config = IdempotencyConfig(
    event_key_jmespath="eventId", payload_validation_jmespath="payloadHash", expires_after_seconds=10**9
)


class Payload(BaseModel):
    inboundId: str | None
    containerId: str | None
    feeId: str = Field(max_length=128)
    feeVersion: int = Field(ge=1)


class Envelope(BaseModel):
    eventId: str = Field(max_length=512)
    eventType: Literal["FIRSTLEG_FEE_PUBLISHED", "FIRSTLEG_FEE_ADJUSTED", "FIRSTLEG_FEE_VOIDED"]
    eventVersion: Literal[1]
    producer: str
    occurredAt: AwareDatetime
    tenantId: str
    aggregateType: Literal["INBOUND", "CONTAINER"]
    aggregateId: str
    sequence: int
    idempotencyKey: str
    payloadHash: str
    payload: Payload


class Snapshot(BaseModel):
    tenantId: str
    feeId: str
    feeVersion: int
    customerId: str
    customerName: str
    feeItemId: str
    feeItemCode: str
    feeItemName: str
    direction: Literal["RECEIVABLE", "PAYABLE"]
    businessDate: date
    currency: str
    totalAmount: Decimal = Field(gt=0)
    reviewStatus: Literal["APPROVED"]
    publicationStatus: Literal["PUBLISHED"]
    sourceHash: str


def _token():
    return secrets.get("service", max_age=300, transform="json")["token"]


def _fields(event, trace_id, status):
    about = {name: event[name] for name in ("eventId", "tenantId", "aggregateId")} | {"traceId": trace_id, "attempt": 1}
    return about | {
        "sourceFeeId": event["payload"]["feeId"],
        "sourceFeeVersion": event["payload"]["feeVersion"],
        "consumerStatus": status,
    }


def _snapshot_key(event):
    fee = event["payload"]
    return {"pk": f"fee#{event['aggregateType']}#{fee['feeId']}", "sk": f"version#{fee['feeVersion']}"}


def snapshot_handler(event, context):
    if "keys" not in event:
        return json.loads(
            json.dumps(firstleg.get_item(Key=event, ConsistentRead=True)["Item"]["snapshot"], default=int)
        )
    found = dynamodb.batch_get_item(RequestItems={firstleg.name: {"Keys": event["keys"], "ConsistentRead": True}})
    snapshots = {item["pk"] + item["sk"]: item["snapshot"] for item in found["Responses"][firstleg.name]}
    return json.loads(json.dumps(snapshots, default=int))


def _snapshots(request):
    return json.load(functions.invoke(FunctionName="baseline-snapshot", Payload=json.dumps(request))["Payload"])


@idempotent_function(
    data_keyword_argument="event",
    config=config,
    persistence_store=DynamoDBPersistenceLayer("baseline-idempotency", boto3_client=boto3.client("dynamodb")),
)
def accept(event, dto=None):
    envelope = Envelope.model_validate(event)
    if hashlib.sha256(rfc8785.dumps(event["payload"])).hexdigest() != envelope.payloadHash:
        raise BadRequestError("payloadHash")
    fee, now = envelope.payload, datetime.now(UTC)
    dto = dto or _snapshots(_snapshot_key(event))
    snapshot = Snapshot.model_validate(dto)
    if (
        snapshot.tenantId != envelope.tenantId
        or -snapshot.totalAmount.as_tuple().exponent > iso4217.Currency(snapshot.currency).exponent
    ):
        raise BadRequestError("snapshot")
    pk, table = f"fee#{envelope.aggregateType}#{fee.feeId}", {"TableName": "baseline-finance"}
    result = {
        "eventId": envelope.eventId,
        "consumerStatus": "ACCEPTED",
        "sourceId": f"{envelope.aggregateType}:{fee.feeId}:{fee.feeVersion}",
    }
    inbox = {
        "pk": f"inbox#{envelope.eventId}",
        "sk": "-",
        "envelope": event,
        "status": "ACCEPTED",
        "at": now.isoformat(),
    }
    source = {
        "pk": pk,
        "sk": f"version#{fee.feeVersion}",
        "snapshot": dto,
        "payloadHash": envelope.payloadHash,
        "status": "AVAILABLE",
    }
    source |= {"eventId": envelope.eventId, "shelf": f"sources#{snapshot.tenantId}#pool"}
    source |= {"place": f"{snapshot.direction}#{snapshot.customerId}#{snapshot.businessDate}#{pk}"}
    head = {
        "Key": {"pk": pk, "sk": "head"},
        "UpdateExpression": "SET latest = :version, tenantId = :tenant, parentId = :parent",
        "ConditionExpression": "attribute_not_exists(pk)"
        " OR (latest < :version AND tenantId = :tenant AND parentId = :parent)",
        "ExpressionAttributeValues": {
            ":version": fee.feeVersion,
            ":tenant": envelope.tenantId,
            ":parent": envelope.aggregateId,
        },
    }
    actions = [
        {"Put": table | {"Item": item, "ConditionExpression": "attribute_not_exists(pk)"}} for item in (inbox, source)
    ]
    actions.append({"Update": table | head})
    if fee.feeVersion > 1:
        earlier = {
            "Key": {"pk": pk, "sk": f"version#{fee.feeVersion - 1}"},
            "UpdateExpression": "SET #status = :status, shelf = :shelf",
            "ExpressionAttributeNames": {"#status": "status"},
            "ExpressionAttributeValues": {":status": "SUPERSEDED", ":shelf": f"sources#{snapshot.tenantId}#past"},
        }
        actions.append({"Update": table | earlier})
    dynamodb.meta.client.transact_write_items(TransactItems=actions)
    metrics.add_metric("EventToPoolLatency", "Seconds", (now - envelope.occurredAt).total_seconds())
    return result


def _admit():
    if not hmac.compare_digest(app.current_event.headers.get("X-Internal-Service-Token", ""), _token()):
        raise UnauthorizedError("token")


@app.post("/internal/finance/v1/fee-source-events/batch")
def receive_many():
    _admit()
    events, results = app.current_event.json_body, []
    snapshots = _snapshots({"keys": list(map(_snapshot_key, events))})
    for event in events:
        results.append(accept(event=event, dto=snapshots["".join(_snapshot_key(event).values())]))
        logger.info("received", extra=_fields(event, None, results[-1]["consumerStatus"]))
    return {"code": "200", "message": "accepted", "data": results}


@app.post("/internal/finance/v1/fee-source-events")
def receive():
    _admit()
    event, trace_id = app.current_event.json_body, app.current_event.headers.get("X-Trace-Id")
    data = accept(event=event)
    logger.info("received", extra=_fields(event, trace_id, data["consumerStatus"]))
    return {"code": "200", "message": "accepted", "data": data, "traceId": trace_id}


@metrics.log_metrics
def finance_handler(event, context):
    config.register_lambda_context(context)
    return app.resolve(event, context)


def relay_handler(event, http):
    for record in DynamoDBStreamEvent(event).records:
        item = record.dynamodb.new_image
        headers = {"X-Internal-Service-Token": _token(), "X-Trace-Id": item["traceId"], "X-Attempt": "1"}
        reply = http.post(
            "https://finance.example.com/internal/finance/v1/fee-source-events",
            content=item["envelope"],
            headers=headers,
        ).json()
        firstleg.update_item(
            Key={"pk": item["pk"], "sk": item["sk"]},
            UpdateExpression="SET #status = :status, code = :code, attempts = :attempts REMOVE shelf, place",
            ConditionExpression="#status <> :status",
            ExpressionAttributeNames={"#status": "status"},
            ExpressionAttributeValues={":status": "DELIVERED", ":code": reply["code"], ":attempts": 1},
        )
        logger.info(
            "relayed", extra=_fields(json.loads(item["envelope"]), item["traceId"], reply["data"]["consumerStatus"])
        )


def batching_relay_handler(event, http):
    items = [record.dynamodb.new_image for record in DynamoDBStreamEvent(event).records]
    reply = http.post(
        "https://finance.example.com/internal/finance/v1/fee-source-events/batch",
        content=f"[{','.join(item['envelope'] for item in items)}]",
        headers={"X-Internal-Service-Token": _token()},
    ).json()
    with firstleg.batch_writer() as writer:
        for item, result in zip(items, reply["data"], strict=True):
            kept = {name: value for name, value in item.items() if name not in ("shelf", "place")}
            writer.put_item(Item=kept | {"status": "DELIVERED", "code": reply["code"], "attempts": 1})
            logger.info(
                "relayed", extra=_fields(json.loads(item["envelope"]), item["traceId"], result["consumerStatus"])
            )
