"""The inbox that Finance's two functions share."""

from towline.contract.snapshot import Snapshots
from towline.finance.inbox import Inbox
from towline_functions.resources import SETTINGS, casebook, function, queue

SNAPSHOT_WAIT_SECONDS = 8  # leaves two of the contract's ten seconds for the read and the commit

INBOX = Inbox(
    casebook("finance", "FINANCE_TABLE"),
    function(Snapshots, "SNAPSHOT_FUNCTION", SNAPSHOT_WAIT_SECONDS),
    queue("RETRY_QUEUE"),
    SETTINGS,
)
