"""What each command does to a fee. A command that was already carried out gives its first result again."""

from dataclasses import dataclass

from towline.contract.codes import Code
from towline.contract.envelope import PARENT_FIELD, EventType
from towline.contract.plain import must_be_plain
from towline.errors import Invalid, Refused
from towline.firstleg.model import Act, Adjustment, Draft, Fee, FeeAddress, Version, Voiding


@dataclass(frozen=True)
class Publication:
    """A version to store, and the event that announces it. A repeat stores and announces nothing."""

    version: Version
    event_type: EventType
    repeat: bool = False


def _invalid(message: str) -> Invalid:
    return Invalid(message, code=Code.INVALID_FEE)


def _outdated(message: str) -> Refused:
    return Refused(message, code=Code.OUTDATED_FEE)


def _under_its_parent(address: FeeAddress, draft: Draft) -> Draft:
    """The path names the parent; a draft may only repeat it."""
    field = PARENT_FIELD[address.source_type]
    if draft.fields()[field] not in (None, address.parent_id):
        raise _invalid(f"{field}: differs from the one that the fee is addressed by, and a fee's parent never changes")
    return draft.but(inbound_id=None) if address.source_type == "INBOUND" else draft.but(container_id=None)


def _must_keep_parent(fee: Fee, address: FeeAddress) -> None:
    if fee.address.parent_id != address.parent_id:
        raise _invalid(
            f"{PARENT_FIELD[address.source_type]}: this feeId belongs to another parent, which never changes"
        )


def _must_keep_tenant(fee: Fee, draft: Draft) -> None:
    if draft.tenant_id != fee.draft.tenant_id:
        raise _invalid("tenantId: this feeId belongs to another tenant, and a fee's tenant never changes")


def _changes_must_be_plain(before: Draft, after: Draft) -> None:
    stored = before.fields()
    must_be_plain({name: value for name, value in after.fields().items() if value != stored[name]}, Code.INVALID_FEE)


def save_draft(fee: Fee | None, address: FeeAddress, draft: Draft) -> Fee:
    draft = _under_its_parent(address, draft)
    if fee is None:
        names = {PARENT_FIELD[address.source_type]: address.parent_id, "feeId": address.fee_id}
        must_be_plain(draft.fields() | names, Code.INVALID_FEE)
        return Fee(address=address, draft=draft)
    _must_keep_parent(fee, address)
    _must_keep_tenant(fee, draft)
    if fee.version and draft != fee.draft:
        other = ", ".join(name for name, value in draft.fields().items() if value != fee.draft.fields()[name])
        raise _outdated(f"The fee is approved and at version {fee.version}; adjust it instead. It has another {other}.")
    _changes_must_be_plain(fee.draft, draft)
    return fee.but(draft=draft)


def approve(fee: Fee, first: Version | None, act: Act) -> Publication:
    if first:
        return Publication(first, EventType.PUBLISHED, repeat=True)
    if fee.version:  # a restore has lost its first version
        raise _outdated(f"The fee is approved and at version {fee.version}; adjust it instead.")
    return Publication(Version.of(fee=fee.address.at(1), terms=fee.draft, published=act), EventType.PUBLISHED)


def adjust(fee: Fee, base: Version | None, following: Version | None, command: Adjustment, act: Act) -> Publication:
    """`base` is the version that the command names, and `following` the one after it."""
    if base is None or (following is None and command.from_version != fee.version):
        raise _not_at(fee, command.from_version)
    terms = _under_its_parent(fee.address, Draft.read(base.terms.fields() | command.changes, Code.INVALID_FEE))
    _must_keep_tenant(fee, terms)
    if following is None:
        _changes_must_be_plain(base.terms, terms)
        adjusted = Version.of(fee=fee.address.at(command.from_version + 1), terms=terms, published=act)
        return Publication(adjusted, EventType.ADJUSTED)
    if following.terms == terms and following.published.reason == command.reason:
        return Publication(following, EventType.ADJUSTED, repeat=True)
    taken = f"Version {following.fee.fee_version} exists, with other content or another reason."
    raise _outdated(f"{_not_at(fee, command.from_version)} {taken}")


def void(fee: Fee, version: Version | None, command: Voiding, act: Act) -> Publication:
    if version and version.voided and version.voided.reason == command.reason:
        return Publication(version, EventType.VOIDED, repeat=True)
    if version is None or command.version != fee.version:
        raise _not_at(fee, command.version)
    if version.voided:
        raise _outdated(f"Version {command.version} is already voided, for another reason.")
    return Publication(version.but(voided=act), EventType.VOIDED)


def _not_at(fee: Fee, version: int) -> Refused:
    if not fee.version:
        return _outdated("The fee is a draft; approve it first.")
    return _outdated(f"The fee is at version {fee.version}, not {version}; read it again.")
