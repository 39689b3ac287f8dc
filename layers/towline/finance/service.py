"""Finance's parts, put together."""

from towline.aws.queue import Queue
from towline.billing.bills import Billing
from towline.billing.period import Closing
from towline.billing.pool import Pool
from towline.billing.settlements import Settlements
from towline.billing.suppliers import Directory
from towline.cases.store import CaseStore
from towline.contract.snapshot import Snapshots
from towline.finance.inbox import Inbox
from towline.finance.queries import Queries
from towline.finance.worker import FollowUp
from towline.settings import Settings


class Finance:
    def __init__(self, cases: CaseStore, snapshots: Snapshots, queue: Queue, settings: Settings) -> None:
        self.inbox = Inbox(cases, snapshots, queue, settings)
        self.queries = Queries(cases.table, settings.billing)
        self.pool = Pool(self.queries)
        self.billing = Billing(cases.table, settings)
        self.settlements = Settlements(cases.table)
        self.directory = Directory(cases.table)
        self.closing = Closing(self.pool, cases, snapshots, settings.billing)
        self.follow_up = FollowUp(self.inbox, self.billing)
