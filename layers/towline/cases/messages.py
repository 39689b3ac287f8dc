"""The two messages of the queues. Both carry IDs only."""

from pydantic import Field, TypeAdapter, ValidationError

from towline.model import EventId, Id, Model


class RetryMessage(Model):
    """Says that a job may be due. It counts only while its lease token is the job's, so that a job never has two
    live messages."""

    schedule: str = Field(alias="owner")
    subject: EventId
    lease_token: str = Field(alias="ticket")


class DeadLetter(Model):
    owner: str
    case_id: Id


def read_message(body: str) -> RetryMessage | DeadLetter | None:
    try:
        return _MESSAGE.validate_json(body)
    except ValidationError:
        return None


_MESSAGE = TypeAdapter[RetryMessage | DeadLetter](RetryMessage | DeadLetter, config={"defer_build": True})
