"""The Finance that its two functions share."""

from towline.contract.snapshot import Snapshots
from towline.finance.service import Finance
from towline_functions.resources import SETTINGS, casebook, function, queue

SNAPSHOT_WAIT_SECONDS = 8  # leaves two of the contract's ten seconds for the read and the commit

FINANCE = Finance(
    casebook("finance", "FINANCE_TABLE"),
    function(Snapshots, "SNAPSHOT_FUNCTION", SNAPSHOT_WAIT_SECONDS),
    queue("RETRY_QUEUE"),
    SETTINGS,
)
