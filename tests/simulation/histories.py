"""A seed gives one history: of a vessel if it is odd, and otherwise of fees, every second one with restores."""

import io
import logging
import traceback
from contextlib import redirect_stdout

from tests.simulation.fees import Fees
from tests.simulation.restores import Restores
from tests.simulation.vessels import Vessels
from towline.telemetry import metrics


def violations(seed):
    logging.disable()
    try:
        with redirect_stdout(io.StringIO()):  # the functions' log lines and metrics
            return list(dict.fromkeys((Fees, Vessels, Restores, Vessels)[seed % 4](seed).run()))
    except Exception:
        return [f"crashed: {traceback.format_exc()}"]
    finally:
        logging.disable(logging.NOTSET)
        metrics.clear_metrics()


def replay_command(seed):
    return f"Replay with: .venv/bin/python -m tests.simulation {seed}"
