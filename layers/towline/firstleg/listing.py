"""The list of drafts and published fees."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import batched
from typing import Self

from pydantic import model_validator

from towline.access.caller import Caller
from towline.budgets import UPGRADE_REQUEST_SECONDS
from towline.cases.links import PARENTS, Link, links_from
from towline.contract.codes import Code
from towline.errors import Unavailable
from towline.firstleg.model import Fee, Version
from towline.firstleg.outbox import OutboxItem
from towline.firstleg.store import fee_key, outbox_key, version_key
from towline.firstleg.views import FeeRow, FeeState
from towline.model import Id, Page, Paging
from towline.paging import page_of, position_of
from towline.store.records import Key, joined, shards
from towline.store.table import KeyRange, Table

FEES_PER_READ = 100
_NO_REFUSAL = (
    Code.OK,
    Code.DUPLICATE,
    Code.SOURCE_MISSING,
    Code.FIRSTLEG_BEHIND,
)  # Finance asks again for the last two


class FeeQuery(Paging):
    tenant_id: Id | None = None
    inbound_id: Id | None = None
    container_id: Id | None = None
    customer_id: Id | None = None
    state: FeeState | None = None

    @model_validator(mode="after")
    def _has_one_parent(self) -> Self:
        if self.inbound_id and self.container_id:
            raise ValueError("give inboundId or containerId, not both")
        return self

    def matches(self, row: FeeRow) -> bool:
        return self.customer_id in (None, row.customer_id, row.customer_name) and self.state in (None, row.state)


class FeeList:
    def __init__(self, table: Table, upgraded: Callable[[datetime], bool]) -> None:
        self._table, self._upgraded = table, upgraded

    def page(self, query: FeeQuery, caller: Caller) -> Page[FeeRow]:
        """In order of tenant, parent and ID."""
        only = caller.within(query.tenant_id).tenant_id
        if not self._upgraded(self._table.clock.after(UPGRADE_REQUEST_SECONDS)):
            raise Unavailable("The fees that an earlier release stored are still being indexed. Try again in a minute.")

        def rows() -> Iterator[tuple[str, FeeRow | None]]:
            for links in batched(self._links(query, only), min(query.limit + 1, FEES_PER_READ)):
                for link, row in zip(links, self._rows(links), strict=True):
                    yield link.position, row if row and query.matches(row) else None

        return page_of(rows(), query.limit)

    def _links(self, query: FeeQuery, only: str | None) -> Iterable[Link]:
        after = position_of(query)
        if not (parent_id := query.inbound_id or query.container_id):
            key_range = KeyRange.under(joined(only, "") if only else "", after=after, fetch=query.limit)
            return self._table.index(Link, shards(PARENTS), key_range)
        kind = "INBOUND" if query.inbound_id else "CONTAINER"
        links = (each for each in links_from(self._table, parent_id, "parent") if each.to.source_type == kind)
        own = (each for each in links if only in (None, each.tenant_id) and each.position > (after or ""))
        return sorted(own, key=lambda each: each.position)

    def _rows(self, links: Sequence[Link]) -> list[FeeRow | None]:
        keys = [fee_key(each.to.source_type or "", each.to.id) for each in links]
        fees = self._table.get_many(Fee, keys)
        latest = {key: version_key(fee.address.at(fee.version)) for key, fee in fees.items() if fee.version}
        versions = self._table.get_many(Version, latest.values())
        events = {key: outbox_key((each.voided or each.published).event_id) for key, each in versions.items()}
        items = self._table.get_many(OutboxItem, events.values())

        def row(link: Link, key: Key) -> FeeRow | None:
            fee = fees.get(key)
            if fee is None or (fee.draft.tenant_id, fee.address.parent_id) != (link.tenant_id, link.id):
                return None
            version = versions.get(latest[key]) if fee.version else None
            return _row(fee, version, items.get(events[latest[key]]) if version else None)

        return list(map(row, links, keys, strict=True))


def _state(item: OutboxItem) -> FeeState:
    is_refused = item.status == "DELIVERED" and item.code not in (None, *_NO_REFUSAL)
    return "REJECTED" if is_refused else item.status


def _row(fee: Fee, version: Version | None, item: OutboxItem | None) -> FeeRow:
    terms = version.terms if version else fee.draft
    lacking: FeeState = "MISSING" if fee.version else "DRAFT"
    return FeeRow(
        source_type=fee.address.source_type,
        parent_id=fee.address.parent_id,
        fee_id=fee.address.fee_id,
        fee_version=fee.version or None,
        publication_status=version.publication_status if version else "UNPUBLISHED",
        state=_state(item) if item else lacking,
        code=item.code if item else None,
        tenant_id=terms.tenant_id,
        customer_id=terms.customer_id,
        customer_name=terms.customer_name,
        fee_item_name=terms.fee_item_name,
        direction=terms.direction,
        business_date=terms.business_date,
        currency=terms.currency,
        total_amount=str(terms.total_amount),
    )
