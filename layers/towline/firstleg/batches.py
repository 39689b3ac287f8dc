"""Takes many changes at once, by the rules of the single commands. Each has a result of its own."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from towline import exact_json, telemetry
from towline.access.caller import Caller
from towline.batching import batched_until, in_halves
from towline.budgets import CHANGES_REQUEST_SECONDS
from towline.cases.links import Link, Ref, named_id
from towline.cases.model import Case, Evidence, Finding, Replay
from towline.cases.store import MAX_EVIDENCE_BYTES, CaseStore
from towline.contract.codes import Code
from towline.errors import Forbidden, Invalid, NotFound, Refused, TowlineError
from towline.firstleg.changes import ROW_REFUSED, ChangeResult, FeeChange, OutboxMessage, UncheckedChanges, read_change
from towline.firstleg.commands import Commands, head_key, keys_read
from towline.firstleg.model import Adjustment, Fee, Voiding
from towline.settings import Rollout
from towline.store.records import DamagedItem
from towline.store.unit_of_work import UnitOfWork

CHANGES_PER_TRANSACTION = 14  # each takes up to seven of a transaction's 100 actions
_UNTRIED = ChangeResult(status="UNTRIED", code="UNAVAILABLE", message="No time was left for it. Send it again.")


def _refusal(error: TowlineError) -> ChangeResult:
    return ChangeResult(status="REFUSED", code=error.code, message=str(error))


def _is_early(change: OutboxMessage, fee: Fee | None) -> bool:
    return (fee.version if fee else 0) < change.version - (change.action != "void")


def _carry_out(commands: Commands, change: OutboxMessage) -> str | None:
    """Returns the ID of its event."""
    address, reason = change.address, change.reason or ""
    if change.fee is None:
        return commands.void(address, Voiding(version=change.version, reason=reason)).event_id
    if change.version > 1:
        adjustment = Adjustment(from_version=change.version - 1, reason=reason, changes=change.fee.fields())
        return commands.adjust(address, adjustment).event_id
    commands.save_draft(address, change.fee)
    return commands.approve(address).event_id if change.action == "publish" else None


def _result(commands: Commands, change: OutboxMessage) -> ChangeResult:
    work, caller = commands.work, commands.caller
    fee, size = work.get(Fee, head_key(change.address)), work.size
    try:
        if change.fee:
            caller.must_see(change.fee.tenant_id)
        if (fee is None or caller.sees(fee.draft.tenant_id)) and _is_early(change, fee):
            missing = (fee.version if fee else 0) + 1
            message = f"It waits for version {missing} of the fee {change.fee_id}."
            return ChangeResult(status="WAITING", code=Code.OUTDATED_FEE, message=message)
        event_id = _carry_out(commands, change)
    except (Invalid, Refused, NotFound, Forbidden) as error:
        return _refusal(error)
    is_new = work.size > size or work.get(Fee, head_key(change.address)) is not fee
    return ChangeResult(status="APPLIED" if is_new else "REPEATED", event_id=event_id)


class Batches:
    batch_size = 1
    """Of the cases that are replayed together."""

    def __init__(self, cases: CaseStore, rollout: Rollout) -> None:
        self._cases, self._table, self._clock, self._rollout = cases, cases.table, cases.table.clock, rollout

    def take(self, batch: UncheckedChanges, caller: Caller, trace_id: str) -> list[ChangeResult]:
        results, sound = dict[int, ChangeResult](), list[tuple[int, OutboxMessage]]()
        for index, given in enumerate(batch.changes):
            try:
                sound.append((index, read_change(OutboxMessage if batch.outbox else FeeChange, given)))
            except Invalid as error:
                results[index] = _refusal(error)
        sound.sort(key=lambda each: each[1].turn)
        deadline, trial = self._clock.after(CHANGES_REQUEST_SECONDS), UnitOfWork(self._table) if batch.dry_run else None
        for some in batched_until(sound, CHANGES_PER_TRANSACTION, self._clock, deadline):
            changes = [change for _, change in some]
            found = in_halves(partial(self._apply, caller, trace_id, trial), changes, (DamagedItem,), self._blocked)
            results |= zip((index for index, _ in some), found, strict=True)
        if batch.outbox and not batch.dry_run:
            forbidden = {index: it for index, it in results.items() if it.code == Forbidden.code}
            results |= {index: it.but(status="WAITING") for index, it in forbidden.items()}  # the token may be wrong
            refused = [index for index, result in results.items() if result.status == "REFUSED"]
            for index in refused:
                late = self._clock.now() >= deadline and index != refused[0]
                results[index] = _UNTRIED if late else self._with_a_case(batch, index, results[index], caller)
        return [results.get(index, _UNTRIED) for index in range(len(batch.changes))]

    def _apply(
        self, caller: Caller, trace_id: str, trial: UnitOfWork | None, changes: Sequence[OutboxMessage]
    ) -> list[ChangeResult]:
        """A `trial` is never committed."""

        def apply(work: UnitOfWork, some: Sequence[OutboxMessage]) -> list[ChangeResult]:
            work.load(key for it in some for key in keys_read(it.address, it.version, max(it.version - 1, 1)))
            return [_result(Commands(work, caller, trace_id, self._rollout), change) for change in some]

        return apply(trial, changes) if trial else self._table.change_each(apply, changes)

    def _blocked(self, _: OutboxMessage, error: Exception) -> list[ChangeResult]:
        assert isinstance(error, DamagedItem)
        self._cases.report_damage(error)
        return [ChangeResult(status="WAITING", code=error.code, message=str(error))]

    def _with_a_case(self, batch: UncheckedChanges, index: int, result: ChangeResult, caller: Caller) -> ChangeResult:
        """The relay deletes the row next, so the case keeps it."""
        given = batch.changes[index]
        body = (given if isinstance(given, str) else exact_json.dumps(given)).encode()[:MAX_EVIDENCE_BYTES]
        case_id = self._cases.case_id(f"{caller.tenant_id}\0".encode() + body)
        row = Evidence.of(case_id, "body", body)
        fee_id, tenant_id = named_id(row.fields.get("feeId")), caller.tenant_id or named_id(row.tenant_id)
        finding = Finding(
            case_id=case_id,
            kind=ROW_REFUSED,
            code=result.code,
            subject=fee_id or case_id,
            cause=f"A row of the outbox table {batch.outbox} was refused. {result.message}",
            tenant_id=tenant_id,
        )

        def open_case(work: UnitOfWork) -> None:
            if self._cases.open(work, finding, {"body": body}):
                work.afterwards(partial(telemetry.count, "Rejections"))
            if fee_id:
                work.overwrite(Link(kind="fee", id=fee_id, to=Ref(kind="event", id=case_id), tenant_id=tenant_id))

        self._table.change(open_case)
        return result.but(case_id=case_id)

    def replays(self, case: Case) -> bool:
        return case.kind == ROW_REFUSED

    def replay(self, cases: Sequence[Case], replay: Replay, deadline: datetime) -> list[Case]:
        """With no more rights than the relay's token had."""

        def again(case: Case, body: bytes, work: UnitOfWork) -> None:
            caller = Caller(name=replay.actor, tenant_id=case.tenant_id)
            try:
                change = read_change(OutboxMessage, body.decode(errors="replace"))
                result = _result(Commands(work, caller, self._clock.random_id(), self._rollout), change)
            except Invalid as error:
                result = _refusal(error)
            worked = result.status in ("APPLIED", "REPEATED")
            self._cases.replayed(work, case.case_id, replay, worked, result.code, result.message)

        for case, body in zip(cases, self._cases.bodies(cases), strict=True):
            self._table.change(partial(again, case, body))
        return list(cases)
