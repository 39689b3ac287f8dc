"""A change to a fee as one message, as a batch and an outbox table carry it, and what became of it."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from towline import exact_json
from towline.contract.codes import Code
from towline.contract.envelope import FeeVersion
from towline.errors import Invalid
from towline.firstleg.model import Draft, FeeAddress
from towline.model import Id, Input, Model, Name, Reason

ROW_REFUSED = "ROW_REFUSED"
"""The kind of a case."""
MAX_CHANGES = 200
MAX_BATCH_BYTES = 4 * 1024 * 1024
MAX_MESSAGE_CHARACTERS = 32 * 1024

ChangeStatus = Literal["APPLIED", "REPEATED", "WAITING", "REFUSED", "UNTRIED"]


class OutboxMessage(Input):
    """One change to one fee, which names either `inboundId` or `containerId`."""

    action: Literal["publish", "adjust", "void"]
    inbound_id: Id | None = None
    container_id: Id | None = None
    fee_id: Id
    version: FeeVersion = Field(description="1 to publish, the new version to adjust, and the current one to void")
    fee: Draft | None = Field(default=None, description="The whole fee. A void has none.")
    reason: Reason | None = Field(default=None, description="Needed to adjust and to void")

    @model_validator(mode="after")
    def _fits_its_action(self) -> Self:
        is_first = self.action not in ("adjust", "void")
        if (self.inbound_id is None) == (self.container_id is None):
            raise ValueError("give either inboundId or containerId")
        if self.action != "void" and is_first != (self.version == 1):
            raise ValueError("version: a fee is published as version 1, and adjusted to 2 and above")
        if (self.fee is None) != (self.action == "void"):
            raise ValueError("fee: a void has none, and every other change has the whole fee")
        if not is_first and self.reason is None:
            raise ValueError(f"reason: needed to {self.action} a fee")
        return self

    @property
    def address(self) -> FeeAddress:
        kind: Literal["INBOUND", "CONTAINER"] = "INBOUND" if self.inbound_id else "CONTAINER"
        return FeeAddress(source_type=kind, parent_id=self.inbound_id or self.container_id or "", fee_id=self.fee_id)

    @property
    def turn(self) -> tuple[int, bool]:
        """A fee's changes take effect in this order."""
        return self.version, self.action == "void"


class FeeChange(OutboxMessage):
    """The same, but it may also save a draft, as version 1."""

    action: Literal["draft", "publish", "adjust", "void"]  # type: ignore[assignment]


def read_change[M: OutboxMessage](kind: type[M], given: Any) -> M:
    """Takes an object, or its JSON as text."""
    if isinstance(given, str):
        if len(given) > MAX_MESSAGE_CHARACTERS:
            message = f"The message is longer than {MAX_MESSAGE_CHARACTERS:,} characters. Only its start is kept."
            raise Invalid(message, code=Code.INVALID_FEE)
        try:
            given = exact_json.loads(given, "The message")
        except Invalid as error:
            raise Invalid(str(error), code=Code.INVALID_FEE) from None
    if not isinstance(given, dict):
        raise Invalid("The message must be a JSON object.", code=Code.INVALID_FEE)
    return kind.read(given, Code.INVALID_FEE)


class FeeChanges(Input):
    changes: list[Annotated[FeeChange | str, Field(description="An object, or its JSON as text")]] = Field(
        max_length=MAX_CHANGES
    )
    dry_run: bool = False
    outbox: Name | None = Field(default=None, description="A relay names its table. A refused change then gets a case.")


class UncheckedChanges(FeeChanges):
    """Each change is checked by itself, so that a bad one spoils no other."""

    changes: list[Any] = Field(max_length=MAX_CHANGES)


class ChangeResult(Model):
    status: ChangeStatus
    """WAITING: an earlier version has not come yet. It and UNTRIED stored nothing, so send those again."""
    code: str = Code.OK
    message: str = "ok"
    event_id: str | None = None
    case_id: str | None = None


class ChangeResults(Model):
    results: list[ChangeResult]
    """One for each change, in order."""


class OutboxName(Input):
    name: Name


class OutboxReport(OutboxName):
    database: Name | None = Field(default=None, description="Tells apart two tables that were given one name")
    rows: int = Field(strict=True, ge=0, lt=2**53)
    oldest_row: int | None = Field(default=None, strict=True, gt=-(2**63), lt=2**63)
    why: str | None = Field(default=None, max_length=1000, description="Why that row waits")
