"""The catalogue: written once, for every vessel. Items share records by a hash of their ID, so that 20,000 of them
take a few transactions, not hundreds."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from towline import exact_json
from towline.aws.records import Key, Record, joined
from towline.aws.table import Span
from towline.aws.work import Work
from towline.batching import batched
from towline.errors import Invalid, NotFound, Refused, TowlineError
from towline.model import Id, Input, Model, Page, Paging
from towline.paging import page_of, position_of
from towline.vessel.documents import CATALOGUE_ITEM, Types, body_text
from towline.vessel.packet import Revision
from towline.vessel.shore.depot import Depot
from towline.vessel.shore.erp_writes import changes_nothing, send
from towline.vessel.shore.logbook import CATALOGUE, head_key, head_of

DRAWERS = 512
DRAWERS_PER_TRANSACTION = 64
MAX_DRAWER_BYTES = 350_000
MAX_BULK_ITEMS = 50_000


class NewItem(Input):
    id: Id
    body: dict[str, Any]


class Bulk(Input):
    items: list[NewItem] = Field(max_length=MAX_BULK_ITEMS)


class Written(Model):
    written: int
    unchanged: int


class ItemView(Model):
    type: str = CATALOGUE_ITEM
    id: str
    revision: int
    body: dict[str, Any]


class Card(NamedTuple):
    revision: int
    position: int
    body: str


class Drawer(Record):
    KIND: ClassVar[str] = "drawer"

    number: int
    cards: dict[str, Card] = Field(default_factory=dict)

    @property
    def key(self) -> Key:
        return Key(CATALOGUE, joined(self.number))

    def view(self, item_id: str) -> ItemView:
        return ItemView(
            id=item_id, revision=self.cards[item_id].revision, body=exact_json.loads(self.cards[item_id].body)
        )


def _drawer_of(item_id: str) -> Drawer:
    return Drawer(number=zlib.crc32(item_id.encode()) % DRAWERS)


class Catalogue:
    def __init__(self, depot: Depot, types: Types) -> None:
        self._depot, self._table, self._types = depot, depot.table, types

    def write(self, items: Sequence[NewItem]) -> Written:
        """Checks every item before it writes any. If it is cut off, sending the same items again finishes it."""
        by_drawer: dict[int, dict[str, tuple[str, Any]]] = defaultdict(dict)
        for index, item in enumerate(items):
            drawer, text = by_drawer[_drawer_of(item.id).number], body_text(item.body)
            try:
                if item.id in drawer:
                    raise Invalid("This ID occurs twice.")
                drawer[item.id] = text, self._types.accept(CATALOGUE_ITEM, item.id, text, "erp")
            except TowlineError as error:
                raise Invalid(f"Item {index + 1} ({item.id}): {error}", code=error.code) from None
        groups, written = sorted(by_drawer.items()), 0
        for part in batched(groups, DRAWERS_PER_TRANSACTION):
            written += sum(self._table.change_each(self._fill, part))
        return Written(written=written, unchanged=len(items) - written)

    def _fill(self, work: Work, groups: Sequence[tuple[int, dict[str, tuple[str, Any]]]]) -> list[int]:
        work.load([head_key(CATALOGUE), *(Drawer(number=number).key for number, _ in groups)])
        position, changed = head_of(work, CATALOGUE).position + 1, dict[str, Card]()
        for number, items in groups:
            drawer, cards = work.get(Drawer, Drawer(number=number).key) or Drawer(number=number), {}
            for item_id, (text, body) in items.items():
                card = drawer.cards.get(item_id)
                if not (card and changes_nothing(work, CATALOGUE, card.position, card.body, body)):
                    cards[item_id] = Card(card.revision + 1 if card else 1, position, text)
            if cards:
                drawer = work.put(drawer.but(cards=drawer.cards | cards))
                if len(drawer.model_dump_json().encode()) > MAX_DRAWER_BYTES:
                    raise Refused("The catalogue is full: it holds about a million items of usual size.")
                changed |= cards
        if changed:
            revisions = [
                (Revision(type=CATALOGUE_ITEM, id=id, number=card.revision), card.body)
                for id, card in sorted(changed.items())
            ]
            send(work, self._depot, CATALOGUE, revisions)
        return [len(changed)]

    def get(self, item_id: str) -> ItemView:
        drawer = self._table.get(Drawer, _drawer_of(item_id).key)
        if drawer is None or item_id not in drawer.cards:
            raise NotFound("The catalogue has no item of this ID.")
        return drawer.view(item_id)

    def listed(self, paging: Paging) -> Page[ItemView]:
        after = position_of(paging) or ""

        def rows() -> Iterator[tuple[str, ItemView]]:
            for drawer in self._table.partition(Drawer, CATALOGUE, Span(after.partition("#")[0] or " ", fetch=20)):
                places = sorted((joined(drawer.number, item_id), item_id) for item_id in drawer.cards)
                yield from ((place, drawer.view(item_id)) for place, item_id in places if place > after)

        return page_of(rows(), paging.limit)
