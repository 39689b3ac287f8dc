"""Brings the stack up from its template, and keeps it running."""

import asyncio
import gc
import logging
import socket
import sqlite3
from collections.abc import Callable
from contextlib import suppress

from towline_infra.local.engine import metrics
from towline_infra.local.engine.aws_api import AwsApi, route_invocations
from towline_infra.local.engine.deployment import Deployment, Resource, deploy
from towline_infra.local.engine.durable_backups import DurableBackups
from towline_infra.local.engine.durable_buckets import DurableBuckets
from towline_infra.local.engine.durable_secrets import DurableSecrets, token_in
from towline_infra.local.engine.durable_tables import DurableTables, Stream
from towline_infra.local.engine.functions import Function
from towline_infra.local.engine.gateway import Gateway
from towline_infra.local.engine.logs import FunctionLog, bounded_file
from towline_infra.local.engine.paging import narrow_pages
from towline_infra.local.engine.pauses import DurablePauses
from towline_infra.local.engine.serving import serve_http
from towline_infra.local.engine.sources import consume_queue, follow_stream, keep_schedule
from towline_infra.local.engine.state import open_state, unreadable
from towline_infra.local.folder import Folder
from towline_infra.local.launch import Launch, Product, Ready
from towline_infra.local.template import local_template

ALARM_SECONDS = 0.5
TIDY_SECONDS = 30
RESTART_SWEEP_SECONDS = 3  # the longest that a start waits for them; they may be calling a service that is down


async def supervise(launch: Launch, nursery: socket.socket | None, report: Callable[[Ready], None]) -> None:
    """Runs until the process is killed, or one of its tasks fails."""
    folder = Folder(launch.folder)
    logging.basicConfig(handlers=[bounded_file(folder.emulator_log)], level=logging.WARNING, force=True)
    narrow_pages()
    aws = AwsApi()
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(serve_http(aws, launch.aws_descriptor))
        report(await _start(tasks, folder, launch.product, aws, nursery) if launch.product and nursery else Ready())


async def _start(
    tasks: asyncio.TaskGroup, folder: Folder, product: Product, aws: AwsApi, nursery: socket.socket
) -> Ready:
    state = open_state(folder.state)
    deployment = await deploy(local_template(folder.template, product.parts), product.parameters)
    gc.disable()  # restoring makes many objects, and no garbage
    try:
        tables, secrets = DurableTables(state, deployment), DurableSecrets(state, deployment)
        DurableBuckets(state, deployment)
        DurableBackups(state, deployment)
        pauses = DurablePauses(state, deployment)
    except (sqlite3.Error, ValueError) as error:
        raise unreadable(folder.state, error) from None
    gc.freeze()
    gc.enable()

    log = FunctionLog(folder.function_log, lambda: secrets.tokens)
    functions: dict[str, Function] = {}  # by name and by ARN
    for resource in deployment.of_kind("Lambda::Function"):
        environment = _environment(resource, deployment.outputs["ApiUrl"], product.url) | aws.assume_role_of(resource)
        functions[resource.physical_id] = functions[resource.arn] = Function(resource, environment, log)
    route_invocations(functions)
    await asyncio.gather(*(function.load(nursery) for function in set(functions.values())))

    tasks.create_task(serve_http(Gateway(deployment, functions), product.api_descriptor, keep_header_case=True))
    tasks.create_task(_every(ALARM_SECONDS, metrics.watch))
    tasks.create_task(_every(TIDY_SECONDS, metrics.forget_old_points))
    for function in set(functions.values()):
        tasks.create_task(_every(TIDY_SECONDS, function.retire_idle_workers))
    await _start_sources(tasks, deployment, functions, tables.streams)
    return Ready(
        service_token=token_in(deployment.outputs["ServiceSecretArn"]),
        admin_token=token_in(deployment.outputs["AdminSecretArn"]),
        resources={resource.logical_id: resource.physical_id for resource in deployment.resources},
        paused=bool(pauses.paused),
    )


def _environment(function: Resource, aws_url: str, local_url: str) -> dict[str, str]:
    variables = function.properties["Environment"]["Variables"]
    return {
        **{name: str(value).replace(aws_url, local_url) for name, value in variables.items()},
        "AWS_LAMBDA_FUNCTION_NAME": function.physical_id,
        "AWS_LAMBDA_INITIALIZATION_TYPE": "on-demand",
    }


async def _start_sources(
    tasks: asyncio.TaskGroup, deployment: Deployment, functions: dict[str, Function], streams: list[Stream]
) -> None:
    for stream in streams:
        tasks.create_task(follow_stream(stream, functions[stream.mapping.properties["FunctionName"]]))
    for mapping in deployment.of_kind("Lambda::EventSourceMapping"):
        if ":sqs:" in mapping.properties["EventSourceArn"]:
            tasks.create_task(consume_queue(mapping, functions[mapping.properties["FunctionName"]]))
    restarts: list[asyncio.Event] = []
    for rule in deployment.of_kind("Events::Rule"):
        for target in rule.properties["Targets"] if "ScheduleExpression" in rule.properties else ():
            restarts.append(asyncio.Event())
            tasks.create_task(keep_schedule(rule, functions[target["Arn"]], target.get("Input", "{}"), restarts[-1]))
    with suppress(TimeoutError):
        async with asyncio.timeout(RESTART_SWEEP_SECONDS):
            for restarted in restarts:
                await restarted.wait()


async def _every(seconds: float, work: Callable[[], None]) -> None:
    while True:
        work()
        await asyncio.sleep(seconds)
