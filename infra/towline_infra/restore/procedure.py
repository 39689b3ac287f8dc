"""The steps of a restore. Each is safe to repeat, and the record in `progress` says where to go on."""

import json
from collections.abc import Callable
from contextlib import suppress

from towline.audit.journal import Journal
from towline.aws.bucket import Bucket
from towline.aws.clients import retrying
from towline.budgets import FUNCTION_SECONDS
from towline.errors import Refused, TowlineError
from towline.model import iso
from towline.store.table import Table
from towline_infra.deployed import Deployed
from towline_infra.restore import backups
from towline_infra.restore.differences import Tally, compare
from towline_infra.restore.earlier import Earlier, check_kinds, discard, open_table
from towline_infra.restore.progress import BUSY_SECONDS, Overtaken, Restore, Run, last_restore
from towline_infra.restore.switches import PAUSED, Switches

WORKER_OF = {
    "firstleg": "relay",
    "finance": "finance_worker",
    "vessel": "shore_worker",
    "fleet": "shore_worker",
    "access": "operations_worker",
}
DRAIN_SECONDS = max(FUNCTION_SECONDS.values()) + 10  # a limit takes a moment to apply
BACKUP_BLUR_SECONDS = 60  # a backup may or may not hold a write this long before or after its request

Report = Callable[[int], None]


class Procedure:
    """Call `preview`, `begin`, `copy`, `start` and `end`, or after a failure `abandon`. Each does only what is left."""

    def __init__(
        self, stack: Deployed, table: str, earlier: Earlier, stack_options: str, say: Callable[[str], None]
    ) -> None:
        self._stack, self._table, self._earlier, self._say = stack, table, earlier, say
        self._access, self._live = stack.table("access"), stack.table(table)
        bucket = Bucket(stack.client("s3"), stack.resource("S3::Bucket", "JournalBucket"), stack.clock)
        self._journal = Journal(table, self._live, bucket)
        self._switches = Switches(stack)
        self._source: Table | None = None
        self._has_paused = False
        self._seen = last_restore(self._access)
        self.unfinished = self._unfinished(stack_options)
        """The restore that this one goes on with, or undoes."""
        self._run = Run(self._access, self._plan(stack_options))

    @property
    def restore(self) -> Restore:
        return self._run.restore

    @property
    def made_table(self) -> str | None:
        return self._source.name if self._source and self._earlier.is_made_here else None

    def _unfinished(self, stack_options: str) -> Restore | None:
        if self._seen is None or self._seen.stage == "ENDED":
            return None
        last = self._seen.but(stack_options=stack_options)
        if (last.table, last.earlier) == (self._table, self._earlier):
            return last
        if not last.holds_stack:
            return None
        if not self._undoes(last):
            raise Refused(f"Another restore began at {iso(last.began_at)}, and is unfinished. {last.way_on}")
        return last.but(stage="COPYING")

    def _undoes(self, restore: Restore) -> bool:
        return (self._table, self._earlier.option, self._earlier.value) == (restore.table, "--backup", restore.backup)

    def _plan(self, stack_options: str) -> Restore:
        run_id = self._stack.clock.random_id()
        if self.unfinished:
            return self.unfinished.but(run_id=run_id, earlier=self._earlier)
        return Restore(
            run_id=run_id,
            table=self._table,
            earlier=self._earlier,
            stack_options=stack_options,
            began_at=self._stack.clock.now(),
            limits=self._switches.limits(),
        )

    def preview(self, report: Report) -> Tally:
        if self.restore.stage != "COPYING":
            return Tally()
        self._source = open_table(self._stack, self._table, self._earlier, self._say)
        tally = compare(self._live, self._source, report)
        try:
            if not self._undoes(self.restore):
                check_kinds(self._table, self._earlier, tally.earlier_kinds)
        except Refused:
            self.discard_made_table()
            raise
        return tally

    def discard_made_table(self) -> None:
        """Where the preview shows that there is no use for it."""
        discard(self._stack, [self.made_table] if self.made_table else [])
        self._source = None

    def begin(self) -> None:
        if self.made_table and self.made_table not in self.restore.made_tables:
            self._run.restore = self.restore.but(made_tables=(*self.restore.made_tables, self.made_table))
        self._run.begin(self._seen)

    def copy(self, report: Report) -> Tally:
        if self._source is None:
            return Tally()
        self._say(f"Pausing the stack. If this is cut off, it stays paused until you run `{self.restore.command}`.")
        self._has_paused = True
        self._switches.pause(self._run.check)
        self._wait("running functions to end", DRAIN_SECONDS)
        if self.restore.backup is None:
            self._back_up()
        self._check_paused()
        self._journal.rewind(self._source)
        self._say("Writing what differs.")
        tally = compare(self._live, self._source, report, self._run.write)
        self._check_paused()
        self._run.note(stage="STARTING")
        return tally

    def start(self) -> None:
        """A sweep begins the table's recovery before any request sees it."""
        if self.restore.stage == "STARTING":
            self._say("Starting the stack.")
            self._switches.start(self._running_limits(), self._run.check, self._sweep)
            self._run.note(stage="RECONCILING")
        discard(self._stack, self.restore.made_tables)

    def end(self) -> None:
        """From here on, the same command is a new restore."""
        with suppress(Overtaken):
            self._run.note(stage="ENDED")

    def abandon(self) -> str:
        """Puts the stack back as it was if nothing has been written. Says how things stand, and how to go on."""
        last = last_restore(self._access)
        if last and last.run_id == self.restore.run_id:
            if last.backup:
                return last.way_on
            with suppress(OSError):  # the terminal may have gone
                self._say("Nothing was written, so the stack is being put back as it was.")
            self._switches.start(last.limits, self._run.check, lambda: None)
            self._run.note(stage="ENDED")
        elif last and last.holds_stack:
            return f"If no other run is at work: {last.but(stack_options=self.restore.stack_options).way_on}"
        elif self._has_paused:  # perhaps after the other run had started the stack
            self._switches.start(self._running_limits(), self._check_free, lambda: None)
            return "No restore holds the stack, and it runs."
        return "This run has left the table and the stack as they were."

    def _running_limits(self) -> dict[str, int]:
        return {name: limit for name, limit in self.restore.limits.items() if limit != PAUSED}

    def _check_free(self) -> None:
        if (last := last_restore(self._access)) and last.holds_stack:
            raise Overtaken

    def _wait(self, what: str, seconds: float) -> None:
        """The local stack answers a pause when its calls have ended, and its backups are exact."""
        if not self._stack.local_url:
            self._say(f"Waiting {seconds:g} s for {what}.")
            self._stack.clock.sleep(seconds)

    def _back_up(self) -> None:
        name = backups.dated_name(self._stack, "before-restore")
        self._wait("the last writes to be sure of a place in a backup", BACKUP_BLUR_SECONDS)
        backups.create(self._stack, self._table, name)
        self._wait("the backup to be closed to later writes", BACKUP_BLUR_SECONDS)
        self._run.note(backup=name)
        self._say(f"The present state is in the backup {name}.")

    def _check_paused(self) -> None:
        running = self._switches.running()
        self._run.check()
        if running:
            raise TowlineError(f"Someone started {', '.join(running)} meanwhile, by hand or by a deployment.")

    def _sweep(self) -> None:
        name = self._switches.function_names[WORKER_OF[self._table]]
        request = {"FunctionName": name, "Payload": json.dumps({"sweep": {}}).encode()}
        reply = retrying(
            self._stack.clock, lambda: self._stack.client("lambda").invoke(**request), seconds=BUSY_SECONDS
        )
        reply["Payload"].close()
        if reply.get("FunctionError"):
            raise TowlineError(f"The sweep of the function {name} failed. Its log has the cause.")
