"""A world that holds many fees and documents: copies of the records that the product wrote for a few real ones."""

import zlib
from dataclasses import dataclass

from tests.support.billing import issue
from tests.support.fees import TENANT, event, publish
from tests.support.vessels import Voyage, report, stock_line
from tests.support.world import World
from towline.billing.transfers import adopt_old_settlements
from towline.operations.run_worker import RECONCILE_EVERY_SECONDS
from towline.operations.runs import DailyRun
from towline.store.records import Key, key_of, to_item
from towline.store.upgrade import is_upgraded
from towline.vessel.protocol.names import document_key
from towline.vessel.shore.log_store import LogHead, entries_after

CUSTOMERS = 100
BILLED_ONE_IN, CASE_ONE_IN, STOCK_COUNT_ONE_IN = 10, 100, 10
DOCUMENTS_PER_PACKET = 50


@dataclass
class Scene:
    world: World
    voyage: Voyage


class Template:
    """The stored items that name something, with their text laid open."""

    def __init__(self, world, name):
        tables = [world.stored(table) for table in world.tables]
        rows = ((table, item, _texts(item)) for table in tables for item in table.items.values())
        self._rows = [row for row in rows if any(name in text for text in row[2].values())]

    def copy(self, *replacements):
        for table, item, texts in self._rows:
            copy = dict(item)
            for attribute, original in texts.items():
                text = original
                for old, new in replacements:
                    text = text.replace(old, new)
                if attribute == "z":
                    copy["z"] = {"B": zlib.compress(text.encode(), 1, wbits=10)}
                elif text != original:
                    copy[attribute] = {"S": text}
            table.set(Key.of(copy), copy)


def _texts(item):
    texts = {name: item[name]["S"] for name in ("pk", "sk", "place", "d") if name in item}
    return texts | ({"z": zlib.decompress(item["z"]["B"]).decode()} if "z" in item else {})


def refused_case(world, fee):
    world.send(sent := event(fee=fee, payloadHash="0" * 64))
    return next(case["caseId"] for case in world.cases() if case["subject"] == sent["eventId"])


def _add_fees(world, count):
    for fee in ("model-open", "model-billed"):
        publish(world.api, fee, customerId="model-customer")
    world.run()
    issue(world.api, ["INBOUND:model-billed:1"], "bill-model-billed")
    case_id = refused_case(world, "model-refused")
    world.api.post(f"/ops/v1/cases/{case_id}/dismiss", {"reason": "Sent by mistake"})
    fees = {name: Template(world, name) for name in ("model-open", "model-billed")}
    case = Template(world, case_id)
    for number in range(count):
        name = "model-open" if number % BILLED_ONE_IN else "model-billed"
        customer = number // BILLED_ONE_IN % CUSTOMERS
        fees[name].copy((name, f"fee-{number:06}"), ("model-customer", f"customer-{customer:03}"))
        if not number % CASE_ONE_IN:
            case.copy((case_id, f"finance-{number:020}"))


def _add_documents(world, voyage, count):
    """Every copy counts as having come in the one real packet, so the ship accepts the longer log as its own."""

    def count_of(item):
        return {"countedAt": "2026-08-10", "lines": [stock_line(2, item=item)]}

    models = [
        ("report", f"model-{slot:02}", report())
        if slot % STOCK_COUNT_ONE_IN
        else ("stock_count", f"model-{slot:02}", count_of(f"model-{slot:02}"))
        for slot in range(DOCUMENTS_PER_PACKET)
    ]
    voyage.ship.put_many(models)
    voyage.sync()
    table = world.stored("vessel")
    table.restore({key: item for key, item in table.items.items() if not key[0].startswith("stock")})
    entries = list(entries_after(world.tables["vessel"], voyage.id, 0))
    templates = [(kind, name, document_key(kind, name), Template(world, f'"{name}"')) for kind, name, _ in models]
    position = len(entries)
    for first in range(0, count, DOCUMENTS_PER_PACKET):
        keys = {}
        for number, (kind, name, key, template) in enumerate(templates, first):
            keys[key] = document_key(kind, new := f"document-{number:06}")
            template.copy((name, new), (key, keys[key]))
        for entry in entries:
            position += 1
            arrivals = tuple(each._replace(document_key=keys[each.document_key]) for each in entry.arrivals)
            _put(table, entry.but(position=position, arrivals=arrivals))
    _put(table, LogHead(log=voyage.id, position=position, etag="filled"))
    world.api.get(f"/erp/v1/vessels/{voyage.id}/stock")  # has the copies indexed, as after an upgrade
    world.run()


def _put(table, record):
    table.set(key_of(record), to_item(record))


def scene_of(size, folder):
    world = World()
    world.api = world.as_role("admin")  # outlives the rotations of the first administrator's token
    folder.mkdir()
    voyage = Voyage(world, folder)
    _add_documents(world, voyage, size)
    _add_fees(world, size)
    for name in world.tables:
        world.stored(name).inserted.clear()
    _put(world.stored("access"), DailyRun(due=world.clock.after(RECONCILE_EVERY_SECONDS), etag="filled"))
    voyage.sync()
    for name in world.tables:
        world.stored(name).set(("upgrade", "-"), None)
    while not world.platform.journal("finance").bookmark().taken_in or not all(
        is_upgraded(world.tables[name]) for name in ("firstleg", "finance", "vessel")
    ):
        world.clock.skip(600)
        world.sweep()
    adopt_old_settlements(world.tables["finance"], TENANT)
    return Scene(world, voyage)
