"""Billing's parts, put together."""

from functools import partial

from towline.audit.journal import Journal
from towline.billing.accounting import Accounting
from towline.billing.bills import Bills
from towline.billing.document import document
from towline.billing.gate import RestoreGate
from towline.billing.lost import LostMoney
from towline.billing.payments import Payments
from towline.billing.period import Periods
from towline.billing.period_check import PeriodChecker
from towline.billing.pool import Pool
from towline.billing.refunds import Refunds
from towline.billing.refused import refused_fees
from towline.billing.runs import BillRuns
from towline.billing.search import Search
from towline.billing.suppliers import Suppliers
from towline.cases.store import CaseStore
from towline.contract.snapshot import Snapshots
from towline.finance.queries import Queries
from towline.jobs.schedule import Schedule
from towline.settings import Settings


class Billing:
    def __init__(
        self, cases: CaseStore, snapshots: Snapshots, journal: Journal, runs: Schedule, settings: Settings
    ) -> None:
        self.gate = RestoreGate(journal)
        self.queries = Queries(cases.table, settings.billing.hold_on_gap)
        self.pool = Pool(self.queries, cases)
        self.bills = Bills(cases.table, self.gate, settings)
        self.runs = BillRuns(cases.table, self.pool, self.bills, runs)
        self.search = Search(self.pool, self.queries, settings.billing)
        self.accounting = Accounting(cases.table, settings.billing)
        self.refused = partial(refused_fees, cases)
        self.document = partial(document, cases.table, settings.billing)
        self.lost = LostMoney(cases.table, self.bills, self.gate)
        self.payments = Payments(cases.table, settings.billing)
        self.refunds = Refunds(cases.table, settings.billing)
        self.suppliers = Suppliers(cases.table)
        self.periods = Periods(cases.table, settings.billing)
        self.period_checker = PeriodChecker(self.pool, cases, snapshots, self.gate, settings.billing)
