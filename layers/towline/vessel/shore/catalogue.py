"""The catalogue: written once, for every vessel."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from towline import exact_json
from towline.budgets import CATALOGUE_MERGE_SECONDS
from towline.errors import Invalid, NotFound, TowlineError
from towline.model import Id, Input, Model, Page, Paging
from towline.paging import BAD_CURSOR, page_of, position_of
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.codes import Code
from towline.vessel.documents.types import CATALOGUE_ITEM, Types, body_text
from towline.vessel.protocol.releases import version_for
from towline.vessel.shore.blob_store import BlobStore
from towline.vessel.shore.catalogue_layers import CatalogueLayers, Item, in_packets
from towline.vessel.shore.erp_packets import has_body, is_in_doubt, send
from towline.vessel.shore.log_store import CATALOGUE, head_of

MAX_BULK_ITEMS = 50_000
MAX_ITEM_BYTES = 16 * 1024
NO_SUCH_ITEM = "The catalogue has no item of this ID."
_AFTER = "id:"


class NewItem(Input):
    id: Id
    body: dict[str, Any]


class NewItems(Input):
    items: list[NewItem] = Field(max_length=MAX_BULK_ITEMS)


class Written(Model):
    written: int
    unchanged: int
    still_cancelled: int
    """Of the unchanged: they were cancelled with this very content, and stay so."""
    revived: int
    """Of the written: they were cancelled, and are live again."""


class ItemView(Model):
    type: str = CATALOGUE_ITEM
    id: str
    revision: int
    body: dict[str, Any]
    cancelled: bool
    cancel_reason: str | None


def _view(item: Item) -> ItemView:
    body, reason = exact_json.loads(item.body), item.cancelled
    return ItemView(id=item.id, revision=item.revision, body=body, cancelled=bool(reason), cancel_reason=reason)


class Catalogue:
    def __init__(self, blobs: BlobStore, types: Types) -> None:
        self._blobs, self._table, self._types = blobs, blobs.table, types
        self.layers = CatalogueLayers(blobs)

    def write(self, items: Sequence[NewItem], revive: bool = False) -> Written:
        """All of them, or none. Without `revive`, the same content leaves an item cancelled."""
        texts: dict[str, str] = {}
        for index, item in enumerate(items):
            try:
                if item.id in texts:
                    raise Invalid("This ID occurs twice.")
                texts[item.id] = self._accepted(item)
            except TowlineError as error:
                raise Invalid(f"Item {index + 1} ({item.id}): {error}", code=error.code) from None

        def commit(work: UnitOfWork) -> Written:
            head_of(work, CATALOGUE)  # first, since its condition vouches for what is read next
            known, changed, still_cancelled, revived = self.layers.found(texts), [], 0, 0
            for item_id, text in sorted(texts.items()):
                if (last := known.get(item_id)) is None:
                    changed.append(Item(item_id, 1, 0, None, text))
                elif (revive and last.cancelled) or not has_body(last.body, text):
                    changed.append(Item(item_id, last.revision + 1, 0, None, text))
                    revived += bool(last.cancelled)
                elif is_in_doubt(work, CATALOGUE, last.position):
                    changed.append(last._replace(revision=last.revision + 1))
                else:
                    still_cancelled += bool(last.cancelled)
            self._send(work, changed)
            unchanged = len(items) - len(changed)
            return Written(written=len(changed), unchanged=unchanged, still_cancelled=still_cancelled, revived=revived)

        return self._table.change(commit)

    def cancel(self, item_id: str, reason: str) -> None:
        def commit(work: UnitOfWork) -> None:
            head_of(work, CATALOGUE)
            if (last := self.layers.found([item_id]).get(item_id)) is None:
                raise NotFound(NO_SUCH_ITEM)
            if not last.cancelled or is_in_doubt(work, CATALOGUE, last.position):
                self._send(work, [last._replace(revision=last.revision + 1, cancelled=last.cancelled or reason)])

        self._table.change(commit)

    def _accepted(self, item: NewItem) -> str:
        if len((text := body_text(item.body)).encode()) > MAX_ITEM_BYTES:
            raise Invalid("An item has at most 16 KB.", code=Code.OVER_LIMIT)
        self._types.accept(CATALOGUE_ITEM, item.id, text, "erp")
        return text

    def _send(self, work: UnitOfWork, items: list[Item]) -> None:
        """What 0.1.0 cannot read has packets of its own, so that it holds up nothing else."""
        by_version = defaultdict[int, list[Item]](list)
        for item in items:
            revision, text = item.as_sent(with_position=False)
            by_version[version_for(revision, exact_json.loads(text), self._types)].append(item)
        for version, same in by_version.items():
            for some in in_packets(same):
                send(work, self._blobs, CATALOGUE, [item.as_sent(with_position=False) for item in some], version)
        if items:
            work.afterwards(lambda: self.layers.merge(work.clock.after(CATALOGUE_MERGE_SECONDS)))

    def get(self, item_id: str) -> ItemView:
        if not (found := self.found([item_id])):
            raise NotFound(NO_SUCH_ITEM)
        return found[0]

    def found(self, item_ids: Sequence[str]) -> list[ItemView]:
        return list(map(_view, self.layers.found(item_ids).values()))

    def listed(self, paging: Paging) -> Page[ItemView]:
        if not (position := position_of(paging) or _AFTER).startswith(_AFTER):
            raise Invalid(BAD_CURSOR)
        items = self.layers.after(position.removeprefix(_AFTER))
        return page_of(((_AFTER + item.id, _view(item)) for item in items), paging.limit)
