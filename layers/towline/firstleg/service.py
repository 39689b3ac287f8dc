"""Firstleg's commands and reads. Each command is one transaction, with its outbox item."""

from collections.abc import Callable
from typing import Any

from towline.access.caller import Caller
from towline.contract.envelope import EventType
from towline.errors import Forbidden, NoSuchResource, NotFound
from towline.firstleg import rules
from towline.firstleg.announcing import announce
from towline.firstleg.model import (
    Act,
    Adjustment,
    Draft,
    Fee,
    FeeAddress,
    Version,
    Voiding,
)
from towline.firstleg.outbox import OutboxItem
from towline.firstleg.rules import Publication
from towline.firstleg.store import fee_key, outbox_key, sequence_key, version_key
from towline.firstleg.trace import link_to_event, link_to_fee
from towline.firstleg.views import EventState, FeeHistory, PublicationState, Published, SavedDraft
from towline.settings import Rollout
from towline.store.records import Key
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

NO_FEE = "No such fee under this parent."


class Firstleg:
    def __init__(self, table: Table, rollout: Rollout) -> None:
        self._table, self._rollout = table, rollout

    def save_draft(self, address: FeeAddress, draft: Draft, caller: Caller) -> SavedDraft:
        caller.must_see(draft.tenant_id)

        def save(work: UnitOfWork) -> Fee:
            known = work.get(Fee, _key(address))
            if known and not caller.sees(known.draft.tenant_id):
                raise Forbidden("This feeId is not available to this token's tenant.")
            fee = rules.save_draft(known, address, draft)
            if known is None:
                work.overwrite(link_to_fee(fee))
            return fee if fee == known else work.put(fee.but(saved=Act(at=work.clock.now(), actor=caller.name)))

        fee = self._table.change(save)
        return SavedDraft(source_type=address.source_type, fee_id=address.fee_id, draft=fee.draft.fields())

    def approve(self, address: FeeAddress, caller: Caller, trace_id: str) -> Published:
        return self._publish(address, [1], None, caller, trace_id, lambda fee, at, act: rules.approve(fee, at[0], act))

    def adjust(self, address: FeeAddress, command: Adjustment, caller: Caller, trace_id: str) -> Published:
        def decide(fee: Fee, at: list[Version | None], act: Act) -> Publication:
            return rules.adjust(fee, at[0], at[1], command, act)

        versions = [command.from_version, command.from_version + 1]
        return self._publish(address, versions, command.reason, caller, trace_id, decide)

    def void(self, address: FeeAddress, command: Voiding, caller: Caller, trace_id: str) -> Published:
        def decide(fee: Fee, at: list[Version | None], act: Act) -> Publication:
            return rules.void(fee, at[0], command, act)

        return self._publish(address, [command.version], command.reason, caller, trace_id, decide)

    def _publish(
        self,
        address: FeeAddress,
        versions: list[int],
        reason: str | None,
        caller: Caller,
        trace_id: str,
        decide: Callable[[Fee, list[Version | None], Act], Publication],
    ) -> Published:
        head, version_keys = _key(address), [version_key(address.at(number)) for number in versions]

        def publish(work: UnitOfWork) -> Published:
            work.load([head, sequence_key(address.source_type, address.parent_id), *version_keys])
            fee = _visible(work.get(Fee, head), address, caller)
            act = Act(at=work.clock.now(), actor=caller.name, reason=reason)
            publication = decide(fee, [work.get(Version, key) for key in version_keys], act)
            version, voiding = publication.version, publication.event_type is EventType.VOIDED
            if not publication.repeat:
                version = announce(work, publication, act, trace_id, self._rollout)
                work.put(fee.but(version=version.fee.fee_version))
            event_id = ((voiding and version.voided) or version.published).event_id
            if not publication.repeat:
                work.overwrite(link_to_event(trace_id, event_id, fee.draft.tenant_id))
            return Published(
                source_type=address.source_type,
                fee_id=address.fee_id,
                fee_version=version.fee.fee_version,
                publication_status="VOIDED" if voiding else "PUBLISHED",
                event_id=event_id,
            )

        return self._table.change(publish)

    def history(self, address: FeeAddress, caller: Caller) -> FeeHistory:
        fee = _visible(self._table.get(Fee, _key(address)), address, caller)
        versions = list(self._table.partition(Version, _key(address).pk, KeyRange.under("version")))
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
        _visible(self._table.get(Fee, _key(address)), address, Caller(name="", tenant_id=tenant_id))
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
            version = next(self._table.partition(Version, _key(address).pk, newest_first), None)
        else:
            version = self._table.get(Version, version_key(address.at(number)))
        return version if version and version.fee.parent_id == address.parent_id else None


def _key(address: FeeAddress) -> Key:
    return fee_key(address.source_type, address.fee_id)


def _visible(fee: Fee | None, address: FeeAddress, caller: Caller) -> Fee:
    if fee is None or not caller.sees(fee.draft.tenant_id) or fee.address.parent_id != address.parent_id:
        raise NotFound(NO_FEE)
    return fee
