"""The shore's parts, put together."""

from towline.aws.bucket import Bucket
from towline.aws.queue import Queue
from towline.casework.casebook import Casebook
from towline.settings import Settings
from towline.vessel.fleet_types import types_with
from towline.vessel.shore.applying import Applier
from towline.vessel.shore.catalogue import Catalogue
from towline.vessel.shore.depot import Depot
from towline.vessel.shore.erp_writes import ErpWrites
from towline.vessel.shore.feed import Feed
from towline.vessel.shore.fleet import Fleet
from towline.vessel.shore.jobs import Jobs
from towline.vessel.shore.reading import Reading
from towline.vessel.shore.register import Register
from towline.vessel.shore.transport import Transport


class Shore:
    def __init__(self, cases: Casebook, fleet: Fleet, bucket: Bucket, queue: Queue, settings: Settings) -> None:
        types, depot, register = types_with(settings.vessel.types), Depot(cases, bucket), Register(cases.table, bucket)
        self.fleet, self.types, self.register = fleet, types, register
        self.jobs = Jobs(cases, queue, settings.retry)
        self.jobs.workers = {"parcel": Applier(depot, register, types, self.jobs, settings.erp)}
        self.transport = Transport(fleet, depot, self.jobs)
        self.writes = ErpWrites(depot, register, types)
        self.catalogue = Catalogue(depot, types)
        self.reading = Reading(register, types)
        self.feed = Feed(fleet, register, self.reading)
