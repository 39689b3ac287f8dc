"""Starts a stack, and plays the scenes in order."""

import threading
from contextlib import ExitStack
from pathlib import Path

from towline.settings import Finance, Retry, Settings
from towline_cli.api import Api
from towline_cli.demo import billing, fees, month, vessels
from towline_cli.demo.link import Link
from towline_cli.demo.stage import Stage
from towline_cli.output import say
from towline_infra.local.stack import LocalStack
lazy from towline.vessel.crew.server import CrewServer

SCENES = (fees.life_of_a_fee, fees.outage, billing.reissue, fees.dead_letter, fees.recovery, vessels.requisition)
CHECK_EVERY_SECONDS = 10
QUICK_RETRIES = Retry(delays=[1], max_attempts=4)


def run(data: Path, keep: bool) -> None:
    say("Deploying the CDK template on a local AWS emulator. Retries are cut to 4 attempts, 1 s apart.")
    with Link() as link, LocalStack(data, 0, Settings(retry=QUICK_RETRIES, finance=Finance(url=link.url))) as stack:
        link.target = stack.url
        stage = Stage(Api(stack.url, stack.admin_token), stack.service_token, link, data)
        for scene in SCENES:
            scene(stage)
        say()
        say("Every result was read back over HTTP, and is as it should be.")
        if keep:
            _keep(stack, stage)


def _keep(stack: LocalStack, stage: Stage) -> None:
    say("Adding a month to explore: five customers, held and refused fees, two bills, and two ships.")
    month.fees(stage.api)
    with ExitStack() as running:
        for name, database in month.ships(stage.api, stage.folder).items():
            server = running.enter_context(CrewServer(database, "127.0.0.1", 0, None, CHECK_EVERY_SECONDS))
            threading.Thread(target=server.run, daemon=True).start()
            say(f"The crew's page of {name} is at {server.url}")
        tokens = stage.folder / "local.json"
        say(f"The console is at {stack.url}/console until Ctrl-C; sign in with adminToken from {tokens}.")
        stack.wait()
