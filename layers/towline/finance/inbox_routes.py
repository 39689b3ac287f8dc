"""The HTTP routes by which events reach Finance."""

from towline.contract.delivery import BATCH_PATH, EVENT_PATH, MAX_BATCH_BYTES, Batch, BatchReply, Consumed
from towline.contract.envelope import MAX_EVENT_BYTES, Envelope
from towline.errors import TooLarge
from towline.finance.arrival import Arrival
from towline.finance.inbox import Inbox
from towline.web.routes import HttpReply, Routes, Trace

ROUTES = Routes()


@ROUTES.add("POST", EVENT_PATH, "service", max_body_bytes=MAX_EVENT_BYTES, takes=Envelope, gives=Consumed)
def receive_event(service: Inbox, trace: Trace, body: bytes) -> HttpReply:
    """Takes one fee event. A duplicate gets the first answer, with `"replay": "FIN-EVT-001"` beside it."""
    [reply] = service.receive([Arrival(body, trace.id, trace.attempt)])
    beside = {"replay": reply.replay} if reply.replay else {}
    return HttpReply(reply.data, reply.code, reply.message, reply.http_status, beside)


@ROUTES.add("POST", BATCH_PATH, "service", max_body_bytes=MAX_BATCH_BYTES)
def receive_events(service: Inbox, trace: Trace, body: Batch) -> BatchReply:
    """Takes up to 25 events, on the same rules, and answers each as the single route would."""
    arrivals = [Arrival(entry.body.encode(), entry.trace_id or trace.id, entry.attempt) for entry in body.events]
    for index, arrival in enumerate(arrivals):
        if len(arrival.body) > MAX_EVENT_BYTES:
            raise TooLarge(f"events.{index}.body is larger than {MAX_EVENT_BYTES:,} bytes. Nothing was stored.")
    return BatchReply(items=service.receive(arrivals))
