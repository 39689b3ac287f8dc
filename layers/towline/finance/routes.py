"""Finance's HTTP routes for events and sources."""

from towline.access.caller import Caller
from towline.contract.delivery import BATCH_PATH, EVENT_PATH, MAX_BATCH_BYTES, Batch, BatchReply, Consumed
from towline.contract.envelope import MAX_EVENT_BYTES, Envelope
from towline.errors import TooLarge
from towline.finance.arrival import Arrival
from towline.finance.queries import EventView, SourceQuery, SourceView
from towline.finance.service import Finance
from towline.model import EventId, Input, Page
from towline.web.routes import HttpReply, Routes, Trace

ROUTES = Routes()


class EventParams(Input):
    event_id: EventId


@ROUTES.add("POST", EVENT_PATH, "service", max_body_bytes=MAX_EVENT_BYTES, takes=Envelope, gives=Consumed)
def receive_event(service: Finance, trace: Trace, body: bytes) -> HttpReply:
    """Takes one fee event. A duplicate gets the first answer, with `"replay": "FIN-EVT-001"` beside it."""
    [reply] = service.inbox.receive([Arrival(body, trace.id, trace.attempt)])
    beside = {"replay": reply.replay} if reply.replay else {}
    return HttpReply(reply.data, reply.code, reply.message, reply.http_status, beside)


@ROUTES.add("POST", BATCH_PATH, "service", max_body_bytes=MAX_BATCH_BYTES)
def receive_events(service: Finance, trace: Trace, body: Batch) -> BatchReply:
    """Takes up to 25 events, on the same rules, and answers each as the single route would."""
    arrivals = [Arrival(entry.body.encode(), entry.trace_id or trace.id, entry.attempt) for entry in body.events]
    for index, arrival in enumerate(arrivals):
        if len(arrival.body) > MAX_EVENT_BYTES:
            raise TooLarge(f"events.{index}.body is larger than {MAX_EVENT_BYTES:,} bytes. Nothing was stored.")
    return BatchReply(items=service.inbox.receive(arrivals))


@ROUTES.add("GET", "/finance/v1/events/{eventId}", "finance")
def event(service: Finance, caller: Caller, params: EventParams) -> EventView:
    """What Finance decided about an event."""
    return service.queries.event(params.event_id, caller)


@ROUTES.add("GET", "/finance/v1/sources", "finance")
def sources(service: Finance, caller: Caller, params: SourceQuery) -> Page[SourceView]:
    """A tenant's sources, whatever their status. With `feeId`, the list shows every acknowledged write."""
    return service.queries.sources(params, caller)
