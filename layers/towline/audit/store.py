"""An entry commits with the change that it describes, and what it says never changes."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from towline.access.caller import Caller
from towline.audit.model import AUTOMATIC, Attribution, AuditEntry, AuditLine, AuditQuery, Bookmark
from towline.model import Model, Page
from towline.paging import merged, page_of, position_of
from towline.store.records import IndexKey, Key, joined, shard_of, shards, stored_as
from towline.store.table import WHOLE, KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

AUDIT, UNJOURNALED = "audit", "UNJOURNALED"
BOOKMARK = Key("journal")


def entry_key(line: AuditLine) -> Key:
    return Key(joined(AUDIT, line.subject), line.position)


stored_as(
    AuditEntry,
    "audit",
    entry_key,
    lambda entry: IndexKey(shard_of(UNJOURNALED, entry.entry_id) if entry.waiting else AUDIT, entry.position),
)
stored_as(Bookmark, "bookmark", lambda _: BOOKMARK)


def audit(
    work: UnitOfWork,
    subject: str,
    action: str,
    by: Attribution = AUTOMATIC,
    *,
    tenant_id: str | None = None,
    code: str | None = None,
    detail: str | None = None,
    facts: Model | None = None,
    attached: Iterable[Key] = (),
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
            facts=facts.model_dump_json(exclude_defaults=True) if facts else None,
            attached=tuple(attached),
            waiting=True,
        )
    )


def entries_about(table: Table, subject: str, key_range: KeyRange = WHOLE) -> Iterator[AuditEntry]:
    return table.partition(AuditEntry, joined(AUDIT, subject), key_range)


def audit_page(table: Table, query: AuditQuery, caller: Caller) -> Page[AuditLine]:
    """One subject's entries in order, or all of them, newest first."""
    key_range = KeyRange(after=position_of(query), backwards=query.subject is None, fetch=query.limit)
    if query.subject is None:
        entries = table.index(AuditEntry, [*shards(UNJOURNALED), AUDIT], key_range)
    else:
        entries = entries_about(table, query.subject, key_range)
    once_each = (next(copies) for _, copies in groupby(entries, entry_key))  # one may move between the partitions
    rows = ((each.position, AuditLine.part_of(each) if caller.sees(each.tenant_id) else None) for each in once_each)
    return page_of(rows, query.limit)


def merged_audit(pages: Iterable[Page[AuditLine]], query: AuditQuery) -> Page[AuditLine]:
    return merged(list(pages), lambda line: line.position, query.limit, backwards=query.subject is None)
