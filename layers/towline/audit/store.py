"""An entry commits with the change that it describes, and is never rewritten."""

from collections.abc import Iterable

from towline.access.caller import Caller
from towline.audit.model import AUTOMATIC, Attribution, AuditEntry, AuditLine, AuditQuery
from towline.model import Page
from towline.paging import merged, page_of, position_of
from towline.store.records import IndexKey, Key, joined, stored_as
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

AUDIT = "audit"

stored_as(
    AuditEntry,
    "audit",
    lambda entry: Key(joined(AUDIT, entry.subject), entry.position),
    lambda entry: IndexKey(AUDIT, entry.position),
)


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
        entries = table.index(AuditEntry, [AUDIT], key_range)
    else:
        entries = table.partition(AuditEntry, joined(AUDIT, query.subject), key_range)
    rows = ((each.position, AuditLine.part_of(each) if caller.sees(each.tenant_id) else None) for each in entries)
    return page_of(rows, query.limit)


def merged_audit(pages: Iterable[Page[AuditLine]], query: AuditQuery) -> Page[AuditLine]:
    return merged(list(pages), lambda line: line.position, query.limit, backwards=query.subject is None)
