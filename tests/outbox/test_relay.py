"""An outbox table and its relay, on each database."""

import json
import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import pytest
import sqlalchemy
from sqlalchemy.orm import Session

from tests.support.fees import TENANT, message, statuses
from tests.support.stack import TOWLINE, local_stack, towline
from towline import outbox
from towline.errors import Invalid, Unavailable
from towline.outbox.relay import TableRelay
from towline.outbox.table import OutboxTable, ddl
from towline_cli.checks import until

INSERT = sqlalchemy.text("INSERT INTO towline_outbox (message) VALUES (:row)")


def insert(engine, *rows):
    with engine.begin() as connection:
        for row in rows:
            connection.execute(INSERT, {"row": json.dumps(row) if isinstance(row, dict) else row})


def relay_of(world, table, post=None, **options):
    return TableRelay(table, post or world.as_role("firstleg").post, "orders", world.clock, **options)


def in_finance(world):
    world.run()
    return {each["sourceId"]: each["status"] for each in world.api.each("/finance/v1/sources", tenantId=TENANT)}


def test_a_late_commit_is_carried_and_a_rollback_never(world, table, engine, server):
    relay = relay_of(world, table)
    with engine.connect() as late, engine.connect() as undone:
        outbox.add(late, message("late", customerName="𠮷野家"))
        if server:  # SQLite has one writer at a time
            outbox.add(undone, message("undone"))
            insert(engine, message("prompt"))
        relay.drain()
        assert list(in_finance(world)) == (["INBOUND:prompt:1"] if server else [])
        undone.rollback()
        late.commit()
    relay.drain()
    assert ("INBOUND:late:1" in in_finance(world), "INBOUND:undone:1" in in_finance(world)) == (True, False)
    assert (table.count(), next(world.api.each("/firstleg/v1/fees"))["customerName"]) == ((0, None), "𠮷野家")


def test_add_takes_the_drivers_own_connection_or_a_session_and_checks_the_message(table, engine):
    with closing(engine.raw_connection()) as pooled:
        outbox.add(pooled.driver_connection, message(totalAmount=Decimal("0.10")))
        pooled.commit()
    with Session(engine) as session, session.begin():
        outbox.add(session, message(version=2))
        for wrong in (message(totalAmount=0.1), message(" 789"), message(action="draft"), message() | {"version": 2}):
            with pytest.raises(Invalid):
                outbox.add(session, wrong)
    assert [json.loads(row.message)["fee"]["totalAmount"] for row in table.rows(None, 9)] == ["0.10", "600.00"]


def test_an_early_version_waits_and_a_bad_row_becomes_a_case_and_holds_up_no_other(world, table, engine):
    bad = ["not JSON", "[1]", "x" * 300_000, message("zero", totalAmount="0"), message("draft", action="draft")]
    insert(engine, message(version=2, action="void"), message(version=2), *bad, message("sound"))
    relay = relay_of(world, table, rows_per_call=2)
    relay.drain()
    assert (list(in_finance(world)), table.count()[0], len(world.cases())) == (["INBOUND:sound:1"], 2, 5)
    assert "waits for version 1" in world.status()["outboxes"][0]["why"]
    world.tap.calls.clear()
    relay.drain()
    assert "request" not in world.tap.calls
    insert(engine, message())
    relay.drain()
    world.run()
    assert (table.count()[0], statuses(world.api).get(2, "VOIDED")) == (0, "VOIDED")
    assert "CASE_OPENED" in [step["what"] for step in world.api.get("/ops/v1/trace/zero")["steps"]]


def test_a_lost_reply_loses_and_doubles_nothing(world, table, engine):
    def losing(path, body):
        found = world.api.post(path, body)
        if "changes" in path:
            raise Unavailable("no answer in time")
        return found

    insert(engine, message(), message(version=2), "bad")
    with pytest.raises(Unavailable):
        relay_of(world, table, losing).drain()
    assert table.count()[0] == 3
    (relay := relay_of(world, table)).drain()
    assert (relay.counts, len(world.cases())) == ({"REPEATED": 2, "REFUSED": 1}, 1)


def test_the_printed_ddl_makes_a_table_whose_ids_are_never_used_again(url):
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql(ddl(url))
    with closing(OutboxTable(url)) as table:
        insert(engine, "first")
        table.delete([first := table.count()[1]])
        insert(engine, "second")
        assert (table.create(), table.count()[1] > first) == (False, True)


def write_fees(engine, writer):
    """Returns the amount of each fee that stands, by its source's ID."""
    chance, standing = random.Random(writer), {}
    for fee in (f"w{writer}-{number}" for number in range(8)):
        version, amount = 0, None
        for _ in range(4):
            voids, new = amount and chance.random() < 0.25, f"{chance.randint(1, 999)}.00"
            with engine.connect() as connection:
                row = message(fee, version, "void") if voids else message(fee, version + 1, totalAmount=new)
                outbox.add(connection, row)
                time.sleep(chance.random() / 20)
                if chance.random() < 0.75:
                    connection.commit()
                    version, amount = (version, None) if voids else (version + 1, new)
            time.sleep(chance.random() / 4)
        standing |= {f"INBOUND:{fee}:{version}": amount} if amount else {}
    return standing


def test_eight_writers_two_relays_and_random_kills_leave_exactly_the_committed_fees(url, table, engine, tmp_path):
    chance = random.Random(1)
    with local_stack(tmp_path / "stack") as stack, ThreadPoolExecutor(8) as pool:

        def start():
            command = [TOWLINE, "outbox", "relay", "--database", url]
            return subprocess.Popen(command, env=os.environ | stack.environment, stderr=subprocess.DEVNULL)

        def billable():
            return {it["sourceId"]: it["totalAmount"] for it in stack.api.each("/finance/v1/pool", tenantId=TENANT)}

        relays = [start(), start()]
        try:
            until("a relay", lambda: stack.api.get("/firstleg/v1/outboxes")["items"])
            writers = [pool.submit(write_fees, engine, number) for number in range(8)]
            while not all(each.done() for each in writers):
                time.sleep(chance.uniform(0.5, 2))
                (victim := relays.pop(0)).kill()
                victim.wait()
                relays.append(start())
            until("an empty table", lambda: table.count()[0] == 0)
        finally:
            for relay in relays:
                relay.kill()
                relay.wait()
        assert towline("outbox", "relay", "--database", url, "--once", "--json", env=stack.environment)["waiting"] == 0
        until("the backlog", lambda: not any(stack.api.get("/ops/v1/status")[it] for it in ("pending", "retrying")))
        committed = {name: amount for each in writers for name, amount in each.result().items()}
        assert until("the pool", billable, committed.__eq__) and stack.api.get("/ops/v1/status")["openCases"] == 0
