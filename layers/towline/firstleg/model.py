"""A fee, its versions, and the commands that change it."""

from decimal import Decimal
from typing import Any, Self

from pydantic import Field, field_validator

from towline.contract.envelope import PARENT_FIELD, FeeRef, FeeVersion, SourceType, canonical_hash
from towline.contract.money import Quantity
from towline.contract.snapshot import SNAPSHOT_VERSION, FeeTerms
from towline.model import Id, Input, Instant, Model, Name, Reason, Record, iso


class Draft(FeeTerms, Input):
    customer_name: Name
    fee_item_code: Name
    fee_item_name: Name
    inbound_id: Id | None = None
    inbound_code: Name | None = None
    order_id: Id | None = None
    container_id: Id | None = None
    container_booking_id: Id | None = None
    container_no: Name | None = None
    chargeable_quantity: Quantity | None = None
    charge_unit: Name | None = None
    actual_gross_weight_kg: Quantity | None = None
    actual_volume_cbm: Quantity | None = None
    supplier_id: Id | None = None
    supplier_name: Name | None = None
    supplier_category: str | None = Field(default=None, strict=True, max_length=256)

    @field_validator("total_amount")
    @classmethod
    def _above_zero(cls, amount: Decimal) -> Decimal:
        if amount <= 0:
            raise ValueError("must be above zero; to cancel a fee, void it")
        return amount

    def fields(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class Adjustment(Input):
    from_version: FeeVersion
    reason: Reason
    changes: dict[str, Any] = Field(description="Fields of the draft. null clears an optional one.")


class Voiding(Input):
    version: FeeVersion
    reason: Reason


class FeeAddress(Input):
    source_type: SourceType
    parent_id: Id
    fee_id: Id

    def at(self, version: int) -> FeeRef:
        return FeeRef(source_type=self.source_type, parent_id=self.parent_id, fee_id=self.fee_id, fee_version=version)


class Act(Model):
    """Who saved a draft, or published or voided a version, and the event that said so."""

    at: Instant
    actor: str
    reason: str | None = None
    event_id: str = ""


class Fee(Record):
    """The head of a fee. `draft` stays as it was approved, and `version` is 0 until then."""

    address: FeeAddress
    draft: Draft
    version: int = 0
    saved: Act | None = None
    """The draft's last change. Absent in what 0.1.0 stored."""


class Version(Record):
    fee: FeeRef
    terms: Draft
    published: Act
    voided: Act | None = None
    source_hash: str = ""
    """Covers what the version says, not its status, so a void leaves it alone."""

    @property
    def publication_status(self) -> str:
        return "VOIDED" if self.voided else "PUBLISHED"

    def _business_fields(self) -> dict[str, Any]:
        fee = self.fee
        identity = {"sourceType": fee.source_type, "feeId": fee.fee_id, "feeVersion": fee.fee_version}
        return identity | self.terms.fields() | {PARENT_FIELD[fee.source_type]: fee.parent_id}

    @classmethod
    def of(cls, fee: FeeRef, terms: Draft, published: Act) -> Self:
        version = cls(fee=fee, terms=terms, published=published)
        stated = {name: value for name, value in version._business_fields().items() if value is not None}
        return version.but(source_hash=canonical_hash(stated))

    def snapshot(self) -> dict[str, Any]:
        """The contract's DTO."""
        return self._business_fields() | {
            "reviewStatus": "APPROVED",
            "publicationStatus": self.publication_status,
            "publishedAt": iso(self.published.at),
            "sourceHash": self.source_hash,
            "snapshotVersion": SNAPSHOT_VERSION,
        }


class LostFee(Record):
    """The versions of a fee that the journal has, and a restore lost."""

    versions: tuple[Version, ...]
    """The last of them, in order."""


class Sequence(Record):
    """The last `sequence` given to an event of one inbound or container."""

    source_type: SourceType
    parent_id: str
    last: int = 0
