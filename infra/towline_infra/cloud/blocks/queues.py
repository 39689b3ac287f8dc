"""Retry queues, and the dead-letter queues behind them."""

from aws_cdk import Duration
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from towline.aws.queue import MAX_RECEIVES
from towline.budgets import QUEUE_VISIBILITY_SECONDS
from towline_infra.cloud.blocks.alarms import PERIOD, alarm
from towline_infra.cloud.blocks.site import Site, pin_logical_id

RETENTION_DAYS = 14  # the longest that SQS allows


def retry_queue(scope: Construct, name: str, dead_letters: sqs.IQueue) -> sqs.Queue:
    """`name` is its logical ID. The table counts attempts, so SQS's own count is set out of the way."""
    redrive = sqs.DeadLetterQueue(queue=dead_letters, max_receive_count=MAX_RECEIVES)
    return _queue(scope, name, Duration.seconds(QUEUE_VISIBILITY_SECONDS), redrive)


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
