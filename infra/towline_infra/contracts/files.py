"""Every generated file, by its path in the project."""

import json
from typing import Any

from pydantic import BaseModel

from towline.contract.delivery import Consumed
from towline.contract.envelope import Envelope
from towline.contract.snapshot import Snapshot
from towline.firstleg.changes import OutboxMessage
from towline.firstleg.model import Draft
from towline.settings import Settings
from towline.vessel.documents.types import MODELS
from towline.vessel.protocol.enrolment import Enrolment
from towline_infra.contracts.openapi import openapi
from towline_infra.contracts.samples import DOCUMENTS, fee_events, fee_fixtures

SCHEMAS: dict[str, type[BaseModel]] = {
    "fee-event": Envelope,
    "fee-event-result": Consumed,
    "fee-snapshot": Snapshot,
    "fee-draft": Draft,
    "outbox-message": OutboxMessage,
    "settings": Settings,
    "enrolment": Enrolment,
    **{f"documents/{name}": model for name, (_, model) in MODELS.items()},
}


def _schema(model: type[BaseModel]) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | model.model_json_schema()


def generated() -> dict[str, str]:
    values = {
        "contracts/openapi": openapi(),
        **{f"contracts/schemas/{name}": _schema(model) for name, model in SCHEMAS.items()},
        **{f"contracts/fixtures/{name}": value for name, value in fee_fixtures().items()},
        **{f"events/{name}": value for name, value in (fee_events() | DOCUMENTS).items()},
    }
    return {f"{name}.json": json.dumps(value, indent=2, ensure_ascii=False) + "\n" for name, value in values.items()}
