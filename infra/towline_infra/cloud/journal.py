"""The bucket of the audit's journals. A function may add objects to its own, and can overwrite or delete none."""

from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam
from constructs import Construct

from towline_infra.cloud.blocks.buckets import private_bucket
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site, waive


class Journal(Construct):
    def __init__(self, scope: Construct, site: Site) -> None:
        super().__init__(scope, "Journal")
        self._bucket = private_bucket(self, site, "JournalBucket", versioned=site.environment.keep_data)
        waive(self._bucket, "S1", "The hash chain shows any change, and each sweep's reads would only fill a log.")

    def read_by(self, function: Function, *names: str) -> None:
        """Without leave to list the bucket, S3 would call a missing segment forbidden."""
        function.knows("JOURNAL_BUCKET", self._bucket.bucket_name).may(["s3:ListBucket"], self._bucket.bucket_arn)
        for name in names:
            function.may(["s3:GetObject"], self._bucket.arn_for_objects(f"{name}/*"))
            waive(function, f"IAM5[Resource::<JournalBucket.Arn>/{name}/*]", "Segments get their keys at run time.")

    def kept_by(self, function: Function, **tables: dynamodb.ITable) -> None:
        self.read_by(function, *tables)
        function.may(["dynamodb:BatchWriteItem"], *(table.table_arn for table in tables.values()))
        only_new = iam.PolicyStatement(
            actions=["s3:PutObject"],
            resources=[self._bucket.arn_for_objects(f"{name}/*") for name in tables],
            conditions={"Null": {"s3:if-none-match": "false"}},
        )
        function.resource.add_to_role_policy(only_new)
