"""Saves items and their unread stream records, in one transaction, before a write is acknowledged."""

import asyncio
import json
import sqlite3
from typing import Any

from ministack.services import dynamodb, lambda_svc

from towline_infra.local.engine.changes import Item, Table, on_change
from towline_infra.local.engine.deployment import Deployment, Resource
from towline_infra.local.engine.state import saving


class Stream:
    """The records that have passed one event source's filter, and that its function has yet to take."""

    def __init__(self, state: sqlite3.Connection, mapping: Resource) -> None:
        self.mapping = mapping
        self.table_name = mapping.properties["EventSourceArn"].split("/")[1]
        self._state = state
        self._grown = asyncio.Event()

    def add(self, records: list[dict[str, Any]]) -> None:
        for record in lambda_svc._apply_filter_criteria(records, self.mapping.properties):
            row = (self.mapping.logical_id, json.dumps(record))
            self._state.execute("INSERT INTO unread (reader, record) VALUES (?, ?)", row)
            self._grown.set()

    async def read(self, most: int) -> dict[int, dict[str, Any]]:
        """Waits for records, and gives the oldest by their positions."""
        query = "SELECT position, record FROM unread WHERE reader = ? ORDER BY position LIMIT ?"
        while not (rows := self._state.execute(query, (self.mapping.logical_id, most)).fetchall()):
            self._grown.clear()
            await self._grown.wait()
        return {position: json.loads(record) for position, record in rows}

    def forget(self, positions: list[int]) -> None:
        with saving(self._state, flush=False):  # at worst they are delivered again
            self._state.executemany("DELETE FROM unread WHERE position = ?", [(position,) for position in positions])


class DurableTables:
    def __init__(self, state: sqlite3.Connection, deployment: Deployment) -> None:
        self._state = state
        self._resources = {table.physical_id: table.logical_id for table in deployment.of_kind("DynamoDB::Table")}
        self._changes: list[tuple[str, str, str, Item | None]] = []
        self.streams = [
            Stream(state, mapping)
            for mapping in deployment.of_kind("Lambda::EventSourceMapping")
            if ":dynamodb:" in mapping.properties["EventSourceArn"]
        ]
        for name, resource in self._resources.items():
            table = dynamodb._tables[name]
            for pk, sk, item in state.execute("SELECT pk, sk, item FROM items WHERE resource = ?", (resource,)):
                dynamodb._set_item(table, pk, sk, json.loads(item))
        on_change(self._note)
        self._handle, dynamodb.handle_request = dynamodb.handle_request, self._handle_and_save

    def _note(self, table: Table, pk: str, sk: str, _: Item | None, item: Item | None) -> None:
        if resource := self._resources.get(table["TableName"]):
            self._changes.append((resource, pk, sk, item))

    async def _handle_and_save(self, *request: Any) -> Any:
        try:
            return await self._handle(*request)  # never suspends, so no other request sees what is not yet saved
        finally:
            if self._changes:
                with saving(self._state):
                    self._save()

    def _save(self) -> None:
        changes, self._changes = self._changes, []
        for *key, item in changes:
            if item is None:
                self._state.execute("DELETE FROM items WHERE resource = ? AND pk = ? AND sk = ?", key)
            else:
                self._state.execute("REPLACE INTO items VALUES (?, ?, ?, ?)", (*key, json.dumps(item)))
        records = {name: dynamodb._stream_records.pop(name, []) for name in self._resources}
        for stream in self.streams:
            stream.add(records[stream.table_name])
