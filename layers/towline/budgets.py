"""The functions' memory, and every time budget in seconds, each derived from the limit around it. CDK reads them too.

The rule: a caller waits longer than its callee may take, and work starts only while its slowest step still fits.
"""

from typing import NamedTuple


class Timeouts(NamedTuple):
    connect_seconds: float
    read_seconds: float
    total_seconds: float


# What others set.
API_SECONDS = 29  # API Gateway waits no longer
EVENT_REPLY_SECONDS = 10  # the fee contract's limit for Finance's answer
ERP_REPLY_SECONDS = 20  # what the manual allows an ERP

WORKER_SECONDS = 60
COMMIT_SECONDS = 2  # for the reads and the write around a slow call
CONNECT_SECONDS = 3  # to another team's service

AWS = Timeouts(connect_seconds=1, read_seconds=4, total_seconds=5)  # the total is for trying again
S3_SECONDS = 20

SNAPSHOT_WAIT_SECONDS = EVENT_REPLY_SECONDS - COMMIT_SECONDS
FIRSTLEG = Timeouts(CONNECT_SECONDS, SNAPSHOT_WAIT_SECONDS - CONNECT_SECONDS, SNAPSHOT_WAIT_SECONDS - 1)
FINANCE = Timeouts(CONNECT_SECONDS, EVENT_REPLY_SECONDS + 2, CONNECT_SECONDS + EVENT_REPLY_SECONDS + 2)
IDENTITY_PROVIDER = Timeouts(CONNECT_SECONDS, read_seconds=5, total_seconds=8)
ERP = Timeouts(CONNECT_SECONDS, ERP_REPLY_SECONDS, CONNECT_SECONDS + ERP_REPLY_SECONDS)

ERP_HEAD_START_SECONDS = 1  # a post that takes longer no longer keeps the next one waiting

REQUEST_START_SECONDS = 1
"""Where a person or another function waits for the answer, no job starts later than this."""
RPC_WAIT_SECONDS = REQUEST_START_SECONDS + ERP.total_seconds + COMMIT_SECONDS
RPC_RETRY_SECONDS = API_SECONDS - RPC_WAIT_SECONDS - COMMIT_SECONDS
RESEND_START_SECONDS = RPC_WAIT_SECONDS - FINANCE.total_seconds - COMMIT_SECONDS
WORKER_START_SECONDS = WORKER_SECONDS - RPC_RETRY_SECONDS - RPC_WAIT_SECONDS - AWS.total_seconds
"""In the background, no job starts later than this."""
BILL_REQUEST_SECONDS = API_SECONDS / 2
"""How long a request works on a large bill before it leaves the rest to the sweeper."""

REPAIR_REQUEST_SECONDS = 10  # after which a reconciliation starts on no further fees
CATALOGUE_MERGE_SECONDS = 3  # after which a write leaves the merging of the catalogue to the sweeper
CATALOGUE_CATCH_UP_SECONDS = 10  # for the merging that must come before the catalogue can be read
UPGRADE_REQUEST_SECONDS = 5  # for a request to index what an earlier release stored
CHANGES_REQUEST_SECONDS = 15  # after which a batch starts on no further changes
TRACE_SECONDS = 10  # after which a trace follows no further ID
FILL_REPLY_SECONDS = 10  # after which the reply to a ship takes no more, on top of its long poll
FEED_SECONDS = 10  # after which the feed answers with what it has, and says that there is more
JOURNAL_REQUEST_SECONDS = 5  # after which a request starts no further step on a journal
INDEX_WAIT_SECONDS = 2  # for an index to catch up, where an answer must miss nothing
OUTBOX_COUNT_SECONDS = SNAPSHOT_WAIT_SECONDS - INDEX_WAIT_SECONDS - COMMIT_SECONDS
PERIOD_CHECK_SECONDS = API_SECONDS - RPC_RETRY_SECONDS - SNAPSHOT_WAIT_SECONDS - INDEX_WAIT_SECONDS - COMMIT_SECONDS

LEASE_SECONDS = WORKER_SECONDS
"""An attempt that has not reported back by then is dead, and another may start."""
STREAM_GRACE_SECONDS = 30  # how long the sweeper leaves a new outbox item to its stream record
QUEUE_GRACE_SECONDS = 5  # and a due job to its queue message
QUEUE_VISIBILITY_SECONDS = 6 * WORKER_SECONDS  # Lambda's advice, which leaves room for throttled batches
SWEEP_EVERY_SECONDS = 60

FUNCTION_SECONDS = {
    **dict.fromkeys(("firstleg", "finance", "shore", "erp", "operations"), API_SECONDS),
    **dict.fromkeys(("relay", "finance_worker", "shore_worker", "operations_worker"), WORKER_SECONDS),
    "snapshot": SNAPSHOT_WAIT_SECONDS + 1,
}
FUNCTION_MEGABYTES = {
    # Lambda gives processor time in proportion. These build spreadsheets or join attachments while someone waits.
    **dict.fromkeys(("finance", "shore", "erp", "shore_worker"), 1024),
    # These mostly wait for other services, and a wait is billed by the memory that it holds.
    **dict.fromkeys(("firstleg", "operations", "relay", "finance_worker", "operations_worker", "snapshot"), 512),
}
