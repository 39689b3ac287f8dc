"""Who did what, when and why. An entry commits with the change that it describes, and is never rewritten."""

from typing import ClassVar

from towline.aws.records import Key, Record, Spot, joined
from towline.aws.work import Work
from towline.model import Input, Instant, Model, Reason, iso

SHELF = "audit"


class Order(Model):
    """Who asked for an action, and why."""

    actor: str
    reason: str | None = None


class Because(Input):
    reason: Reason

    def order(self, actor: str) -> Order:
        return Order(actor=actor, reason=self.reason)


AUTOMATIC = Order(actor="towline")


class AuditLine(Model):
    entry_id: str
    at: Instant
    subject: str
    action: str
    actor: str
    reason: str | None = None
    code: str | None = None
    detail: str | None = None
    tenant_id: str | None = None

    @property
    def position(self) -> str:
        return f"{iso(self.at)}#{self.entry_id}"


class AuditEntry(AuditLine, Record):
    KIND: ClassVar[str] = "audit"

    @property
    def key(self) -> Key:
        return Key(audit_partition(self.subject), self.position)

    @property
    def spot(self) -> Spot:
        return Spot(SHELF, self.position)


def audit_partition(subject: str) -> str:
    return joined("audit", subject)


def audit(
    work: Work,
    subject: str,
    action: str,
    order: Order = AUTOMATIC,
    *,
    tenant_id: str | None = None,
    code: str | None = None,
    detail: str | None = None,
) -> None:
    work.put(
        AuditEntry(
            entry_id=work.clock.random_id(),
            at=work.clock.now(),
            subject=subject,
            action=action,
            actor=order.actor,
            reason=order.reason,
            code=code,
            detail=detail,
            tenant_id=tenant_id,
        )
    )
