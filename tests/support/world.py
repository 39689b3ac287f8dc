"""The whole product in one process, wired as the functions wire it, on any backend and a virtual clock."""

import json
import uuid
from functools import partial

from tests.support.clock import VirtualClock
from tests.support.memory_aws import memory_clients
from tests.support.wires import Functions, Tap, Tapped, http_client, through_gateway
from towline import exact_json
from towline.access.guard import Guard
from towline.access.shared_tokens import SharedToken
from towline.access.tokens import Tokens
from towline.aws.bucket import Bucket
from towline.aws.queue import Queue
from towline.aws.rpc import remote, serve
from towline.aws.secret import Secret
from towline.billing import routes as billing_routes
from towline.cases.service import Desk
from towline.cases.store import CaseStore
from towline.configuration import read_settings
from towline.contract.delivery import EVENT_PATH
from towline.contract.snapshot import Snapshots
from towline.finance import routes as finance_routes
from towline.finance.foreign_snapshots import ForeignSnapshots
from towline.finance.reconciliation import FinanceDesk
from towline.finance.service import Finance
from towline.firstleg import routes as firstleg_routes
from towline.firstleg.finance_client import FinanceClient
from towline.firstleg.reconciliation import FirstlegDesk
from towline.firstleg.relay import Relay
from towline.firstleg.service import Firstleg
from towline.firstleg.snapshots import OwnSnapshots
from towline.jobs.worker import Worker
from towline.operations import routes as operations_routes
from towline.operations import token_routes
from towline.operations.service import Operations
from towline.operations.sweeper import Sweeper
from towline.store.table import Table
from towline.vessel.shore import routes as shore_routes
from towline.vessel.shore.erp_client import ErpClient
from towline.vessel.shore.fleet import Fleet
from towline.vessel.shore.reconciliation import ShoreDesk
from towline.vessel.shore.service import Shore
from towline.web.gateway import Gateway
from towline_cli.api import Api
from towline_infra.contracts.samples import queue_event, stream_event

URL = "http://127.0.0.1"
SERVICE_TOKEN, ADMIN_TOKEN = "service-token-of-the-tests", "admin-token-of-the-tests"
SERVICE = {"X-Internal-Service-Token": SERVICE_TOKEN}
QUEUE_VISIBILITY_SECONDS = 360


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
    """`peer` plays the other team's service, where a setting names one."""

    def __init__(self, settings=None, clients=None, peer=None, clock=None, tap=None):
        self.clock, self.tap, self.peer = clock or VirtualClock(), tap or Tap(), peer
        self.clients = clients or memory_clients(self.clock)
        self._suffix = f"-{uuid.uuid4().hex[:8]}" if clients else ""
        self.tables = {name: self._table(name) for name in ("firstleg", "finance", "access", "vessel", "fleet")}
        self.queue_urls = {}
        self.queues = {name: self._queue(name) for name in ("firstleg", "finance", "fees-dlq", "vessel", "vessel-dlq")}
        self.clients["s3"].create_bucket(Bucket=f"bucket{self._suffix}")
        self.bucket = Bucket(Tapped(self.clients["s3"], self.tap), f"bucket{self._suffix}", self.clock)
        tokens = self._token("service", SERVICE_TOKEN), self._token("admin", ADMIN_TOKEN)
        self.erp_token = self._token("erp", "erp-token-of-the-tests")
        self.guard = Guard(Tokens(self.tables["access"]), *tokens)
        self.http = http_client(self.tap, "request", self.serve)
        self.api = self.client(ADMIN_TOKEN)
        self.configure(settings or {})

    def configure(self, values):
        """A new deployment on the same data."""
        self.settings = settings = read_settings(values, "the test")
        self.functions = Functions()
        lambdas, token = Tapped(self.functions, self.tap), self.guard.service_token.for_calls_to

        snapshots = OwnSnapshots(self.tables["firstleg"])
        if settings.firstleg.url:
            client = http_client(self.tap, "get_snapshot", self.peer)
            snapshots = ForeignSnapshots(client, settings.firstleg, partial(token, "firstleg"))
        self.functions["snapshot"] = partial(serve, Snapshots, snapshots)

        foreign = settings.finance.url
        client = http_client(self.tap, "post_event", self.peer if foreign else self.serve)
        finance_client = FinanceClient(
            client, foreign or URL, partial(token, "finance" if foreign else None), batches=not foreign
        )
        self.relay = Relay(self._casebook("firstleg"), finance_client, self.queues["firstleg"], settings)
        finance = Finance(
            self._casebook("finance"), remote(Snapshots, lambdas, "snapshot"), self.queues["finance"], settings
        )
        self.inbox = finance.inbox
        self.owners = {"firstleg": self.relay, "finance": finance.follow_up}
        desks = {"firstleg": FirstlegDesk(self.relay), "finance": FinanceDesk(finance)}
        for name, owner in self.owners.items():
            peers = {other: self.queues[other] for other in self.owners if other != name}
            self.functions[name] = Worker(owner, desks[name], self.queues[name], peers)

        cases = CaseStore("vessel", self.tables["vessel"], self.queues["vessel-dlq"])
        self.shore = Shore(
            cases, Fleet(self.tables["fleet"], URL, settings.vessel.types), self.bucket, self.queues["vessel"], settings
        )
        credential = partial(self.erp_token.for_calls_to, "erp")
        self.shore.jobs.workers["push"] = ErpClient(
            self.shore.register, http_client(self.tap, "post_document", self.peer), settings.erp.url, credential
        )
        self.owners["vessel"] = self.shore.jobs
        self.functions["vessel"] = Worker(self.shore.jobs, ShoreDesk(self.shore), self.queues["vessel"], {})

        self.operations = Operations(
            desks={name: remote(Desk, lambdas, name) for name in self.owners},
            dead_letters={name: self.queues[f"{name}-dlq"] for name in ("fees", "vessel")},
            table=self.tables["access"],
            alarms=list,
            charts=lambda minutes: [],
            settings=settings,
            erp_token=lambda: self.erp_token,
            fan_out=map,
        )
        self.watch = Sweeper(self.operations, self.tables["access"])
        self._apis = {
            "firstleg": (firstleg_routes.ROUTES, Firstleg(self.tables["firstleg"], settings.rollout)),
            "finance": ([*finance_routes.ROUTES, *billing_routes.ROUTES], finance),
            "vessel": (shore_routes.SHIP_ROUTES, self.shore),
            "erp": (shore_routes.ROUTES, self.shore),
            "ops": ([*operations_routes.ROUTES, *token_routes.ROUTES], self.operations),
        }
        self._gateways = {}

    def _table(self, name):
        create_table(self.clients["dynamodb"], name + self._suffix)
        return Table(Tapped(self.clients["dynamodb"], self.tap), name + self._suffix, self.clock)

    def _queue(self, name):
        self.queue_urls[name] = self.clients["sqs"].create_queue(QueueName=name + self._suffix)["QueueUrl"]
        return Queue(Tapped(self.clients["sqs"], self.tap), self.queue_urls[name], self.clock)

    def _token(self, name, token):
        client = self.clients["secretsmanager"]
        client.create_secret(Name=name + self._suffix, SecretString=json.dumps({"token": token}))
        return SharedToken(Secret(client, name + self._suffix, self.clock), self.clock)

    def _casebook(self, owner):
        return CaseStore(owner, self.tables[owner], self.queues["fees-dlq"])

    def serve(self, request):
        return through_gateway(self.gateway_for(request.url.path), request)

    def gateway_for(self, path):
        name = "erp" if path.startswith("/ops/v1/vessels") else path.removeprefix("/internal").split("/")[1]
        return self.gateway(name if name in self._apis else "ops")

    def gateway(self, name):
        if name not in self._gateways:
            self._gateways[name] = Gateway(*self._apis[name], self.guard, self.clock)
        return self._gateways[name]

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
        return self.relay.stream(stream_event(self.stream_records() if items is None else items))

    def run_queue(self, name):
        """Hands one batch to the queue's function. Returns how many messages it had."""
        sqs, url = self.clients["sqs"], self.queue_urls[name]
        reply = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, VisibilityTimeout=QUEUE_VISIBILITY_SECONDS)
        if messages := reply.get("Messages", []):
            back = {each["itemIdentifier"] for each in self.functions[name](queue_event(messages))["batchItemFailures"]}
            done = [{"Id": m["MessageId"], "ReceiptHandle": m["ReceiptHandle"]} for m in messages]
            if done := [entry for entry in done if entry["Id"] not in back]:
                sqs.delete_message_batch(QueueUrl=url, Entries=done)
        return len(messages)

    def sweep(self, restart=False):
        for name in self.owners:
            self.functions[name]({"sweep": {"restart": restart}})
        self.watch.sweep()

    def run(self, after=0):
        """Lets time pass, then runs the stream and the queues until they are quiet."""
        self.clock.skip(after)
        self.run_stream()
        while sum(self.run_queue(name) for name in self.owners):
            pass
