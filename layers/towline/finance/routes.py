"""Finance's HTTP routes for events and sources."""

from towline.access.caller import Caller
from towline.contract.delivery import BATCH_PATH, EVENT_PATH, MAX_BATCH_BYTES, Batch, BatchReply, Consumed
from towline.contract.envelope import MAX_EVENT_BYTES, Envelope
from towline.errors import TooLarge
from towline.finance.arrival import Arrival
from towline.finance.inbox import Inbox
from towline.finance.queries import EventView, Queries, SourceQuery, SourceView
from towline.model import EventId, Input, Page
from towline.web.routes import HttpReply, Routes, Trace

INBOX_ROUTES, ROUTES = Routes(), Routes()


class EventParams(Input):
    event_id: EventId


@INBOX_ROUTES.add("POST", EVENT_PATH, "service", max_body_bytes=MAX_EVENT_BYTES, takes=Envelope, gives=Consumed)
def receive_event(service: Inbox, trace: Trace, body: bytes) -> HttpReply:
    """Takes one fee event. A duplicate gets the first answer, with `"replay": "FIN-EVT-001"` beside it."""
    [reply] = service.receive([Arrival(body, trace.id, trace.attempt)])
    beside = {"replay": reply.replay} if reply.replay else {}
    return HttpReply(reply.data, reply.code, reply.message, reply.http_status, beside)


@INBOX_ROUTES.add("POST", BATCH_PATH, "service", max_body_bytes=MAX_BATCH_BYTES)
def receive_events(service: Inbox, trace: Trace, body: Batch) -> BatchReply:
    """Takes up to 25 events, on the same rules, and answers each as the single route would."""
    arrivals = [Arrival(entry.body.encode(), entry.trace_id or trace.id, entry.attempt) for entry in body.events]
    for index, arrival in enumerate(arrivals):
        if len(arrival.body) > MAX_EVENT_BYTES:
            raise TooLarge(f"events.{index}.body is larger than {MAX_EVENT_BYTES:,} bytes. Nothing was stored.")
    return BatchReply(items=service.receive(arrivals))


@ROUTES.add("GET", "/finance/v1/events/{eventId}", "finance")
def event(service: Queries, caller: Caller, params: EventParams) -> EventView:
    """What Finance decided about an event."""
    return service.event(params.event_id, caller)


@ROUTES.add("GET", "/finance/v1/sources", "finance")
def sources(service: Queries, caller: Caller, params: SourceQuery) -> Page[SourceView]:
    """A tenant's sources, whatever their status. With `feeId`, the list shows every acknowledged write."""
    return service.sources(params, caller)
