"""Private buckets."""

from typing import Any

from aws_cdk import aws_s3 as s3
from constructs import Construct

from towline_infra.cloud.blocks.site import Site, pin_logical_id


def private_bucket(scope: Construct, site: Site, name: str, **properties: Any) -> s3.Bucket:
    """`name` is its logical ID."""
    bucket = s3.Bucket(
        scope,
        name,
        block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
        encryption=s3.BucketEncryption.S3_MANAGED,
        enforce_ssl=True,
        removal_policy=site.removal_policy,
        **properties,
    )
    pin_logical_id(bucket)
    return bucket
