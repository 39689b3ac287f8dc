"""Generates the template's secrets once, and keeps their values from then on."""

import json
import re
import secrets
import sqlite3
import string
from typing import Any

from ministack.core.responses import error_response_json
from ministack.services import secretsmanager

from towline_infra.local.engine.deployment import Deployment
from towline_infra.local.engine.state import saving

_TOKEN = re.compile(r"(?<=\")[\w.~+/=-]{24,}(?=\")(?!\"\s*:)")  # a long JSON string that is not a key


class DurableSecrets:
    def __init__(self, state: sqlite3.Connection, deployment: Deployment) -> None:
        self._state = state
        self._saved: dict[str, str] = dict(state.execute("SELECT resource, versions FROM secrets"))
        self._secrets: dict[str, dict[str, Any]] = {}
        self.tokens: set[str] = set()  # of every version, for the log to leave out
        for resource in deployment.of_kind("SecretsManager::Secret"):
            secret = self._secrets[resource.logical_id] = secretsmanager._resolve(resource.arn)[1]
            if saved := self._saved.get(resource.logical_id):
                secret["Versions"] = json.loads(saved)
            elif recipe := resource.properties.get("GenerateSecretString"):
                (version,) = secret["Versions"].values()
                version["SecretString"] = _generate(recipe)
        self._save()
        self._handle, secretsmanager.handle_request = secretsmanager.handle_request, self._handle_and_save
        self._put, secretsmanager._put_secret_value = secretsmanager._put_secret_value, self._put_once

    def _put_once(self, request: dict[str, Any]) -> Any:
        """AWS never changes a version, and ministack would overwrite it."""
        secret = secretsmanager._resolve(request.get("SecretId"))[1]
        known = secret and secret["Versions"].get(request.get("ClientRequestToken"))
        if known and known["SecretString"] != request.get("SecretString"):
            return error_response_json("ResourceExistsException", "A version with this ID exists.", 400)
        return self._put(request)

    async def _handle_and_save(self, *request: Any) -> Any:
        try:
            return await self._handle(*request)
        finally:
            self._save()

    def _save(self) -> None:
        with saving(self._state):
            for resource, secret in self._secrets.items():
                for version in secret["Versions"].values():
                    self.tokens.update(_TOKEN.findall(version["SecretString"] or ""))
                versions = json.dumps(secret["Versions"])
                if versions != self._saved.get(resource):
                    self._state.execute("REPLACE INTO secrets VALUES (?, ?)", (resource, versions))
                    self._saved[resource] = versions


def token_in(secret_arn: str) -> str:
    return str(json.loads(secretsmanager.resolve_secret_string(secret_arn))["token"])


def _generate(recipe: dict[str, Any]) -> str:
    """ministack's own values hold punctuation whatever the template says, and come from `random`."""
    alphabet = string.ascii_letters + string.digits
    value = "".join(secrets.choice(alphabet) for _ in range(int(recipe["PasswordLength"])))
    if "SecretStringTemplate" not in recipe:
        return value
    return json.dumps({**json.loads(recipe["SecretStringTemplate"]), recipe["GenerateStringKey"]: value})
