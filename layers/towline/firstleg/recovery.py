"""Gives a restored Firstleg back the versions that only Finance still has.

What a clerk has done to the fee since the restore is their latest word, so it is done again on top of those.
"""

from datetime import datetime

from towline import exact_json
from towline.audit.model import Attribution
from towline.cases.inspection import FeeCopy, VersionCopy
from towline.contract.envelope import PARENT_FIELD, EventType
from towline.firstleg.announcing import announce
from towline.firstleg.model import Act, Draft, Fee, FeeAddress, Version
from towline.firstleg.rules import Publication
from towline.firstleg.store import fee_key, version_key
from towline.model import lenient_time
from towline.settings import Rollout
from towline.store.unit_of_work import UnitOfWork

PUT_BACK = "Put back from Finance's copy"


def put_back(work: UnitOfWork, copy: FeeCopy, by: Attribution, rollout: Rollout) -> None:
    theirs, trace_id = copy.fact, work.clock.random_id()
    address = FeeAddress(source_type=theirs.source_type, parent_id=theirs.parent_id, fee_id=theirs.fee_id)
    fee = work.get(Fee, fee_key(*theirs.name))
    if fee and ((fee.address, fee.draft.tenant_id) != (address, theirs.tenant_id) or fee.version > theirs.version):
        return
    ours = work.get(Version, version_key(address.at(fee.version))) if fee and fee.version else None
    now = Act(at=work.clock.now(), actor=by.actor, reason=PUT_BACK)
    copies = [(_version(address, each, now), each) for each in copy.versions]
    changed_since = ours is not None and any(_came_after(ours, version, each.accepted_at) for version, each in copies)

    def publish(version: Version) -> Version:
        kind = EventType.PUBLISHED if version.fee.fee_version == 1 else EventType.ADJUSTED
        return announce(work, Publication(version, kind), version.published, trace_id, rollout)

    def void(version: Version, act: Act = now) -> Version:
        return (
            version
            if version.voided
            else announce(work, Publication(version, EventType.VOIDED), act, trace_id, rollout)
        )

    last = ours
    for version, each in copies:
        if last is None or version.fee.fee_version > last.fee.fee_version:
            last = publish(version)
            last = void(last) if each.voided else last
    if last is None:
        return
    if theirs.voided and not (changed_since and ours and not ours.voided):
        if last.fee.fee_version < theirs.version:  # it was voided before Finance saw it, so its terms never counted
            last = publish(Version.of(address.at(theirs.version), last.terms, now))
        last = void(last)
    elif ours and changed_since and ours.voided:
        last = void(last, ours.voided.but(at=now.at))
    elif ours and changed_since:
        last = publish(Version.of(address.at(theirs.version + 1), ours.terms, ours.published.but(at=now.at)))
    work.put((fee or Fee(address=address, draft=copies[0][0].terms)).but(version=last.fee.fee_version))


def _came_after(ours: Version, theirs: Version, accepted_at: datetime) -> bool:
    """Whether our current version was made or voided in ignorance of this one of Finance's."""
    if theirs.fee.fee_version == ours.fee.fee_version:
        return theirs.source_hash != ours.source_hash
    return theirs.fee.fee_version > ours.fee.fee_version and (ours.voided or ours.published).at > accepted_at


def _version(address: FeeAddress, copy: VersionCopy, act: Act) -> Version:
    dto = exact_json.loads(copy.snapshot)
    names = {field.alias for field in Draft.model_fields.values()} - {PARENT_FIELD[address.source_type]}
    return Version(
        fee=address.at(dto["feeVersion"]),
        terms=Draft.read({name: value for name, value in dto.items() if name in names}),
        published=act.but(at=lenient_time(dto["publishedAt"]) if dto.get("publishedAt") else copy.accepted_at),
        source_hash=dto["sourceHash"],
    )
