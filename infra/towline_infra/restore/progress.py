"""The record of a stack's last restore, and the fences that let only one run work on it.

Both are in the Access table, where every run finds them. A run that begins replaces the fences of the one before,
and each write to the live table is a transaction that checks a fence. So a killed run needs no lease to expire,
and one that is still alive can write nothing more.
"""

from collections.abc import Sequence
from typing import Any, Literal

from botocore.exceptions import ClientError

from towline.aws.clients import retrying
from towline.errors import TowlineError, TransientError
from towline.model import Instant, Record
from towline.store.records import Item, Key, joined, stored_as
from towline.store.table import Table
from towline.store.unit_of_work import MAX_ACTIONS, UnitOfWork
from towline_infra.restore.earlier import Earlier

PARTITION = "restore-progress"
RESTORE = Key(PARTITION)
LANES = 8  # each has its own fence, since transactions that check the same item cancel each other
WRITES_PER_TRANSACTION = MAX_ACTIONS - 1
BUSY_SECONDS = 120

Stage = Literal["COPYING", "STARTING", "RECONCILING", "ENDED"]


class Restore(Record):
    run_id: str
    table: str
    earlier: Earlier
    stack_options: str
    """How the command line named the stack."""
    began_at: Instant
    stage: Stage = "COPYING"
    limits: dict[str, int]
    """The limits that functions and event sources had before, by logical ID."""
    made_tables: tuple[str, ...] = ()
    """Made beside the live table, and to be deleted."""
    backup: str | None = None
    """Of the state before. Until there is one, nothing has been written."""

    @property
    def holds_stack(self) -> bool:
        return self.stage in ("COPYING", "STARTING")

    @property
    def command(self) -> str:
        return f"towline restore {self.table} {self.earlier}{self.stack_options}"

    @property
    def undo_command(self) -> str:
        return f"towline restore {self.table} --backup {self.backup}{self.stack_options}"

    @property
    def way_on(self) -> str:
        """How things stand, for a restore that has not been given up."""
        if self.stage == "ENDED":
            return "The table is restored and the stack runs. `towline reconcile` shows what is left."
        if not self.holds_stack:
            return f"The table is restored and the stack runs, but is not reconciled. To finish, run `{self.command}`."
        undo = f" To undo it, run `{self.undo_command}`." if self.backup else ""
        return f"The stack is PAUSED. To finish the restore, run `{self.command}`.{undo}"


class Fence(Record):
    run_id: str
    lane: int


def _fence_key(run_id: str, lane: int) -> Key:
    return Key(PARTITION, joined("fence", run_id, lane))


stored_as(Restore, "restore-progress", lambda _: RESTORE)
stored_as(Fence, "restore-fence", lambda fence: _fence_key(fence.run_id, fence.lane))


class Overtaken(TowlineError):
    def __init__(self) -> None:
        super().__init__("Another run of `towline restore` has worked on the stack meanwhile, so this one has stopped.")


def last_restore(access: Table) -> Restore | None:
    return access.get(Restore, RESTORE)


class Run:
    """One process's turn at a restore."""

    def __init__(self, access: Table, restore: Restore) -> None:
        self._access, self.restore = access, restore

    def begin(self, seen: Restore | None) -> None:
        """Only if the record is still the one on which the user decided."""

        def take_over(work: UnitOfWork) -> None:
            last = work.get(Restore, RESTORE)
            if last != seen:
                raise Overtaken
            if last:
                _remove_fences(work, last.run_id)
            work.put(self.restore)
            for lane in range(LANES):
                work.put(Fence(run_id=self.restore.run_id, lane=lane))

        self._access.change(take_over)

    def check(self) -> None:
        self._check(last_restore(self._access))

    def note(self, **changes: Any) -> None:
        def change(work: UnitOfWork) -> Restore:
            self._check(work.get(Restore, RESTORE))
            if changes.get("stage") == "ENDED":
                _remove_fences(work, self.restore.run_id)
            return work.put(self.restore.but(**changes))

        self.restore = self._access.change(change)

    def write(self, lane: int, actions: Sequence[Item]) -> None:
        fence = {
            "TableName": self._access.name,
            "Key": _fence_key(self.restore.run_id, lane).attributes(),
            "ConditionExpression": "attribute_exists(pk)",
        }

        def send() -> None:
            try:
                self._access.client.transact_write_items(TransactItems=[{"ConditionCheck": fence}, *actions])
            except ClientError as error:
                reasons = {reason.get("Code") for reason in error.response.get("CancellationReasons", [])}
                if "ConditionalCheckFailed" in reasons:
                    raise Overtaken from None
                if reasons and "ValidationError" not in reasons:
                    raise TransientError("DynamoDB cancelled a write because it is busy; try again.") from error
                raise

        retrying(self._access.clock, send, seconds=BUSY_SECONDS)

    def _check(self, last: Restore | None) -> None:
        if last is None or last.run_id != self.restore.run_id:
            raise Overtaken


def _remove_fences(work: UnitOfWork, run_id: str) -> None:
    work.load(keys := [_fence_key(run_id, lane) for lane in range(LANES)])
    for key in keys:
        work.delete(key)
