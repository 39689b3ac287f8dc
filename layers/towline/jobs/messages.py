"""The two messages of the queues. Both carry IDs only."""

from pydantic import TypeAdapter, ValidationError

from towline.model import EventId, Id, Model

TICKET_BYTES = 4


class RetryMessage(Model):
    """Asks an owner to work on a record. It counts only while its ticket is the record's, so that a record never
    has two live messages."""

    owner: str
    subject: EventId
    ticket: str


class DeadLetter(Model):
    owner: str
    case_id: Id


def read_message(body: str) -> RetryMessage | DeadLetter | None:
    try:
        return _MESSAGE.validate_json(body)
    except ValidationError:
        return None


_MESSAGE = TypeAdapter[RetryMessage | DeadLetter](RetryMessage | DeadLetter, config={"defer_build": True})
