"""A table's on-demand backups, by name."""

from typing import Any

from towline.errors import NotFound, Refused
from towline_infra.deployed import Deployed

AVAILABLE_SECONDS = 3600
MOST_NAMES_SHOWN = 10


def _listed(stack: Deployed, table: str) -> list[dict[str, Any]]:
    """Newest first."""
    pages = stack.client("dynamodb").get_paginator("list_backups").paginate(TableName=stack.table(table).name)
    found = [each for page in pages for each in page["BackupSummaries"] if each["BackupStatus"] != "DELETED"]
    return sorted(found, key=lambda each: each["BackupCreationDateTime"], reverse=True)


def _await(stack: Deployed, arn: str) -> None:
    def available() -> bool:
        found = stack.client("dynamodb").describe_backup(BackupArn=arn)["BackupDescription"]
        return bool(found["BackupDetails"]["BackupStatus"] == "AVAILABLE")

    stack.wait_for("the backup to become available", available, AVAILABLE_SECONDS)


def dated_name(stack: Deployed, prefix: str) -> str:
    return f"{prefix}-{stack.clock.now():%Y%m%dT%H%M%SZ}-{stack.clock.random_id(2)}"


def create(stack: Deployed, table: str, name: str) -> None:
    if any(each["BackupName"] == name for each in _listed(stack, table)):
        raise Refused(f"The table {table} has a backup named {name} already. Choose another name, or give none.")
    made = stack.client("dynamodb").create_backup(TableName=stack.table(table).name, BackupName=name)
    _await(stack, made["BackupDetails"]["BackupArn"])


def find(stack: Deployed, table: str, name: str) -> str:
    """The ARN of the backup with this name or ARN, once it is available."""
    backups = _listed(stack, table)
    arns = [str(each["BackupArn"]) for each in backups if name in (each["BackupName"], each["BackupArn"])]
    if not arns:
        names = ", ".join(each["BackupName"] for each in backups[:MOST_NAMES_SHOWN])
        advice = f"Its newest are: {names}." if names else f"`towline backup {table}` makes one."
        raise NotFound(f"The table {table} has no backup named {name}. {advice}")
    if len(arns) > 1:
        raise Refused(f"Several backups are named {name}. Give one's ARN instead; newest first: {', '.join(arns)}.")
    _await(stack, arns[0])
    return arns[0]
