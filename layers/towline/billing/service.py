"""Billing's parts, put together."""

from towline.audit.journal import Journal
from towline.billing.bills import Bills
from towline.billing.gate import RestoreGate
from towline.billing.lost import LostMoney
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
    def __init__(self, cases: CaseStore, snapshots: Snapshots, journal: Journal, settings: Settings) -> None:
        self.gate = RestoreGate(journal)
        self.queries = Queries(cases.table, settings.billing.hold_on_gap)
        self.pool = Pool(self.queries, cases)
        self.bills = Bills(cases.table, self.gate, settings)
        self.lost = LostMoney(cases.table, self.bills, self.gate)
        self.payments = Payments(cases.table, settings.billing)
        self.refunds = Refunds(cases.table, settings.billing)
        self.suppliers = Suppliers(cases.table)
        self.periods = Periods(cases.table, settings.billing)
        self.period_checker = PeriodChecker(self.pool, cases, snapshots, self.gate, settings.billing)
