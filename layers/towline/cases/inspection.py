"""One table's side of a reconciliation: it scans a page, names what is damaged, and runs its subject's checks."""

from collections.abc import Callable, Sequence

from pydantic import Field

from towline.audit.chain import Head
from towline.audit.model import Attribution
from towline.batching import in_halves
from towline.cases.store import CaseStore
from towline.contract.envelope import FeeRef, SourceType
from towline.model import Instant, Model, Record
from towline.store.records import DamagedItem, Item, Key, from_item, model_of

ITEMS_PER_INSPECTION = 1000
VERSIONS_PUT_BACK = 15  # with their events and audit entries, they fill most of a transaction


class FeeFact(Model):
    """A fee's current version, as one side holds it."""

    source_type: SourceType
    fee_id: str
    tenant_id: str
    parent_id: str
    version: int
    voided: bool
    source_hash: str | None = None
    """Absent in Finance where it has no source of this version, and in an outbox that sends none."""
    amount: str | None = None
    event_id: str | None = None
    delivery: str | None = None
    """In Firstleg: the outbox status of the event that announces this, or ON_ITS_WAY while that is young."""

    @property
    def name(self) -> tuple[SourceType, str]:
        return self.source_type, self.fee_id

    @property
    def ref(self) -> FeeRef:
        return FeeRef(
            source_type=self.source_type, parent_id=self.parent_id, fee_id=self.fee_id, fee_version=self.version
        )


class VersionCopy(Model):
    snapshot: str
    voided: bool
    accepted_at: Instant


class FeeCopy(Model):
    """What Finance has of a fee, from which Firstleg can have it back."""

    fact: FeeFact
    versions: list[VersionCopy]
    """The last of those that were accepted, in order."""


class Difference(Model):
    subject: str
    kind: str
    detail: str
    mended: bool = False


def damage(error: DamagedItem) -> Difference:
    detail = f"{error} What depends on it was not checked."
    return Difference(subject=Key.of(error.item).subject, kind="DAMAGED", detail=detail)


class Inspection(Model):
    checked: int = 0
    differences: list[Difference] = Field(default_factory=list)
    fees: list[FeeFact] = Field(default_factory=list)
    lost_fees: list[FeeFact] = Field(default_factory=list)
    """Each as Firstleg's journal last had it."""
    next_cursor: str | None = None
    head: Head | None = None
    """How far a journal has been verified."""


Check = Callable[[Sequence[Record], bool], Inspection]
"""Takes some of the table's records, and whether to repair."""
AuditCheck = Callable[[list[Item], Attribution | None], list[Difference]]


class TableInspector:
    def __init__(self, cases: CaseStore, audit_check: AuditCheck, *checks: Check) -> None:
        self._cases, self._audit_check, self._checks = cases, audit_check, checks

    def inspect(self, cursor: str | None, repair: Attribution | None) -> Inspection:
        items, next_cursor = self._cases.table.scan(cursor, ITEMS_PER_INSPECTION)
        records, damaged = [], []
        for item in items:
            try:
                records.append(from_item(model_of(item) or Record, item))
            except DamagedItem as error:
                self._cases.report_damage(error)
                damaged.append(damage(error))

        def check(some: Sequence[Record]) -> list[Inspection]:
            return [each(some, repair is not None) for each in self._checks]

        found = in_halves(check, records, (DamagedItem,), lambda record, error: [])  # the scan names the damage
        return Inspection(
            checked=sum(each.checked for each in found),
            differences=[
                *damaged,
                *self._audit_check(items, repair),
                *(one for each in found for one in each.differences),
            ],
            fees=[fee for each in found for fee in each.fees],
            lost_fees=[fee for each in found for fee in each.lost_fees],
            next_cursor=next_cursor,
        )
