"""An audit entry, and whom it is attributed to."""

from towline.model import Input, Instant, Model, Paging, Reason, Record, Subject, iso


class Attribution(Model):
    """Who asked for an action, and why."""

    actor: str
    reason: str | None = None


AUTOMATIC = Attribution(actor="towline")


class MaybeReasoned(Input):
    reason: Reason | None = None

    def by(self, actor: str) -> Attribution:
        return Attribution(actor=actor, reason=self.reason)


class Reasoned(MaybeReasoned):
    reason: Reason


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
    pass


class AuditQuery(Paging):
    subject: Subject | None = None
