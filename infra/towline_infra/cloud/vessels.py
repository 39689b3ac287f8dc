"""The shore: the ships' route, the ERP's routes, and the job that applies packets."""

from aws_cdk import Duration
from aws_cdk import aws_s3 as s3
from constructs import Construct

from towline.vessel.shore import uploads
from towline_infra.cloud.access import Access
from towline_infra.cloud.api import Api
from towline_infra.cloud.blocks.buckets import private_bucket
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.queues import dead_letter_queue, retry_queue
from towline_infra.cloud.blocks.site import Site, waive
from towline_infra.cloud.blocks.tables import table
from towline_infra.cloud.journal import Journal

OLD_VERSION_DAYS = 35  # as long as a table can be restored
ACCESS_LOG_DAYS = 365


class Vessels(Construct):
    def __init__(self, scope: Construct, site: Site, api: Api, access: Access, journal: Journal) -> None:
        super().__init__(scope, "Vessels")
        register, fleet, bucket = table(self, site, "VesselTable"), table(self, site, "FleetTable"), self._bucket(site)
        self.dead_letters = dead_letter_queue(
            self, site, "VesselDlq", slug="vessel-dead-letters", meaning="A packet or document needs a person."
        )
        queue = retry_queue(self, "VesselJobs", self.dead_letters)
        posts = retry_queue(self, "ErpPosts", self.dead_letters)

        transport = Function(self, site, "shore").writes("FLEET_TABLE", fleet)
        api.route(transport, "/vessel")

        erp = Function(self, site, "erp").writes("FLEET_TABLE", fleet)
        access.guard(erp)
        erp.may(["dynamodb:BatchWriteItem"], register.table_arn)  # a list may have to finish an upgrade
        api.route(erp, "/erp", "/fleet", "/ops/v1/vessels")
        api.route_exactly(erp, "/ops/v1/vessels")

        assert access.erp_secret is not None
        self.worker = (
            Function(self, site, "shore_worker")
            .writes("FLEET_TABLE", fleet)
            .reads_secret("ERP_SECRET", access.erp_secret)
            .consumes(queue)
            .consumes(posts)
            .sends("ERP_QUEUE", posts)
            .sweeps()
            .calls_out()
            .may(["s3:ListBucket"], bucket.bucket_arn)
            .may(["s3:DeleteObject"], bucket.arn_for_objects("pieces/*"))
        )
        erp.may(["s3:ListBucket"], bucket.bucket_arn)  # without it, S3 calls a missing upload forbidden
        erp.resource.node.add_dependency(self.worker.resource)  # the feed must not be newer than what fills its logs
        journal.kept_by(self.worker, vessel=register, fleet=fleet)
        for function in (transport, erp):
            function.knows("ERP_QUEUE", posts.queue_url)
        waive(self.worker, "IAM5[Resource::<VesselBucket.Arn>/pieces/*]", "Pieces get their keys at run time.")
        waive(
            self, "IAM5[Resource::<VesselBucket.Arn>/*]", "The bucket is the shore's alone; keys are made at run time."
        )
        for function in (transport, erp, self.worker):
            function.writes("VESSEL_TABLE", register).knows("API_URL", api.url).knows(
                "VESSEL_BUCKET", bucket.bucket_name
            )
            function.may(["s3:GetObject", "s3:PutObject"], bucket.arn_for_objects("*"))
            function.sends("VESSEL_QUEUE", queue).sends("VESSEL_DEAD_LETTER_QUEUE", self.dead_letters)

    def _bucket(self, site: Site) -> s3.Bucket:
        old_uploads = s3.LifecycleRule(prefix=uploads.PREFIX, expiration=Duration.days(uploads.KEPT_DAYS))
        if not site.environment.keep_data:
            bucket = private_bucket(self, site, "VesselBucket", lifecycle_rules=[old_uploads])
            waive(bucket, "S1", "This environment keeps no data, and a bucket of logs would block its deletion.")
            return bucket
        old_versions = s3.LifecycleRule(
            noncurrent_version_expiration=Duration.days(OLD_VERSION_DAYS), expired_object_delete_marker=True
        )
        expiry = s3.LifecycleRule(expiration=Duration.days(ACCESS_LOG_DAYS))
        logs = private_bucket(self, site, "AccessLogBucket", lifecycle_rules=[expiry])
        return private_bucket(
            self,
            site,
            "VesselBucket",
            versioned=True,
            lifecycle_rules=[old_versions, old_uploads],
            server_access_logs_bucket=logs,
        )
