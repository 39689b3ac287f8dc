"""The queues of fee events: one retry queue for each side, and one dead-letter queue for both."""

from constructs import Construct

from towline_infra.cloud.blocks.queues import dead_letter_queue, retry_queue
from towline_infra.cloud.blocks.site import Site


class FeeQueues(Construct):
    def __init__(self, scope: Construct, site: Site) -> None:
        super().__init__(scope, "Fees")
        self.dead_letters = dead_letter_queue(
            self, site, "FeesDlq", slug="fees-dead-letters", meaning="A fee event needs a person."
        )
        self.firstleg = retry_queue(self, "FirstlegRetry", self.dead_letters)
        self.finance = retry_queue(self, "FinanceRetry", self.dead_letters)
