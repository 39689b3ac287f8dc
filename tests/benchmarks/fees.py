"""Fee events: calls, CPU, modelled dollars and the cold start, beside the baseline."""

import gc
import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.measure import Measure

EVENTS, ROUNDS = 250, 7
# List prices in us-east-1, in dollars for a million, and the time that a function is taken to wait for one call.
PRICES = {"write": 0.625, "read": 0.125, "POST": 3.5, "invocation": 0.2, "GB-second": 13.3334}
WAIT_SECONDS = {"TransactWriteItems": 0.02, "Invoke": 0.012, "POST": 0.015}
OTHER_WAIT_SECONDS, WAIT_SECONDS_PER_WRITE_UNIT = 0.005, 0.0002
MEAN_FUNCTIONS_BILLED = 2  # the relay waits for Finance, and Finance for the snapshot function; each has 1 GB


def _timed(aws, action):
    aws.reset()
    gc.collect()
    gc.freeze()  # the canned tables stand in for AWS, so walking them is neither side's work
    started = time.process_time()
    action()
    return {
        "seconds": time.process_time() - started - aws.own_seconds,
        "calls": list(aws.calls),
        "units": Counter(aws.units),
    }


def _dollars(run, events, batches):
    calls, units = Counter(run["calls"]), run["units"]
    waiting = sum(WAIT_SECONDS.get(name, OTHER_WAIT_SECONDS) * count for name, count in calls.items())
    waiting += units["write"] * WAIT_SECONDS_PER_WRITE_UNIT
    used = units | {"POST": calls["POST"], "invocation": batches + calls["POST"] + calls["Invoke"]}
    used["GB-second"] = (run["seconds"] + waiting) * MEAN_FUNCTIONS_BILLED
    return sum(PRICES[name] * amount for name, amount in used.items()) / events


def _best(runs):
    return [min(side, key=lambda run: run["seconds"]) for side in zip(*runs, strict=True)]


def _backlog(rig, name, **mix):
    runs = []
    for _ in range(ROUNDS):
        sides = rig.backlog(EVENTS, **mix)
        runs.append([_timed(rig.aws, partial(rig.drain, side, images)) for side, images in enumerate(sides)])
        assert not any("shelf" in item for item in rig.aws.tables["firstleg"].values() if item["t"]["S"] == "outbox")
    count, both = len(sides[0]), _best(runs)
    yield Measure(f"Calls per event, {name}", "calls", *(len(run["calls"]) / count for run in both), 10)
    yield Measure(f"CPU per event, {name}", "ms", *(run["seconds"] / count * 1000 for run in both), 5)
    yield Measure(
        f"Cost of a million events, {name}",
        "$",
        *(_dollars(run, count, count / 25) for run in both),
        2.25,
        modelled=True,
    )


def _single(rig):
    from tests.benchmarks.fee_rig import event_request

    def each(side, requests):
        for request in requests:
            rig.finance(side, request)

    aws, runs = rig.aws, []
    for name, handler in aws.functions.items():
        aws.functions[name] = partial(_apart, aws, handler)
    for _ in range(ROUNDS):
        requests = [event_request(image["envelope"]["S"]) for image in rig.backlog(100)[1]]
        runs.append([_timed(aws, partial(each, side, requests)) for side in (0, 1)])
    both, again = _best(runs), [_timed(aws, partial(each, side, requests)) for side in (0, 1)]
    yield Measure(
        "Finance's sequential calls for one new event", "calls", *(len(run["calls"]) / 100 for run in both), 4 / 3
    )
    yield Measure("Finance's CPU for one new event", "ms", *(run["seconds"] * 10 for run in both), None)
    assert set(again[0]["calls"]) == {"BatchGetItem"}
    yield Measure(
        "Calls for a duplicate (a read; the baseline's is a write)",
        "calls",
        *(len(run["calls"]) / 100 for run in again),
        1,
    )


def _apart(aws, handler, event, context):
    """The snapshot function's calls and time are not Finance's."""
    calls, own, started = len(aws.calls), aws.own_seconds, time.process_time()
    reply = handler(event, context)
    del aws.calls[calls:]
    aws.own_seconds = own + time.process_time() - started
    return reply


_COLD = """
import json, sys, time
started = time.process_time()
from tests.benchmarks.canned_aws import CONTEXT, CannedAws
aws, (module, name, request, reply) = CannedAws(), json.load(sys.stdin)
aws.functions = dict.fromkeys(["snapshot", "baseline-snapshot"], lambda *_: reply)
handler = getattr(__import__(module, fromlist=[name]), name)
assert handler(request, CONTEXT)["statusCode"] == 200
assert "TransactWriteItems" in aws.calls
print(time.process_time() - started, file=sys.stderr)
"""


def _cold_start(rig):
    """Import, and the first event. The standard library keeps its bytecode, as on Lambda."""
    from tests.benchmarks.fee_rig import event_request

    request, replies = event_request(rig.backlog(1)[1][0]["envelope"]["S"]), {}
    for side, (name, handler) in enumerate(rig.aws.functions.items()):
        rig.aws.functions[name] = lambda *given, h=handler, side=side: replies.setdefault(side, h(*given))
        rig.finance(side, request)
    ours = ["towline_functions.finance", "handler", request, replies[0]]
    theirs = ["tests.benchmarks.fee_baseline", "finance_handler", request, replies[1]]
    with TemporaryDirectory() as cache:

        def start(what):
            command = [sys.executable, "-X", f"pycache_prefix={cache}", "-c", _COLD]
            done = subprocess.run(command, input=json.dumps(what), capture_output=True, text=True, check=True)
            return float(done.stderr.split()[-1]) * 1000

        compiled = [min(start(what) for _ in range(8)) for what in (ours, theirs)]
        yield Measure("Finance's cold start, both with bytecode", "ms", *compiled, 1)


def measures():
    from tests.benchmarks.fee_rig import ENVIRONMENT, Rig

    os.environ |= ENVIRONMENT
    for name in ("AWS_PROFILE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    from aws_lambda_powertools import Logger

    from tests.benchmarks.canned_aws import CannedAws

    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        Logger().registered_handler.setStream(nowhere)
        rig = Rig(CannedAws(), seed=11)
        return [
            *_backlog(rig, "backlog"),
            *_backlog(rig, "backlog with 10% adjustments and 10% duplicates", adjusted=0.1, repeated=0.1),
            *_single(rig),
            *_cold_start(rig),
        ]
