"""Reads its launch, and lives as long as its standard input is open."""

import asyncio
import os
import signal
import sys
import threading
import traceback

from towline.errors import TowlineError
from towline_infra.local.engine.runtime import start_nursery
from towline_infra.local.launch import Launch, Ready


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


def _report(ready: Ready) -> None:
    print(ready.model_dump_json(), flush=True)


def main() -> None:
    launch = Launch.model_validate_json(sys.stdin.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    nursery = start_nursery() if launch.product else None
    from towline_infra.local.engine.supervisor import supervise  # loads ministack while the nursery loads boto3

    asyncio.run(supervise(launch, nursery, _report))


if __name__ == "__main__":
    try:
        main()
    except* TowlineError as errors:
        _report(Ready(failure=str(errors.exceptions[0])))
    except* Exception:
        traceback.print_exc()
    finally:
        os.killpg(0, signal.SIGKILL)
