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
from statistics import mean
from tempfile import TemporaryDirectory

from tests.benchmarks import prices
from tests.benchmarks.measure import Measure
from towline.budgets import FUNCTION_MEGABYTES

EVENTS, BATCH, ROUNDS = 250, 25, 5
CHAIN = ("relay", "finance", "snapshot")
"""Each waits for the next, and the baselines get the same memory. On average, the first two are being billed."""
GIGABYTES_BILLED = sum(FUNCTION_MEGABYTES[name] for name in CHAIN[:2]) / 1024
CPU_SLOWER = prices.ONE_PROCESSOR_MEGABYTES / mean(FUNCTION_MEGABYTES[name] for name in CHAIN)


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
    """For a million events."""
    calls, units = Counter(run["calls"]), run["units"]
    waiting = sum(prices.WAIT_SECONDS.get(name, prices.OTHER_WAIT_SECONDS) * count for name, count in calls.items())
    waiting += units["write"] * prices.WAIT_SECONDS_PER_WRITE_UNIT
    used = units | Counter({"API request": calls["POST"], "invocation": batches + calls["POST"] + calls["Invoke"]})
    used["GB-second"] = (run["seconds"] * CPU_SLOWER + waiting) * GIGABYTES_BILLED
    return prices.dollars(used) / events * prices.MILLION


def _best(runs):
    return [min(side, key=lambda run: run["seconds"]) for side in zip(*runs, strict=True)]


def _drained(rig, against, batch=BATCH, **mix):
    """Ours and the baseline's best run, and each one's dollars."""
    runs = []
    for _ in range(ROUNDS):
        sides = rig.backlog(EVENTS, **mix)
        handlers = zip((rig.our_relay, against), sides, strict=True)
        runs.append([_timed(rig.aws, partial(rig.drain, relay, images, batch)) for relay, images in handlers])
        assert not any("shelf" in item for item in rig.aws.tables["firstleg"].values() if item["t"]["S"] == "outbox")
        assert not any("shelf" in item for item in rig.aws.tables["baseline-firstleg"].values())
    count, both = len(sides[0]), _best(runs)
    return [run | {"events": count, "dollars": _dollars(run, count, count / batch)} for run in both]


def _cost(name, both, target):
    return Measure(f"A million events {name}", "$", *(run["dollars"] for run in both), target, modelled=True)


def _flows(rig):
    guide = "against the Powertools guide"
    both = _drained(rig, rig.plain_relay)
    yield _cost(f"in a backlog, {guide}", both, 2.25)
    yield Measure(
        f"Calls per event in a backlog, {guide}", "calls", *(len(it["calls"]) / it["events"] for it in both), 10
    )
    yield Measure(
        f"CPU per event in a backlog, {guide}", "ms", *(it["seconds"] / it["events"] * 1000 for it in both), 5
    )
    mixed = _drained(rig, rig.plain_relay, adjusted=0.1, repeated=0.1)
    yield _cost(f"in a backlog with 10% adjustments and 10% duplicates, {guide}", mixed, 2.25)
    yield _cost("in a backlog, against Powertools with batches", _drained(rig, rig.batching_relay), 1)
    yield _cost(f"one at a time, {guide}", _drained(rig, rig.plain_relay, batch=1), 1.35)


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
            *_flows(rig),
            *_single(rig),
            *_cold_start(rig),
        ]
