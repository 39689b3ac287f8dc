"""Finance's parts, put together."""

from towline.aws.queue import Queue
from towline.casework.casebook import Casebook
from towline.contract.snapshot import Snapshots
from towline.finance.billing.billing import Billing
from towline.finance.billing.closing import Closing
from towline.finance.billing.directory import Directory
from towline.finance.billing.pool import Pool
from towline.finance.billing.settlements import Settlements
from towline.finance.follow_up import FollowUp
from towline.finance.inbox import Inbox
from towline.finance.ledger import Ledger
from towline.settings import Settings


class Finance:
    def __init__(self, cases: Casebook, snapshots: Snapshots, queue: Queue, settings: Settings) -> None:
        self.inbox = Inbox(cases, snapshots, queue, settings)
        self.ledger = Ledger(cases.table, settings.billing)
        self.pool = Pool(self.ledger)
        self.billing = Billing(cases.table, settings)
        self.settlements = Settlements(cases.table)
        self.directory = Directory(cases.table)
        self.closing = Closing(self.pool, cases, snapshots, settings.billing)
        self.follow_up = FollowUp(self.inbox, self.billing)
