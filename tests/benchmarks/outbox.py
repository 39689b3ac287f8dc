"""Fees from an outbox table, over HTTP to the local stack, beside the same relay sending one row at a time."""

import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy

from tests.benchmarks.measure import Measure
from tests.support.fees import DRAFT, fee_path, message
from tests.support.stack import local_stack
from towline import outbox
from towline.clock import Clock
from towline.outbox.relay import TableRelay
from towline.outbox.table import OutboxTable

FEES = 3000
FEES_PER_INBOUND = 5
ROUND_TRIP_SECONDS = 0.05
"""Assumed from a company's server through API Gateway. On loopback a call costs next to nothing."""
NAME = "Outbox table, 3,000 fees"


def _drained(fees, **options):
    """The seconds until the table is empty, and the calls."""
    with TemporaryDirectory() as folder, local_stack(Path(folder, "stack")) as stack:
        url, calls = f"sqlite:///{folder}/orders.db", []
        stack.api.put(fee_path("warm"), DRAFT)

        def post(path, body):
            calls.append(path)
            return stack.api.post(path, body)

        with closing(OutboxTable(url)) as table:
            table.create()
            with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
                for number in range(fees):
                    outbox.add(connection, message(f"f{number}", parent=f"in{number // FEES_PER_INBOUND}"))
            started = time.perf_counter()
            TableRelay(table, post, "orders", Clock(), **options).drain()
            seconds = time.perf_counter() - started
            assert table.count()[0] == 0
    return seconds, len(calls)


def measures():
    (seconds, calls), (one_by_one, single_calls) = _drained(FEES), _drained(FEES, rows_per_call=1)
    afar = seconds + calls * ROUND_TRIP_SECONDS, one_by_one + single_calls * ROUND_TRIP_SECONDS
    return [
        Measure(f"{NAME}, against a draft and an approval for each", "HTTP calls", calls, 2 * FEES, 40),
        Measure(f"{NAME}, against one row a call, on the local stack", "seconds", seconds, one_by_one, 10),
        Measure(f"{NAME}, against one row a call, 50 ms away", "seconds", *afar, 10, modelled=True),
    ]
