"""Who did what, when and why. An entry commits with the change that it describes, and is never rewritten."""

from typing import ClassVar

from towline.access.caller import Caller
from towline.model import Input, Instant, Model, Page, Paging, Reason, Subject, iso
from towline.paging import page_of, position_of
from towline.store.records import IndexKey, Key, Record, joined
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

SHELF = "audit"


class Attribution(Model):
    """Who asked for an action, and why."""

    actor: str
    reason: str | None = None


class Reasoned(Input):
    reason: Reason

    def by(self, actor: str) -> Attribution:
        return Attribution(actor=actor, reason=self.reason)


AUTOMATIC = Attribution(actor="towline")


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


class AuditQuery(Paging):
    subject: Subject | None = None


class AuditEntry(AuditLine, Record):
    KIND: ClassVar[str] = "audit"

    @property
    def key(self) -> Key:
        return Key(audit_partition(self.subject), self.position)

    @property
    def spot(self) -> IndexKey:
        return IndexKey(SHELF, self.position)


def audit_partition(subject: str) -> str:
    return joined("audit", subject)


def audit(
    work: UnitOfWork,
    subject: str,
    action: str,
    by: Attribution = AUTOMATIC,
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
            actor=by.actor,
            reason=by.reason,
            code=code,
            detail=detail,
            tenant_id=tenant_id,
        )
    )


def audit_page(table: Table, query: AuditQuery, caller: Caller) -> Page[AuditLine]:
    """One subject's entries in order, or all of them, newest first."""
    key_range = KeyRange(after=position_of(query), backwards=query.subject is None, fetch=query.limit)
    if query.subject is None:
        entries = table.shelf(AuditEntry, [SHELF], key_range)
    else:
        entries = table.partition(AuditEntry, audit_partition(query.subject), key_range)
    rows = ((each.position, AuditLine(**dict(each)) if caller.sees(each.tenant_id) else None) for each in entries)
    return page_of(rows, query.limit)
