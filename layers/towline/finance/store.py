"""Where Finance's records are kept, and how its sources are listed."""

from towline.finance.holds import Supplier
from towline.finance.inbox_record import DisplacedRecord, InboxRecord
from towline.finance.model import FeeHead, FeeName, PastSource, Period, PeriodCopy, Source, Standing, Tenant
from towline.finance.reversals import Reversal
from towline.model import digest, iso
from towline.store.records import IndexKey, Key, due_index_key, joined, stored_as

PERIOD = Key("period")
PERIOD_COPIES = 32
TENANTS, SUPPLIERS = "tenants", "suppliers"


def period_copy_key(number: int) -> Key:
    return Key(joined("period", number))


def inbox_key(event_id: str) -> Key:
    return Key(joined("inbox", event_id))


def head_key(source_type: str, fee_id: str) -> Key:
    return Key(joined("fee", source_type, fee_id), "head")


def source_key(source_type: str, fee_id: str, version: int) -> Key:
    return Key(head_key(source_type, fee_id).pk, joined("version", version))


def reversal_key(source_id: str) -> Key:
    return Key(joined("reversal", source_id))


def tenant_key(tenant_id: str) -> Key:
    return Key(TENANTS, joined("tenant", tenant_id))


def supplier_key(supplier_id: str) -> Key:
    return Key(SUPPLIERS, joined("supplier", supplier_id))


def supplier_key_of(record: FeeHead | PastSource) -> Key | None:
    source = record.source
    return supplier_key(source.counterparty_id) if source and source.direction == "PAYABLE" else None


def sources_partition(tenant_id: str, standing: Standing) -> str:
    return joined("sources", tenant_id, standing)


def source_position(fee: FeeName, source: Source) -> str:
    """Orders a tenant's sources the way that a clerk bills them."""
    day = fee.posting_date(source).isoformat()
    return joined(source.direction, source.counterparty_id, day, fee.source_type, fee.fee_id, source.version)


def _source_index_key(record: FeeHead | PastSource) -> IndexKey | None:
    if record.source is None:
        return None
    return IndexKey(sources_partition(record.tenant_id, record.standing), source_position(record, record.source))


def reversals_partition(tenant_id: str, status: str) -> str:
    return joined("reversals", tenant_id, status)


def reversal_position(task: Reversal) -> str:
    return joined(iso(task.opened_at), digest(task.source_id, 16))


stored_as(
    InboxRecord,
    "inbox",
    lambda it: inbox_key(it.event_id),
    lambda it: due_index_key(it.status, it.event_id, it.due, it.received_at),
)
stored_as(
    DisplacedRecord,
    "displaced",
    lambda it: Key(inbox_key(it.event_id).pk, joined("displaced", iso(it.decided_at), it.lease_token)),
)
stored_as(FeeHead, "head", lambda it: head_key(it.source_type, it.fee_id), _source_index_key)
stored_as(PastSource, "source", lambda it: source_key(it.source_type, it.fee_id, it.source.version), _source_index_key)
stored_as(
    Reversal,
    "reversal",
    lambda it: reversal_key(it.source_id),
    lambda it: IndexKey(reversals_partition(it.tenant_id, it.status), reversal_position(it)),
)
stored_as(Period, "period", lambda _: PERIOD)
stored_as(PeriodCopy, "period-copy", lambda it: period_copy_key(it.number))
stored_as(Tenant, "tenant", lambda it: tenant_key(it.tenant_id))
stored_as(Supplier, "supplier", lambda it: supplier_key(it.supplier_id))
