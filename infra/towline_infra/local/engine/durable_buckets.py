"""Saves the current version of each object before its write is acknowledged. Bodies stay on disk."""

import json
import sqlite3
from typing import Any

from ministack.core import iam_actions
from ministack.services import s3

from towline_infra.local.engine.deployment import Deployment
from towline_infra.local.engine.state import saving


class DurableBuckets:
    def __init__(self, state: sqlite3.Connection, deployment: Deployment) -> None:
        self._state = state
        self._resources = {bucket.physical_id: bucket.logical_id for bucket in deployment.of_kind("S3::Bucket")}
        for name, resource in self._resources.items():
            for key, facts in state.execute("SELECT key, facts FROM objects WHERE resource = ?", (resource,)):
                s3._buckets[name]["objects"][key] = json.loads(facts)
        s3.S3_PERSIST = True  # makes ministack call the hooks below, which replace its own files
        s3._persist_object, s3._read_body = self._save, self._read
        s3._delete_persisted_object = s3._persist_delete_marker = self._delete
        s3._persist_displaced_version = lambda *_: None
        self._context, iam_actions._s3_object_context = iam_actions._s3_object_context, self._with_conditions

    def _with_conditions(self, action: str, query: Any, path: str, headers: dict[str, str]) -> dict[str, Any]:
        """A policy may allow a write only where it cannot overwrite, and ministack lacks that key."""
        only_new = {"s3:if-none-match": headers["if-none-match"]} if "if-none-match" in headers else {}
        return {**self._context(action, query, path, headers), **only_new}

    def _save(self, bucket: str, key: str, stored: dict[str, Any]) -> None:
        if resource := self._resources.get(bucket):
            with saving(self._state):
                row = (resource, key, json.dumps({**stored, "body": None}), self._read(bucket, key, stored))
                self._state.execute("REPLACE INTO objects VALUES (?, ?, ?, ?)", row)
            stored["body"] = None

    def _read(self, bucket: str, key: str, stored: dict[str, Any]) -> bytes:
        if stored.get("body") is not None:
            return bytes(stored["body"])
        query = "SELECT body FROM objects WHERE resource = ? AND key = ?"
        row = self._state.execute(query, (self._resources.get(bucket), key)).fetchone()
        return bytes(row[0]) if row else b""

    def _delete(self, bucket: str, key: str, *_: object) -> None:
        with saving(self._state):
            where = (self._resources.get(bucket), key)
            self._state.execute("DELETE FROM objects WHERE resource = ? AND key = ?", where)
