"""The whole product in one process: the functions' own wiring and timeouts, on any backend and a virtual clock."""

import json
import uuid
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import partial

import httpx

from tests.support.clock import VirtualClock
from tests.support.memory_aws import MemoryCloudWatch, memory_clients
from tests.support.wires import LambdaClient, Tap, Tapped, TimedOut, http_client, through_gateway
from towline import bootstrap, exact_json
from towline.aws.bucket import Bucket
from towline.aws.queue import MAX_RECEIVES
from towline.budgets import FUNCTION_SECONDS, QUEUE_VISIBILITY_SECONDS
from towline.configuration import read_settings
from towline.contract.delivery import EVENT_PATH
from towline_cli.api import Api
from towline_infra.contracts.samples import queue_event, stream_event

URL = "http://127.0.0.1"
SERVICE_TOKEN, ADMIN_TOKEN = "service-token-of-the-tests", "admin-token-of-the-tests"
SERVICE = {"X-Internal-Service-Token": SERVICE_TOKEN}
WORKERS = {"firstleg": "relay", "finance": "finance_worker", "vessel": "shore_worker"}
CONSUMERS = WORKERS | {"erp": "shore_worker"}
API_FUNCTIONS = {"firstleg": "firstleg", "finance": "finance", "vessel": "shore", "erp": "erp", "fleet": "erp"}
CALLS_OUT = {"finance": "post_event", "firstleg": "get_snapshot", "erp": "post_document", "identity": "get_identity"}
RUNNING = ContextVar("the function that is running, and when Lambda stops it", default=(None, None))


def create_table(client, name):
    def schema(partition, sort):
        return [{"AttributeName": partition, "KeyType": "HASH"}, {"AttributeName": sort, "KeyType": "RANGE"}]

    index = {"IndexName": "shelves", "KeySchema": schema("shelf", "place"), "Projection": {"ProjectionType": "ALL"}}
    client.create_table(
        TableName=name,
        KeySchema=schema("pk", "sk"),
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in ("pk", "sk", "shelf", "place")],
        GlobalSecondaryIndexes=[index],
        BillingMode="PAY_PER_REQUEST",
    )


class World:
    """`peer` plays the other team's service, where a setting names one. With a `tap` of its own, the caller takes
    charge of time, and nothing is stopped at its timeout."""

    def __init__(self, settings=None, clients=None, peer=None, clock=None, tap=None):
        self.clock, self.tap, self.peer = clock or VirtualClock(), tap or Tap(), peer
        self.clients = (clients or memory_clients(self.clock)) | {"cloudwatch": MemoryCloudWatch()}
        self._keeps_time, self.tap.before_each_call = tap is None, self._stop_at_the_timeout
        self._suffix = f"-{uuid.uuid4().hex[:8]}" if clients else ""
        self.environment = {"API_URL": URL, "TOWLINE_STACK": "towline-test", "VESSEL_BUCKET": f"bucket{self._suffix}"}
        self.environment["JOURNAL_BUCKET"] = f"journal{self._suffix}"
        self.environment |= {
            f"{owner.upper()}_FUNCTION": name for owner, name in (WORKERS | {"snapshot": "snapshot"}).items()
        }
        self._create_resources()
        self.configure(settings or {})
        self.tables = {name: self.platform.table(name) for name in ("firstleg", "finance", "access", "vessel", "fleet")}
        self.queues = {name: self.platform.queue(name.replace("-dlq", "_dead_letter")) for name in self.queue_urls}
        self.bucket = Bucket(self.platform.client("s3"), self.environment["VESSEL_BUCKET"], self.clock)
        self.http = http_client(self.tap, "request", self.serve)
        self.api = self.client(ADMIN_TOKEN)

    def _create_resources(self):
        for bucket in ("VESSEL_BUCKET", "JOURNAL_BUCKET"):
            self.clients["s3"].create_bucket(Bucket=self.environment[bucket])
        for name in ("firstleg", "finance", "access", "vessel", "fleet"):
            create_table(self.clients["dynamodb"], name + self._suffix)
            self.environment[f"{name.upper()}_TABLE"] = name + self._suffix
        for name, token in {"service": SERVICE_TOKEN, "admin": ADMIN_TOKEN, "erp": "erp-token-of-the-tests"}.items():
            self.clients["secretsmanager"].create_secret(
                Name=name + self._suffix, SecretString=json.dumps({"token": token})
            )
            self.environment[f"{name.upper()}_SECRET"] = name + self._suffix
        self.queue_urls = {}
        for name in ("fees-dlq", "vessel-dlq", *CONSUMERS):
            dead_letters = "vessel-dlq" if name in ("vessel", "erp") else "fees-dlq"
            policy = {"deadLetterTargetArn": f"arn:{dead_letters}", "maxReceiveCount": MAX_RECEIVES}
            attributes = {"RedrivePolicy": json.dumps(policy)} if name in CONSUMERS and not self._suffix else {}
            url = self.clients["sqs"].create_queue(QueueName=name + self._suffix, Attributes=attributes)["QueueUrl"]
            self.queue_urls[name] = self.environment[f"{name.replace('-dlq', '_dead_letter').upper()}_QUEUE"] = url

    def configure(self, values):
        """A new deployment on the same data."""
        self.settings, self._handlers = read_settings(values, "the test"), {}
        self.platform = bootstrap.Platform(self.environment, self.settings, self.clock, self._aws, self._http, map, map)

    def _aws(self, service, wait_seconds):
        return Tapped(LambdaClient(self, wait_seconds) if service == "lambda" else self.clients[service], self.tap)

    def _http(self, peer):
        def serve(request):
            with self.waiting(request.extensions["timeout"]["read"], httpx.ReadTimeout("")):
                return (
                    self.serve(request) if peer == "finance" and not self.settings.finance.url else self.peer(request)
                )

        return http_client(self.tap, CALLS_OUT[peer], serve)

    @contextmanager
    def waiting(self, seconds, error):
        """The callee runs to its end, and the caller has given up by then if it took too long."""
        started = self.clock.instant
        yield
        if self._keeps_time and self.clock.instant - started > timedelta(seconds=seconds):
            raise error

    def invoke(self, function, event):
        if function not in self._handlers:
            self._handlers[function] = getattr(bootstrap, function)(self.platform)
        outer = RUNNING.set((function, self.clock.instant + timedelta(seconds=FUNCTION_SECONDS[function])))
        try:
            return self._handlers[function](event, None)
        finally:
            RUNNING.reset(outer)

    def _stop_at_the_timeout(self):
        function, stop = RUNNING.get()
        if function and self.clock.instant > stop:
            raise TimedOut(function)

    def serve(self, request):
        return through_gateway(self.gateway_for(request.url.path), request)

    def gateway_for(self, path):
        prefix = "erp" if path.startswith("/ops/v1/vessels") else path.removeprefix("/internal").split("/")[1]
        return partial(self.invoke, API_FUNCTIONS.get(prefix, "operations"))

    def case_store(self, owner):
        return self.platform.cases(owner, "vessel" if owner == "vessel" else "fees")

    def client(self, token):
        return Api(URL, token, self.http)

    def as_role(self, role, tenant=None, name="clerk"):
        return self.client(self.api.post("/ops/v1/tokens", {"name": name, "role": role, "tenantId": tenant})["token"])

    def send(self, event, headers=SERVICE):
        """Posts an event to Finance. Returns the reply with its `data` and HTTP status merged in."""
        body = event if isinstance(event, bytes) else exact_json.dumps(event).encode()
        answer = self.api.raw("POST", EVENT_PATH, body, headers)
        reply = answer.json_object()
        return reply | (reply["data"] or {}) | {"http": answer.status}

    def cases(self, status="OPEN"):
        return list(self.api.each("/ops/v1/cases", status=status))

    def status(self):
        return self.api.get("/ops/v1/status")

    # What AWS does by itself. These need the backend in memory.

    def stored(self, table):
        return self.clients["dynamodb"].tables[table]

    def messages(self, queue):
        return self.clients["sqs"].queues[queue]

    def stream_records(self):
        inserted = self.stored("firstleg").inserted
        items, inserted[:] = [item for item in inserted if item["pk"]["S"].startswith("outbox#")], []
        return items

    def run_stream(self, items=None):
        return self.invoke("relay", stream_event(self.stream_records() if items is None else items))

    def run_queue(self, name):
        """Hands one batch to the queue's function. Returns how many messages it had."""
        sqs, url = self.clients["sqs"], self.queue_urls[name]
        reply = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, VisibilityTimeout=QUEUE_VISIBILITY_SECONDS)
        if messages := reply.get("Messages", []):
            back = {
                each["itemIdentifier"]
                for each in self.invoke(CONSUMERS[name], queue_event(messages))["batchItemFailures"]
            }
            done = [{"Id": m["MessageId"], "ReceiptHandle": m["ReceiptHandle"]} for m in messages]
            if done := [entry for entry in done if entry["Id"] not in back]:
                sqs.delete_message_batch(QueueUrl=url, Entries=done)
        return len(messages)

    def sweep(self, restart=False):
        for function in (*WORKERS.values(), "operations_worker"):
            self.invoke(function, {"sweep": {"restart": restart}})

    def run(self, after=0):
        """Lets time pass, then runs the stream and the queues until they are quiet."""
        self.clock.skip(after)
        self.run_stream()
        while sum(self.run_queue(name) for name in CONSUMERS):
            pass
