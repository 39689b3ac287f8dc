"""Retry queues, and the dead-letter queues behind them."""

from aws_cdk import Duration
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from towline_infra.cloud.blocks.alarms import PERIOD, alarm
from towline_infra.cloud.blocks.site import Site, pin_logical_id

RETENTION_DAYS = 14  # the longest that SQS allows
WORKER_TIMEOUT_SECONDS = 60
VISIBILITY_SECONDS = 6 * WORKER_TIMEOUT_SECONDS  # Lambda's advice, which leaves room for throttled batches


def retry_queue(scope: Construct, name: str, dead_letters: sqs.IQueue, *, receives: int) -> sqs.Queue:
    """For a function whose timeout is WORKER_TIMEOUT_SECONDS at most. `name` is its logical ID."""
    redrive = sqs.DeadLetterQueue(queue=dead_letters, max_receive_count=receives)
    return _queue(scope, name, Duration.seconds(VISIBILITY_SECONDS), redrive)


def dead_letter_queue(scope: Construct, site: Site, name: str, *, slug: str, meaning: str) -> sqs.Queue:
    """With an alarm on visible messages, because a message that SQS moves here does not count as sent."""
    queue = _queue(scope, name)
    alarm(scope, site, slug, meaning, queue.metric_approximate_number_of_messages_visible(period=PERIOD))
    return queue


def _queue(
    scope: Construct, name: str, visibility: Duration | None = None, redrive: sqs.DeadLetterQueue | None = None
) -> sqs.Queue:
    queue = sqs.Queue(
        scope,
        name,
        retention_period=Duration.days(RETENTION_DAYS),
        visibility_timeout=visibility,
        dead_letter_queue=redrive,
        encryption=sqs.QueueEncryption.SQS_MANAGED,
        enforce_ssl=True,
    )
    pin_logical_id(queue)
    return queue
