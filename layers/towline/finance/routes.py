"""Finance's HTTP routes for reading events and sources."""

from towline.access.caller import Caller
from towline.finance.queries import EventView, Queries, SourceQuery, SourceView
from towline.model import EventId, Input, Page
from towline.web.routes import Routes

ROUTES = Routes()


class EventParams(Input):
    event_id: EventId


@ROUTES.add("GET", "/finance/v1/events/{eventId}", "finance")
def event(service: Queries, caller: Caller, params: EventParams) -> EventView:
    """What Finance decided about an event."""
    return service.event(params.event_id, caller)


@ROUTES.add("GET", "/finance/v1/sources", "finance")
def sources(service: Queries, caller: Caller, params: SourceQuery) -> Page[SourceView]:
    """A tenant's sources, whatever their status. With `feeId`, the list shows every acknowledged write."""
    return service.sources(params, caller)
