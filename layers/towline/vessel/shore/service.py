"""The shore's parts, put together."""

from towline.aws.bucket import Bucket
from towline.aws.queue import Queue
from towline.cases.store import CaseStore
from towline.settings import Settings
from towline.vessel.documents.fleet_types import types_with
from towline.vessel.shore.applying import Applier
from towline.vessel.shore.blob_store import BlobStore
from towline.vessel.shore.catalogue import Catalogue
from towline.vessel.shore.erp_writes import ErpWrites
from towline.vessel.shore.feed import Feed
from towline.vessel.shore.fleet import Fleet
from towline.vessel.shore.jobs import Jobs
from towline.vessel.shore.queries import Reading
from towline.vessel.shore.register import Register
from towline.vessel.shore.transport import Transport


class Shore:
    def __init__(self, cases: CaseStore, fleet: Fleet, bucket: Bucket, queue: Queue, settings: Settings) -> None:
        types, blobs, register = (
            types_with(settings.vessel.types),
            BlobStore(cases, bucket),
            Register(cases.table, bucket),
        )
        self.fleet, self.types, self.register = fleet, types, register
        self.jobs = Jobs(cases, queue, settings.retry)
        self.jobs.workers = {"parcel": Applier(blobs, register, types, self.jobs, settings.erp)}
        self.transport = Transport(fleet, blobs, self.jobs)
        self.writes = ErpWrites(blobs, register, types)
        self.catalogue = Catalogue(blobs, types)
        self.reading = Reading(register, types)
        self.feed = Feed(fleet, register, self.reading)
