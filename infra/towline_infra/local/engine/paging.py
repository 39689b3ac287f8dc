"""Makes a page of a Query or Scan cost a page.

ministack sorts and tests a whole partition for each page. Here the keys of a large partition are kept in order, and
ministack is shown a table that holds only the items from which the page can come. It still decides the reply.
"""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any
from zlib import crc32

from ministack.services import dynamodb

from towline_infra.local.engine.changes import Item, Table, on_change

SMALL_PARTITION_ITEMS = 50  # not worth keeping in order

Request = dict[str, Any]
Row = tuple[str, str, str]  # the value that orders it, then its pk and sk

_KEY_CONDITION = re.compile(
    r"(?P<partition>#?\w+) = :\w+(?: AND (?:"
    r"begins_with\(#?\w+, ?(?P<prefix>:\w+)\)"
    r"|#?\w+ BETWEEN (?P<low>:\w+) AND (?P<high>:\w+)"
    r"|#?\w+ (?P<comparison>[<>]=?|=) (?P<bound>:\w+)))?"
)


@dataclass(frozen=True)
class _Order:
    """The attributes that group and order a table's or an index's items. A Scan groups by none."""

    group: str | None
    sort: str

    def row(self, table: Table, item: Item) -> Row:
        return item[self.sort]["S"], item[table["pk_name"]]["S"], item[table["sk_name"]]["S"]

    def partition(self, item: Item | None) -> str | None:
        if item is None or self.sort not in item:
            return None
        value: str | None = item.get(self.group, {}).get("S") if self.group else ""
        return value


def narrow_pages() -> None:
    dynamodb._query = partial(_answer, dynamodb._query, _query_rows)
    dynamodb._scan = partial(_scan, dynamodb._scan)
    on_change(_keep_in_order)


def _answer(
    answer: Callable[[Request], Any], find: Callable[[Table, Request], Iterable[Row] | None], request: Request
) -> Any:
    name = request.get("TableName")
    try:
        table = dynamodb._tables[name]
        rows = find(table, request)
        items = None if rows is None else _page(table, rows, request.get("Limit"))
    except KeyError, TypeError:  # keys that are not strings, or a wrong request, which is ministack's to refuse
        items = None
    if items is None:
        return answer(request)
    dynamodb._tables[name] = {**table, "items": items, dynamodb._INDEX_MEMBERS: None}
    try:
        return answer(request)
    finally:
        dynamodb._tables[name] = table


def _page(table: Table, rows: Iterable[Row], limit: int | None) -> dict[str, dict[str, Item]]:
    items: dict[str, dict[str, Item]] = {}
    size = 0
    for count, (_, pk, sk) in enumerate(rows, 1):
        item = items.setdefault(pk, {})[sk] = table["items"][pk][sk]
        size += dynamodb._item_size_bytes(item)
        if count == limit or size > dynamodb._DDB_PAGE_SIZE_BYTES:
            break
    return items


def _scan(answer: Callable[[Request], Any], request: Request) -> Any:
    """The rows of a segment are chosen here, so ministack is asked for no segment."""
    segment, of = request.get("Segment", 0), request.get("TotalSegments", 1)
    if "IndexName" in request or not 0 <= segment < of:
        return answer(request)

    def find(table: Table, request: Request) -> Iterable[Row]:
        order = _Order(None, table["pk_name"])
        rows = _ordered(table, order, "", ((pk, sk) for pk, partition in table["items"].items() for sk in partition))
        return (
            row for row in _walk(table, order, rows, 0, len(rows), request) if crc32(row[1].encode()) % of == segment
        )

    return _answer(answer, find, {name: value for name, value in request.items() if "Segment" not in name})


def _query_rows(table: Table, request: Request) -> Iterable[Row] | None:
    condition = _KEY_CONDITION.fullmatch(request["KeyConditionExpression"])
    index = request.get("IndexName")
    group, sort, _ = dynamodb._resolve_index_keys(table, index)
    names, values = request.get("ExpressionAttributeNames", {}), request["ExpressionAttributeValues"]
    if not condition or names.get(condition["partition"], condition["partition"]) != group:
        return None
    if index and (dynamodb._index_def(table, index) or {})["Projection"]["ProjectionType"] != "ALL":
        return None  # its pages are measured by the projected attributes
    partition = dynamodb._extract_pk_from_condition(condition.string, values, names, group)
    members = (dynamodb._index_members(table)[index] if index else table["items"]).get(partition, ())
    if len(members) <= SMALL_PARTITION_ITEMS:
        return None
    order = _Order(group, sort)
    rows = _ordered(table, order, partition, members if index else ((partition, sk) for sk in members))

    def before(group: str) -> int:
        return bisect_left(rows, values[condition[group]]["S"], key=itemgetter(0))

    def after(group: str) -> int:
        return bisect_right(rows, values[condition[group]]["S"], key=itemgetter(0))

    start, end = 0, len(rows)
    if condition["prefix"]:
        prefix = values[condition["prefix"]]["S"]
        start, end = before("prefix"), bisect_right(rows, prefix, key=lambda row: row[0][: len(prefix)])
    elif condition["low"]:
        start, end = before("low"), after("high")
    elif condition["comparison"]:
        first, past = before("bound"), after("bound")
        ranges = {"=": (first, past), "<": (0, first), "<=": (0, past), ">": (past, end), ">=": (first, end)}
        start, end = ranges[condition["comparison"]]
    return _walk(table, order, rows, start, end, request)


def _walk(table: Table, order: _Order, rows: list[Row], start: int, end: int, request: Request) -> Iterable[Row]:
    forward = request.get("ScanIndexForward", True)
    if cursor := request.get("ExclusiveStartKey"):
        if forward:
            start = max(start, bisect_right(rows, order.row(table, cursor)))
        else:
            end = min(end, bisect_left(rows, order.row(table, cursor)))
    positions = range(start, end)
    return (rows[position] for position in (positions if forward else reversed(positions)))


def _ordered(table: Table, order: _Order, partition: str, keys: Iterable[tuple[str, str]]) -> list[Row]:
    partitions: dict[str, list[Row]] = table.setdefault("ordered", {}).get(order, {})
    if partition not in partitions:
        partitions[partition] = sorted(order.row(table, table["items"][pk][sk]) for pk, sk in keys)
        table["ordered"][order] = partitions
    return partitions[partition]


def _keep_in_order(table: Table, _pk: str, _sk: str, before: Item | None, after: Item | None) -> None:
    for order, partitions in table.get("ordered", {}).items():
        if before and (rows := partitions.get(order.partition(before))) is not None:
            del rows[bisect_left(rows, order.row(table, before))]
        if after and (rows := partitions.get(order.partition(after))) is not None:
            insort(rows, order.row(table, after))
