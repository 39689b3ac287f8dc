"""Tells listeners of every change to an item in ministack's tables."""

from collections.abc import Callable
from typing import Any

from ministack.services import dynamodb

Table = dict[str, Any]
Item = dict[str, Any]


def on_change(listener: Callable[[Table, str, str, Item | None, Item | None], None]) -> None:
    """The listener gets the table, the two keys, and the item before and after."""

    def telling(change: Callable[..., Item | None]) -> Callable[..., Item | None]:
        def changed(table: Table, pk: str, sk: str, *after: Item) -> Item | None:
            before = change(table, pk, sk, *after)
            listener(table, pk, sk, before, after[0] if after else None)
            return before

        return changed

    dynamodb._set_item, dynamodb._remove_item = telling(dynamodb._set_item), telling(dynamodb._remove_item)
