"""The real handlers of both sides of the comparison, over canned AWS replies."""

import importlib
import json
import os
import random

from tests.benchmarks.canned_aws import CONTEXT
from towline.store.records import from_item, key_of
from towline_infra.contracts.samples import api_event

BATCH = 25
ENVIRONMENT = {
    "JOURNAL_BUCKET": "journal",
    "AWS_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "TOWLINE_SETTINGS": "{}",
    "API_URL": "https://finance.example.com",
    "SNAPSHOT_FUNCTION": "snapshot",
    **{f"{name}_TABLE": name.lower() for name in ("FIRSTLEG", "FINANCE", "ACCESS")},
    **{
        name: name
        for name in ("SERVICE_SECRET", "ADMIN_SECRET", "FIRSTLEG_QUEUE", "FINANCE_QUEUE", "FEES_DEAD_LETTER_QUEUE")
    },
}


def event_request(envelope):
    headers = {"X-Internal-Service-Token": "benchmark", "X-Trace-Id": "5f1c9a2e5f1c9a2e", "X-Attempt": "1"}
    return api_event("POST", "/internal/finance/v1/fee-source-events", envelope.encode(), headers)


def _draft(chance):
    def number(digits):
        return str(chance.randrange(10 ** (digits - 1), 10**digits))

    item, city = (
        chance.choice(["海运费", "报关费", "拖车费", "仓储费", "港杂费"]),
        chance.choice(["深圳", "宁波", "青岛", "厦门"]),
    )
    return {
        "tenantId": str(chance.randrange(100, 104)),
        "customerId": number(6),
        "customerName": f"{city}市国际贸易有限公司",
        "feeItemId": number(3),
        "feeItemCode": f"FEE-{number(4)}",
        "feeItemName": item,
        "direction": "RECEIVABLE",
        "businessDate": f"2026-08-{chance.randint(10, 28)}",
        "currency": "CNY",
        "totalAmount": f"{number(4)}.{number(2)}",
        "inboundCode": f"IN2026{number(8)}",
        "orderId": number(10),
        "chargeableQuantity": number(2),
        "chargeUnit": "CBM",
        "actualGrossWeightKg": f"{number(3)}.{number(1)}",
        "actualVolumeCbm": f"{number(2)}.{number(3)}",
    }


class Rig:
    def __init__(self, aws, seed):
        import httpx

        from tests.support.wires import through_gateway
        from towline import outbound

        self.aws, self._chance = aws, random.Random(seed)
        self.baseline = importlib.import_module("tests.benchmarks.fee_baseline")

        def carrying_to(handler):
            def carry(request):
                aws.calls.append("POST")
                return through_gateway(lambda event: handler()(event, CONTEXT), request)

            return httpx.MockTransport(carry)

        outbound.direct_client()._transport = carrying_to(lambda: self.ours["finance"])
        self._http = httpx.Client(transport=carrying_to(lambda: self.baseline.finance_handler), trust_env=False)
        self.ours = {
            name: importlib.import_module(f"towline_functions.{name}").handler
            for name in ("firstleg", "relay", "finance", "snapshot")
        }
        aws.functions = {"snapshot": self.ours["snapshot"], "baseline-snapshot": self.baseline.snapshot_handler}

    def _command(self, method, path, body):
        request = api_event(method, path, json.dumps(body).encode(), {"Authorization": "Bearer benchmark"})
        assert json.loads(self.ours["firstleg"](request, CONTEXT)["body"])["code"] == "200"

    def backlog(self, count, adjusted=0.0, repeated=0.0):
        """Stream images of the same events, for each side."""
        chance, fees = self._chance, []
        self.aws.reset()
        for _ in range(count):
            if fees and chance.random() < adjusted:
                change = {"fromVersion": 1, "reason": "Reweighed", "changes": {"totalAmount": "640.50"}}
                self._command("POST", fees.pop(chance.randrange(len(fees))) + "/adjust", change)
            else:
                fees.append(f"/firstleg/v1/inbounds/{chance.randrange(10**8)}/fees/{chance.randrange(10**10)}")
                self._command("PUT", fees[-1], _draft(chance))
                self._command("POST", fees[-1] + "/approve", {})
        images = [item for item in self.aws.inserted if item["t"]["S"] == "outbox"]
        pairs = [(image, self._as_the_baseline_stores(image)) for image in images]
        for index in sorted(chance.sample(range(count - BATCH), int(count * repeated)), reverse=True):
            pairs.insert(index + BATCH + 1, pairs[index])
        return [[pair[side] for pair in pairs] for side in (0, 1)]

    def _as_the_baseline_stores(self, image):
        from boto3.dynamodb.types import TypeSerializer

        from towline.firstleg.model import Version
        from towline.firstleg.outbox import OutboxItem
        from towline.firstleg.store import version_key

        item, table, typed = (
            from_item(OutboxItem, image),
            self.aws.tables["baseline-firstleg"],
            TypeSerializer().serialize,
        )
        snapshot = from_item(Version, self.aws.tables["firstleg"][version_key(item.fee)]).snapshot()
        key = (f"fee#INBOUND#{item.fee.fee_id}", f"version#{item.fee.fee_version}")
        table[key] = typed({"pk": key[0], "sk": key[1], "snapshot": snapshot})["M"]
        fields = {"envelope": item.envelope, "traceId": item.trace_id, "status": "PENDING", "attempts": 0}
        table[key_of(item)] = {name: image[name] for name in ("pk", "sk", "shelf", "place")} | typed(fields)["M"]
        return table[key_of(item)]

    def drain(self, relay, images, batch):
        for start in range(0, len(images), batch):
            records = [
                {"eventName": "INSERT", "dynamodb": {"NewImage": image, "SequenceNumber": "1"}}
                for image in images[start : start + batch]
            ]
            relay({"Records": records})

    def our_relay(self, event):
        assert self.ours["relay"](event, CONTEXT) == {"batchItemFailures": []}

    def plain_relay(self, event):
        self.baseline.relay_handler(event, self._http)

    def batching_relay(self, event):
        self.baseline.batching_relay_handler(event, self._http)

    def finance(self, side, request):
        assert (self.baseline.finance_handler if side else self.ours["finance"])(request, CONTEXT)["statusCode"] == 200
