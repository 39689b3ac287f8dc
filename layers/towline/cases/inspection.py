"""One table's side of a reconciliation: it scans a page, names what is damaged, and runs its subject's checks."""

from collections.abc import Callable, Sequence

from pydantic import Field

from towline.batching import in_halves
from towline.cases.store import CaseStore
from towline.contract.envelope import SourceType
from towline.model import Model, Record
from towline.store.records import DamagedItem, Key, from_item, model_of

ITEMS_PER_INSPECTION = 1000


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


class Difference(Model):
    subject: str
    kind: str
    detail: str
    mended: bool = False


class Inspection(Model):
    checked: int = 0
    differences: list[Difference] = Field(default_factory=list)
    fees: list[FeeFact] = Field(default_factory=list)
    next_cursor: str | None = None


Check = Callable[[Sequence[Record], bool], Inspection]
"""Takes some of the table's records, and whether to repair."""


class TableInspector:
    def __init__(self, cases: CaseStore, *checks: Check) -> None:
        self._cases, self._checks = cases, checks

    def inspect(self, cursor: str | None, repair: bool) -> Inspection:
        items, next_cursor = self._cases.table.scan(cursor, ITEMS_PER_INSPECTION)
        records, damaged = [], []
        for item in items:
            try:
                records.append(from_item(model_of(item) or Record, item))
            except DamagedItem as error:
                self._cases.report_damage(error)
                detail = f"{error} What depends on it was not checked."
                damaged.append(Difference(subject=Key.of(item).subject, kind="DAMAGED", detail=detail))

        def check(some: Sequence[Record]) -> list[Inspection]:
            return [each(some, repair) for each in self._checks]

        found = in_halves(check, records, (DamagedItem,), lambda record, error: [])  # the scan names the damage
        return Inspection(
            checked=sum(each.checked for each in found),
            differences=damaged + [difference for each in found for difference in each.differences],
            fees=[fee for each in found for fee in each.fees],
            next_cursor=next_cursor,
        )
