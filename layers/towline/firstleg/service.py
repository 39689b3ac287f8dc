"""Firstleg's commands and reads. Each command is one transaction, with its outbox item."""

from collections.abc import Callable
from typing import Any

from towline.access.caller import Caller
from towline.errors import NoSuchResource
from towline.firstleg.commands import Commands, head_key, visible
from towline.firstleg.model import (
    Adjustment,
    Draft,
    Fee,
    FeeAddress,
    Version,
    Voiding,
)
from towline.firstleg.outbox import OutboxItem
from towline.firstleg.store import outbox_key, version_key
from towline.firstleg.views import EventState, FeeHistory, PublicationState, Published, SavedDraft
from towline.settings import Rollout
from towline.store.table import KeyRange, Table


class Firstleg:
    def __init__(self, table: Table, rollout: Rollout) -> None:
        self._table, self._rollout = table, rollout

    def _run[T](self, caller: Caller, trace_id: str, command: Callable[[Commands], T]) -> T:
        return self._table.change(lambda work: command(Commands(work, caller, trace_id, self._rollout)))

    def save_draft(self, address: FeeAddress, draft: Draft, caller: Caller) -> SavedDraft:
        fee = self._run(caller, "", lambda commands: commands.save_draft(address, draft))
        return SavedDraft(source_type=address.source_type, fee_id=address.fee_id, draft=fee.draft.fields())

    def approve(self, address: FeeAddress, caller: Caller, trace_id: str) -> Published:
        return self._run(caller, trace_id, lambda commands: commands.approve(address))

    def adjust(self, address: FeeAddress, command: Adjustment, caller: Caller, trace_id: str) -> Published:
        return self._run(caller, trace_id, lambda commands: commands.adjust(address, command))

    def void(self, address: FeeAddress, command: Voiding, caller: Caller, trace_id: str) -> Published:
        return self._run(caller, trace_id, lambda commands: commands.void(address, command))

    def history(self, address: FeeAddress, caller: Caller) -> FeeHistory:
        fee = visible(self._table.get(Fee, head_key(address)), address, caller)
        versions = list(self._table.partition(Version, head_key(address).pk, KeyRange.under("version")))
        keys = [outbox_key(act.event_id) for each in versions for act in (each.published, each.voided) if act]
        items = self._table.get_many(OutboxItem, keys)
        return FeeHistory(
            source_type=address.source_type,
            fee_id=address.fee_id,
            draft=fee.draft.fields(),
            versions=[each.snapshot() | {"published": each.published, "voided": each.voided} for each in versions],
            events=[
                EventState(
                    event_id=item.event_id,
                    status=item.status,
                    attempts=item.attempts,
                    code=item.code,
                    next_attempt_at=item.due if item.status == "RETRYING" else None,
                )
                for item in map(items.__getitem__, keys)
            ],
        )

    def snapshot(self, address: FeeAddress, version: int | None) -> dict[str, Any]:
        found = self._version(address, version)
        if found is None:
            raise NoSuchResource("No published fee of this ID and version under this parent.")
        return found.snapshot()

    def publication(self, address: FeeAddress, tenant_id: str | None) -> PublicationState:
        visible(self._table.get(Fee, head_key(address)), address, Caller(name="", tenant_id=tenant_id))
        version = self._version(address, None)
        return PublicationState(
            source_type=address.source_type,
            fee_id=address.fee_id,
            fee_version=version and version.fee.fee_version,
            review_status="APPROVED" if version else "DRAFT",
            publication_status=version.publication_status if version else "UNPUBLISHED",
        )

    def _version(self, address: FeeAddress, number: int | None) -> Version | None:
        if number is None:
            newest_first = KeyRange.under("version", backwards=True, fetch=1)
            version = next(self._table.partition(Version, head_key(address).pk, newest_first), None)
        else:
            version = self._table.get(Version, version_key(address.at(number)))
        return version if version and version.fee.parent_id == address.parent_id else None
