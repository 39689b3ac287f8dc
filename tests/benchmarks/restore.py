"""Times `towline restore` on the local stack: python -m tests.benchmarks.restore [ITEMS]"""

import json
import os
import subprocess
import sys
import time
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.stack import TOWLINE, towline
from towline.store.records import Key
from towline_infra.local.stack import LocalStack

FILLER_BYTES = 700  # about a fee's head
FEW = 100


def fill(stack, count, letter):
    dynamodb, record = stack.aws("dynamodb"), json.dumps({"text": letter * FILLER_BYTES})
    item = {"t": {"S": "filler"}, "v": {"N": "1"}, "r": {"S": letter}, "d": {"S": record}}
    for part in batched(range(count), 25):
        writes = [{"PutRequest": {"Item": Key(f"filler#{number}").attributes() | item}} for number in part]
        dynamodb.batch_write_item(RequestItems={stack.resources["FinanceTable"]: writes})


def measure(folder):
    began, command = time.monotonic(), [TOWLINE, "restore", "finance", "--backup", "full", "--yes", "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        said = {line.split()[0]: time.monotonic() for line in process.stderr if line.strip()}
        done, (_, _, usage) = json.load(process.stdout), os.wait4(process.pid, 0)
    whole, paused = time.monotonic() - began, said["Starting"] - said["Pausing"]
    print(f"{done['changed']:,} changed: {whole:.0f} s, {paused:.0f} s of it paused, {usage.ru_maxrss // 1024} MB")


def main(items):
    with TemporaryDirectory() as folder, LocalStack(Path(folder, ".towline"), 0) as stack:
        fill(stack, items, "a")
        towline("backup", "finance", "--name", "full", cwd=folder)
        for differences in (FEW, items):
            fill(stack, differences, "b")
            measure(folder)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000)
