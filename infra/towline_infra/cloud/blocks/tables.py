"""The one shape of table."""

from aws_cdk import aws_dynamodb as dynamodb
from constructs import Construct

from towline.store.records import INDEX, INDEX_PARTITION, INDEX_SORT
from towline_infra.cloud.blocks.site import Site, pin_logical_id, waive


def _text(name: str) -> dynamodb.Attribute:
    return dynamodb.Attribute(name=name, type=dynamodb.AttributeType.STRING)


def table(scope: Construct, site: Site, name: str, *, stream: bool = False) -> dynamodb.Table:
    """Keys `pk` and `sk`, and one sparse index. `name` is its logical ID."""
    keep = site.environment.keep_data
    made = dynamodb.Table(
        scope,
        name,
        partition_key=_text("pk"),
        sort_key=_text("sk"),
        billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
        stream=dynamodb.StreamViewType.NEW_IMAGE if stream else None,
        removal_policy=site.removal_policy,
        deletion_protection=site.environment.is_protected,
        point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
            point_in_time_recovery_enabled=keep
        ),
    )
    made.add_global_secondary_index(index_name=INDEX, partition_key=_text(INDEX_PARTITION), sort_key=_text(INDEX_SORT))
    if not keep:
        waive(made, "DDB3", "This environment keeps no data.")
    pin_logical_id(made)
    return made
