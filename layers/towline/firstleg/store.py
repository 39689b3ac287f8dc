"""Where Firstleg's records are kept."""

from towline.contract.envelope import FeeRef
from towline.firstleg.model import Fee, LostFee, Sequence, Version
from towline.firstleg.outbox import OutboxItem
from towline.store.records import Key, due_index_key, joined, stored_as


def fee_key(source_type: str, fee_id: str) -> Key:
    return Key(joined("fee", source_type, fee_id), "head")


def version_key(fee: FeeRef) -> Key:
    return Key(fee_key(fee.source_type, fee.fee_id).pk, joined("version", fee.fee_version))


def sequence_key(source_type: str, parent_id: str) -> Key:
    return Key(joined("sequence", source_type, parent_id))


def lost_fee_key(source_type: str, fee_id: str) -> Key:
    return Key(joined("lost-fee", source_type, fee_id))


def outbox_key(event_id: str) -> Key:
    return Key(joined("outbox", event_id))


stored_as(Fee, "fee", lambda fee: fee_key(fee.address.source_type, fee.address.fee_id))
stored_as(LostFee, "lost-fee", lambda it: lost_fee_key(it.versions[0].fee.source_type, it.versions[0].fee.fee_id))
stored_as(Version, "version", lambda version: version_key(version.fee))
stored_as(Sequence, "sequence", lambda sequence: sequence_key(sequence.source_type, sequence.parent_id))
stored_as(
    OutboxItem,
    "outbox",
    lambda item: outbox_key(item.event_id),
    lambda item: due_index_key(item.status, item.event_id, item.due, item.created_at),
)
