"""One table's side of a reconciliation: it scans a page, names what is damaged, and runs its subject's checks."""

from collections.abc import Callable, Sequence

from pydantic import Field

from towline.audit.chain import Head
from towline.audit.model import Attribution
from towline.batching import in_halves
from towline.cases.counts import recount
from towline.cases.store import CaseStore
from towline.contract.envelope import FeeRef, SourceType
from towline.model import Instant, Model, Record
from towline.store.records import DamagedItem, Item, Key, from_item, model_of
from towline.store.table import Table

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
    failure: str | None = None
    """Why the latest attempt to send that event failed."""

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
    by_hand: bool = False
    """No repair can mend it, whatever its kind."""
    case_id: str | None = None
    accepted_by: str | None = None
    """Who dismissed the case of the refusal that it comes from."""


def damage(error: DamagedItem) -> Difference:
    detail = f"{error} What depends on it was not checked."
    return Difference(subject=Key.of(error.item).subject, kind="DAMAGED", detail=detail)


class Segment(Model):
    """One of the parts of a table that are scanned side by side, and how far that has got."""

    number: int = 0
    of: int = 1
    cursor: str | None = None


Checksums = dict[int, int]


def combined(*all_sums: Checksums) -> Checksums:
    """What is entered twice cancels out."""
    total: Checksums = {}
    for group, value in (pair for sums in all_sums for pair in sums.items()):
        total[group] = total.get(group, 0) ^ value
    return {group: value for group, value in total.items() if value}


class Inspection(Model):
    items: int = 0
    checked: int = 0
    differences: list[Difference] = Field(default_factory=list)
    fees: list[FeeFact] = Field(default_factory=list)
    lost_fees: list[FeeFact] = Field(default_factory=list)
    """Each as Firstleg's journal last had it."""
    claims: Checksums = Field(default_factory=dict)
    """As `billing/reconciliation.py` explains."""
    next_cursor: str | None = None
    head: Head | None = None
    """How far a journal has been verified."""


Check = Callable[[Sequence[Record], bool], Inspection]
"""Takes some of the table's records, and whether to repair."""
AuditCheck = Callable[[list[Item], Attribution | None], list[Difference]]


def scan(table: Table, segment: Segment) -> tuple[list[Item], str | None]:
    return table.scan(segment.cursor, ITEMS_PER_INSPECTION, segment.number, segment.of)


class TableInspector:
    def __init__(self, cases: CaseStore, audit_check: AuditCheck, *checks: Check) -> None:
        self._cases, self._audit_check, self._checks = cases, audit_check, checks

    def estimated_items(self) -> int:
        return self._cases.table.estimated_items()

    def inspect(self, segment: Segment, repair: Attribution | None) -> Inspection:
        items, next_cursor = scan(self._cases.table, segment)
        records, damaged = [], []
        for item in items:
            try:
                records.append(from_item(model_of(item) or Record, item))
            except DamagedItem as error:
                self._cases.report_damage(error)
                damaged.append(damage(error))

        def check(some: Sequence[Record]) -> list[Inspection]:
            return [each(some, repair is not None) for each in self._checks]

        self._cases.mend_markers(records)
        if next_cursor is None and segment.number == 0:
            recount(self._cases.table)
        found = in_halves(check, records, (DamagedItem,), lambda record, error: [])  # the scan names the damage
        return Inspection(
            items=len(items),
            checked=sum(each.checked for each in found),
            differences=[
                *damaged,
                *self._audit_check(items, repair),
                *(one for each in found for one in each.differences),
            ],
            fees=[fee for each in found for fee in each.fees],
            lost_fees=[fee for each in found for fee in each.lost_fees],
            claims=combined(*(each.claims for each in found)),
            next_cursor=next_cursor,
        )
