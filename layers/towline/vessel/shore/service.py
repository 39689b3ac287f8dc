"""The shore's parts, put together."""

from towline.aws.bucket import Bucket
from towline.cases.store import CaseStore
from towline.vessel.documents.fleet_types import types_with
from towline.vessel.shore.blob_store import BlobStore
from towline.vessel.shore.catalogue import Catalogue
from towline.vessel.shore.erp_writes import ErpWrites
from towline.vessel.shore.feed import Feed
from towline.vessel.shore.fleet import Fleet
from towline.vessel.shore.jobs import ShoreJobs
from towline.vessel.shore.listings import Listings
from towline.vessel.shore.office import Office
from towline.vessel.shore.queries import Queries
from towline.vessel.shore.register import Register
from towline.vessel.shore.stock import Stock
from towline.vessel.shore.transport import Transport
from towline.vessel.shore.uploads import Uploads
from towline.vessel.shore.verdicts import Verdicts


class Shore:
    def __init__(self, cases: CaseStore, fleet: Fleet, bucket: Bucket, jobs: ShoreJobs) -> None:
        self.cases, self.fleet, self.jobs = cases, fleet, jobs
        self.types = types_with(fleet.types)
        self.blobs = BlobStore(cases, bucket)
        self.register = Register(cases.table, bucket)
        self.listings = Listings(self.register, cases)
        self.catalogue = Catalogue(self.blobs, self.types)
        self.transport = Transport(fleet, self.blobs, jobs, self.catalogue.layers)
        self.writes = ErpWrites(self.blobs, self.register, self.listings, self.types, jobs)
        self.uploads = Uploads(bucket, cases.table.clock)
        self.verdicts = Verdicts(self.register, self.listings, jobs)
        self.stock = Stock(self.register, self.catalogue, jobs)
        self.queries = Queries(fleet, self.register, self.listings, self.types)
        self.feed = Feed(fleet, self.register, self.queries)
        self.office = Office(fleet, self.register, self.listings, self.queries, self.stock, self.types)
