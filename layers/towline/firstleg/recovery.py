"""Gives a restored Firstleg back the versions that only Finance or the journal still has.

What a clerk has changed since the restore is changed again on top of those, and a void on either side stands.
"""

from collections.abc import Sequence

from towline import exact_json
from towline.audit.chain import JournalEntry
from towline.audit.model import Attribution
from towline.cases.inspection import VERSIONS_PUT_BACK, FeeCopy, VersionCopy
from towline.cases.recovery import Recoverer
from towline.contract.envelope import PARENT_FIELD, EventType, FeeRef
from towline.firstleg.announcing import announce
from towline.firstleg.model import Act, Draft, Fee, FeeAddress, LostFee, Version
from towline.firstleg.rules import Publication
from towline.firstleg.store import fee_key, lost_fee_key, version_key
from towline.firstleg.trace import link_to_fee
from towline.model import lenient_time
from towline.settings import Rollout
from towline.store.unit_of_work import UnitOfWork

PUT_BACK = "Put back from Finance's copy"


def includes(ours: Version | None, version: Version) -> bool:
    return ours is not None and ours.source_hash == version.source_hash and bool(ours.voided or not version.voided)


class FirstlegRecoverer(Recoverer):
    """It only notes what was lost. A person's repair puts it back, since the restore may be meant to undo it."""

    def replay(self, work: UnitOfWork, entry: JournalEntry) -> None:
        for version in map(Version.model_validate_json, entry.copies):
            fee = version.fee
            work.load([version_key(fee), key := lost_fee_key(fee.source_type, fee.fee_id)])
            if not includes(work.get(Version, version_key(fee)), version):
                known = work.get(LostFee, key)
                by_number = {each.fee.fee_version: each for each in (known.versions if known else ())}
                if not includes(by_number.get(fee.fee_version), version):
                    by_number[fee.fee_version] = version
                work.put(LostFee(versions=tuple(each for _, each in sorted(by_number.items()))[-VERSIONS_PUT_BACK:]))


def versions_in(copy: FeeCopy, by: Attribution, work: UnitOfWork) -> list[Version]:
    """From Finance's snapshots. A version that was voided before Finance saw it takes the terms of the one before."""
    fact, act = copy.fact, Act(at=work.clock.now(), actor=by.actor, reason=PUT_BACK)
    versions = [_version(fact.ref, each, act) for each in copy.versions]
    if fact.voided and not (versions and versions[-1].fee == fact.ref):
        fee = work.get(Fee, fee_key(*fact.name))
        ours = work.get(Version, version_key(fact.ref.but(fee_version=fee.version))) if fee else None
        if before := (versions[-1] if versions and not (ours and ours.fee == fact.ref) else ours):
            versions.append(Version.of(fact.ref, before.terms, act).but(voided=act))
    return versions


def _version(fee: FeeRef, copy: VersionCopy, act: Act) -> Version:
    dto = exact_json.loads(copy.snapshot)
    names = {field.alias for field in Draft.model_fields.values()} - {PARENT_FIELD[fee.source_type]}
    return Version(
        fee=fee.but(fee_version=dto["feeVersion"]),
        terms=Draft.read({name: value for name, value in dto.items() if name in names}),
        published=act.but(at=lenient_time(dto["publishedAt"]) if dto.get("publishedAt") else copy.accepted_at),
        voided=act if copy.voided else None,
        source_hash=dto["sourceHash"],
    )


def put_back(work: UnitOfWork, lost: Sequence[Version], rollout: Rollout) -> None:
    """`lost` are versions of one fee, in order. The table may have some of them."""
    newest, trace_id = lost[-1], work.clock.random_id()
    address = FeeAddress(source_type=newest.fee.source_type, parent_id=newest.fee.parent_id, fee_id=newest.fee.fee_id)
    fee = work.get(Fee, fee_key(address.source_type, address.fee_id)) or Fee(address=address, draft=lost[0].terms)
    work.overwrite(link_to_fee(fee))
    if (fee.address, fee.draft.tenant_id) != (address, newest.terms.tenant_id) or fee.version > newest.fee.fee_version:
        return
    work.load(
        keys := [version_key(address.at(number)) for number in range(1, fee.version + 1)][-VERSIONS_PUT_BACK - 2 :]
    )
    stored = [each for key in keys if (each := work.get(Version, key))]
    anew = [each for each in stored if _made_in_ignorance(each, lost)]
    last = ours = stored[-1] if stored else None

    def publish(version: Version) -> Version:
        kind = EventType.PUBLISHED if version.fee.fee_version == 1 else EventType.ADJUSTED
        return announce(work, Publication(version.but(voided=None), kind), version.published, trace_id, rollout)

    def void(version: Version, act: Act | None) -> Version:
        if version.voided or act is None:
            return version
        return announce(work, Publication(version, EventType.VOIDED), act, trace_id, rollout)

    for version in (each for each in lost if each.fee.fee_version > fee.version):
        last = void(publish(version), version.voided)
    assert last is not None
    now = work.clock.now()
    if ours and ours.voided and (ours in anew or _ignores(ours.voided, ours, lost)):
        last = void(last, ours.voided.but(at=now))
    elif newest.voided:
        last = void(last, newest.voided)
    elif ours and anew:
        base = next((each for each in reversed(stored) if each.fee.fee_version < anew[0].fee.fee_version), ours)
        changes = {name: value for name, value in ours.terms if value != getattr(base.terms, name)}
        ref = address.at(newest.fee.fee_version + 1)
        last = publish(Version.of(ref, Draft.read(newest.terms.but(**changes).fields()), ours.published.but(at=now)))
    if last is not ours:
        work.put(fee.but(version=last.fee.fee_version))


def _made_in_ignorance(ours: Version, lost: Sequence[Version]) -> bool:
    twin = next((each for each in lost if each.fee == ours.fee), None)
    return twin.source_hash != ours.source_hash if twin else _ignores(ours.published, ours, lost)


def _ignores(act: Act, ours: Version, lost: Sequence[Version]) -> bool:
    """Whether it came after a higher version, which only a restore allows."""
    higher = (each for each in lost if each.fee.fee_version > ours.fee.fee_version)
    return act.reason != PUT_BACK and any(act.at > each.published.at for each in higher)
