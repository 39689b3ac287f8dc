"""Keeps the on-demand backups of the template's tables. Their items stay on disk until one is restored."""

import json
import sqlite3
from typing import Any

from ministack.services import dynamodb

from towline_infra.local.engine.deployment import Deployment
from towline_infra.local.engine.state import saving

Request = dict[str, Any]


class DurableBackups:
    def __init__(self, state: sqlite3.Connection, deployment: Deployment) -> None:
        self._state = state
        self._resources = {table.physical_id: table.logical_id for table in deployment.of_kind("DynamoDB::Table")}
        for name, resource in self._resources.items():
            for arn, facts in state.execute("SELECT arn, facts FROM backups WHERE resource = ?", (resource,)):
                backup = dynamodb._backups[arn] = json.loads(facts)
                backup["SourceTableDetails"]["TableName"] = name
        self._create, dynamodb._create_backup = dynamodb._create_backup, self._create_and_save
        self._restore, dynamodb._restore_table_from_backup = dynamodb._restore_table_from_backup, self._restore_and_fill
        self._delete, dynamodb._delete_backup = dynamodb._delete_backup, self._delete_and_forget

    def _create_and_save(self, request: Request) -> Any:
        name = dynamodb._normalize_table_name(request.get("TableName") or "")
        if name not in self._resources:
            return self._create(request)
        table = dynamodb._tables[name]
        dynamodb._tables[name] = {**table, "items": {}}  # ministack would copy them all in memory
        try:
            status, _, body = reply = self._create(request)
        finally:
            dynamodb._tables[name] = table
        if status == 200:
            arn, resource = json.loads(body)["BackupDetails"]["BackupArn"], self._resources[name]
            with saving(self._state):
                row = (arn, resource, json.dumps(dynamodb._backups[arn]))
                self._state.execute("INSERT INTO backups VALUES (?, ?, ?)", row)
                copy = "INSERT INTO backup_items SELECT ?, pk, sk, item FROM items WHERE resource = ?"
                self._state.execute(copy, (arn, resource))
        return reply

    def _restore_and_fill(self, request: Request) -> Any:
        status, _, _ = reply = self._restore(request)
        if status == 200:
            table = dynamodb._tables[request["TargetTableName"]]
            query = "SELECT pk, sk, item FROM backup_items WHERE arn = ?"
            for pk, sk, item in self._state.execute(query, (request["BackupArn"],)):
                dynamodb._set_item(table, pk, sk, json.loads(item))
        return reply

    def _delete_and_forget(self, request: Request) -> Any:
        with saving(self._state):
            for table in ("backups", "backup_items"):
                self._state.execute(f"DELETE FROM {table} WHERE arn = ?", (request.get("BackupArn"),))
        return self._delete(request)
