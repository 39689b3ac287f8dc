"""The earlier state: a table that exists, or one that is made beside the live table from a time or a backup."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal

from towline.errors import NotFound, Refused
from towline.model import Model, digest, iso
from towline.store.table import Table
from towline_infra.deployed import Deployed
from towline_infra.restore import backups

ACTIVE_SECONDS = 24 * 3600

OWN_KINDS = {
    "firstleg": "fee lost-fee outbox outbox-table sequence version",
    "finance": "adoption bill bill-number bill-run displaced dropped head inbox lines lost period"
    " period-copy refund reminder reversal run-step settlement source supplier tenant transfer",
    "vessel": "awaiting contact decided document drawer entry job layers linked listing log number parcel receipt "
    "rejections revision stock-change stock-indexing supply upload verdict",
    "fleet": "vessel",
    "access": "gauges announcement bulk differences reconciliation reconciliation-run token",
}
"""The kinds of item that only this table holds. All tables have one shape, so nothing else tells them apart."""


class Earlier(Model):
    """As the user named it."""

    option: Literal["--to", "--backup", "--from"]
    value: str

    def __str__(self) -> str:
        return f"{self.option} {self.value}"

    @property
    def is_made_here(self) -> bool:
        return self.option != "--from"

    def table_name(self, stack: Deployed, table: str) -> str:
        """The same for the same command, which therefore finds what an earlier run has made."""
        if not self.is_made_here:
            return self.value
        identity = backups.find(stack, table, self.value) if self.option == "--backup" else self.value
        return f"{stack.name}-{table}-restored-{digest(f'{stack.table(table).name} {identity}', 12)}"


def open_table(stack: Deployed, table: str, earlier: Earlier, say: Callable[[str], None]) -> Table:
    dynamodb, name = stack.client("dynamodb"), earlier.table_name(stack, table)
    if name in stack.resources("DynamoDB::Table").values():
        raise Refused(f"{name} is a live table of {stack.name}. Name a restored copy, or use --to or --backup.")
    found = _described(stack, name)
    if found is None and not earlier.is_made_here:
        raise NotFound(f"There is no table {name} in this account and region. Check --from.")
    if found is None:
        with suppress(dynamodb.exceptions.TableAlreadyExistsException, dynamodb.exceptions.TableInUseException):
            _make(stack, table, earlier, name)
    elif not _has_towlines_keys(found):
        raise Refused(f"{name} is no table of Towline's: its keys are not the strings pk and sk. Check --from.")

    def active() -> bool:
        return (_described(stack, name) or {}).get("TableStatus") in ("ACTIVE", "UPDATING")

    if not active():
        say(f"Waiting for AWS to fill the table {name}, which can take hours. The stack is not affected.")
        stack.wait_for(f"the table {name}", active, ACTIVE_SECONDS)
    return Table(dynamodb, name, stack.clock)


def discard(stack: Deployed, names: Iterable[str]) -> None:
    dynamodb = stack.client("dynamodb")
    for name in names:
        with suppress(dynamodb.exceptions.ResourceNotFoundException):
            dynamodb.delete_table(TableName=name)


def check_kinds(table: str, earlier: Earlier, kinds: Iterable[str]) -> None:
    """`kinds` are those of the earlier state's items."""
    if not (held := set(kinds) - {"upgrade"}):
        raise Refused(f"The earlier state ({earlier}) is empty, so a restore would delete everything. Choose another.")
    owners = [name for name, own in OWN_KINDS.items() if held.intersection(own.split())]
    if not earlier.is_made_here and owners != [table]:
        found = f"items of {' and '.join(owners)}" if owners else f"no item that only {table} has"
        raise Refused(f"{earlier.value} is no copy of the table {table}: it holds {found}. Check TABLE and --from.")


def _described(stack: Deployed, name: str) -> dict[str, Any] | None:
    dynamodb = stack.client("dynamodb")
    with suppress(dynamodb.exceptions.ResourceNotFoundException):
        return dict(dynamodb.describe_table(TableName=name)["Table"])
    return None


def _has_towlines_keys(described: dict[str, Any]) -> bool:
    types = {each["AttributeName"]: each["AttributeType"] for each in described["AttributeDefinitions"]}
    keys = {(each["KeyType"], each["AttributeName"], types[each["AttributeName"]]) for each in described["KeySchema"]}
    return keys == {("HASH", "pk", "S"), ("RANGE", "sk", "S")}


def _make(stack: Deployed, table: str, earlier: Earlier, name: str) -> None:
    """Without the index, which nothing reads there, and which would take longer to fill."""
    dynamodb, target = stack.client("dynamodb"), {"TargetTableName": name, "GlobalSecondaryIndexOverride": []}
    if earlier.option == "--backup":
        dynamodb.restore_table_from_backup(BackupArn=backups.find(stack, table, earlier.value), **target)
    else:
        time = datetime.fromisoformat(earlier.value)
        _check_window(stack, table, time)
        dynamodb.restore_table_to_point_in_time(SourceTableName=stack.table(table).name, RestoreDateTime=time, **target)


def _check_window(stack: Deployed, table: str, time: datetime) -> None:
    if time > stack.clock.now():
        raise Refused(f"{iso(time)} is in the future; it is now {iso(stack.clock.now())}. Check the time's offset.")
    found = stack.client("dynamodb").describe_continuous_backups(TableName=stack.table(table).name)
    recovery = found["ContinuousBackupsDescription"].get("PointInTimeRecoveryDescription", {})
    if recovery.get("PointInTimeRecoveryStatus") != "ENABLED":
        raise Refused(
            f"{stack.name} has no point-in-time recovery, which only AWS with keep_data gives. Use --backup or --from."
        )
    first, last = recovery["EarliestRestorableDateTime"], recovery["LatestRestorableDateTime"]
    if not first <= time <= last:
        raise Refused(f"The table {table} can be restored only to a time from {iso(first)} to {iso(last)}. Choose one.")
