"""Carries out one command on one fee, inside the caller's unit of work."""

from collections.abc import Callable
from dataclasses import dataclass

from towline.access.caller import Caller
from towline.contract.envelope import EventType
from towline.errors import Forbidden, NotFound
from towline.firstleg import rules
from towline.firstleg.announcing import announce
from towline.firstleg.model import Act, Adjustment, Draft, Fee, FeeAddress, Version, Voiding
from towline.firstleg.rules import Publication
from towline.firstleg.store import fee_key, sequence_key, version_key
from towline.firstleg.trace import link_to_event, link_to_fee
from towline.firstleg.views import Published
from towline.settings import Rollout
from towline.store.records import Key
from towline.store.unit_of_work import UnitOfWork

NO_FEE = "No such fee under this parent."


def head_key(address: FeeAddress) -> Key:
    return fee_key(address.source_type, address.fee_id)


def keys_read(address: FeeAddress, *versions: int) -> list[Key]:
    own = [head_key(address), sequence_key(address.source_type, address.parent_id)]
    return own + [version_key(address.at(number)) for number in versions]


def visible(fee: Fee | None, address: FeeAddress, caller: Caller) -> Fee:
    if fee is None or not caller.sees(fee.draft.tenant_id) or fee.address.parent_id != address.parent_id:
        raise NotFound(NO_FEE)
    return fee


@dataclass(frozen=True)
class Commands:
    """A command that is refused has written nothing."""

    work: UnitOfWork
    caller: Caller
    trace_id: str
    rollout: Rollout

    def save_draft(self, address: FeeAddress, draft: Draft) -> Fee:
        self.caller.must_see(draft.tenant_id)
        known = self.work.get(Fee, head_key(address))
        if known and not self.caller.sees(known.draft.tenant_id):
            raise Forbidden("This feeId is not available to this token's tenant.")
        fee = rules.save_draft(known, address, draft)
        if known is None:
            self.work.overwrite(link_to_fee(fee))
        return fee if fee == known else self.work.put(fee.but(saved=self._act(None)))

    def approve(self, address: FeeAddress) -> Published:
        return self._publish(address, [1], None, lambda fee, at, act: rules.approve(fee, at[0], act))

    def adjust(self, address: FeeAddress, command: Adjustment) -> Published:
        def decide(fee: Fee, at: list[Version | None], act: Act) -> Publication:
            return rules.adjust(fee, at[0], at[1], command, act)

        return self._publish(address, [command.from_version, command.from_version + 1], command.reason, decide)

    def void(self, address: FeeAddress, command: Voiding) -> Published:
        def decide(fee: Fee, at: list[Version | None], act: Act) -> Publication:
            return rules.void(fee, at[0], command, act)

        return self._publish(address, [command.version], command.reason, decide)

    def _act(self, reason: str | None) -> Act:
        return Act(at=self.work.clock.now(), actor=self.caller.name, reason=reason)

    def _publish(
        self,
        address: FeeAddress,
        versions: list[int],
        reason: str | None,
        decide: Callable[[Fee, list[Version | None], Act], Publication],
    ) -> Published:
        work, act = self.work, self._act(reason)
        work.load(keys_read(address, *versions))
        fee = visible(work.get(Fee, head_key(address)), address, self.caller)
        publication = decide(fee, [work.get(Version, version_key(address.at(each))) for each in versions], act)
        version, voiding = publication.version, publication.event_type is EventType.VOIDED
        if not publication.repeat:
            version = announce(work, publication, act, self.trace_id, self.rollout)
            work.put(fee.but(version=version.fee.fee_version))
        event_id = ((voiding and version.voided) or version.published).event_id
        if not publication.repeat:
            work.overwrite(link_to_event(self.trace_id, event_id, fee.draft.tenant_id))
        return Published(
            source_type=address.source_type,
            fee_id=address.fee_id,
            fee_version=version.fee.fee_version,
            publication_status="VOIDED" if voiding else "PUBLISHED",
            event_id=event_id,
        )
