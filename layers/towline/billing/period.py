"""The closed period, which all tenants share."""

from datetime import date

from towline.access.caller import Caller
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.errors import Invalid
from towline.finance.model import Period
from towline.finance.posting import write_period
from towline.finance.store import PERIOD
from towline.model import Day, Input, Model, Reason
from towline.settings import Billing
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork


class PeriodView(Model):
    closed_through: Day | None


class NewPeriod(Input):
    closed_through: Day | None
    reason: Reason | None = None


class Periods:
    def __init__(self, table: Table, settings: Billing) -> None:
        self._table, self._settings = table, settings

    def get(self) -> PeriodView:
        return PeriodView(closed_through=(self._table.get(Period, PERIOD) or Period()).closed_through)

    def close(self, wanted: NewPeriod, caller: Caller) -> PeriodView:
        through, today = wanted.closed_through, self._settings.day_at(self._table.clock.now())
        if through and through >= today:
            raise Invalid(
                f"closedThrough: {through} has not ended; it is {today} in {self._settings.time_zone}. "
                "Only a day that has ended can be closed."
            ).because("notEnded", day=str(through))

        def close(work: UnitOfWork) -> None:
            before = (work.get(Period, PERIOD) or Period()).closed_through
            if before == through:
                return
            reopens = (through or date.min) < (before or date.min)
            if reopens and not wanted.reason:
                raise Invalid(f"reason: required to reopen days, since the period is closed through {before}").because(
                    "reasonToReopen"
                )
            facts = write_period(work, closed_through=through, changed_at=work.clock.now())
            by, detail = Attribution(actor=caller.name, reason=wanted.reason), f"From {before} to {through}"
            audit(work, "period", "PERIOD_REOPENED" if reopens else "PERIOD_CLOSED", by, detail=detail, facts=facts)

        self._table.change(close)
        return PeriodView(closed_through=through)
