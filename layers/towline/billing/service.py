"""Billing's parts, put together."""

from towline.billing.bills import Bills
from towline.billing.payments import Payments
from towline.billing.period import Periods
from towline.billing.period_check import PeriodChecker
from towline.billing.pool import Pool
from towline.billing.refunds import Refunds
from towline.billing.suppliers import Suppliers
from towline.cases.store import CaseStore
from towline.contract.snapshot import Snapshots
from towline.finance.queries import Queries
from towline.settings import Settings


class Billing:
    def __init__(self, cases: CaseStore, snapshots: Snapshots, settings: Settings) -> None:
        self.queries = Queries(cases.table, settings.billing.hold_on_gap)
        self.pool = Pool(self.queries)
        self.bills = Bills(cases.table, settings)
        self.payments = Payments(cases.table, settings.billing)
        self.refunds = Refunds(cases.table, settings.billing)
        self.suppliers = Suppliers(cases.table)
        self.periods = Periods(cases.table, settings.billing)
        self.period_checker = PeriodChecker(self.pool, cases, snapshots, settings.billing.hold_on_gap)
