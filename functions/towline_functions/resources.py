"""The AWS resources that the template names in a function's environment."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from towline.access.guard import Guard
from towline.access.shared_tokens import SharedToken
from towline.access.tokens import Tokens
from towline.aws.clients import OnDemand
from towline.aws.direct import Account, DirectDynamoDb, DirectLambda, DirectSecrets
from towline.aws.queue import Queue
from towline.aws.rpc import remote
from towline.aws.secret import Secret
from towline.cases.store import CaseStore
from towline.clock import Clock
from towline.settings import Settings
from towline.store.table import Table

T = TypeVar("T")

CLOCK = Clock()
SETTINGS = Settings.model_validate_json(
    os.environ.get("TOWLINE_SETTINGS") or Path(__file__).with_name("settings.json").read_bytes()
)
_ACCOUNT = Account.of_this_function()
_DYNAMODB, _SECRETS = DirectDynamoDb(_ACCOUNT), DirectSecrets(_ACCOUNT)


def table(variable: str) -> Table:
    return Table(_DYNAMODB, os.environ[variable], CLOCK)


def queue(variable: str) -> Queue:
    return Queue(OnDemand("sqs"), os.environ[variable], CLOCK)


def function(interface: Callable[..., T], variable: str, wait_seconds: float) -> T:
    return remote(interface, DirectLambda(_ACCOUNT, wait_seconds), os.environ[variable])


@cache
def shared_token(variable: str) -> SharedToken:
    return SharedToken(Secret(_SECRETS, os.environ[variable], CLOCK), CLOCK)


def guard() -> Guard:
    return Guard(Tokens(table("ACCESS_TABLE")), shared_token("SERVICE_SECRET"), shared_token("ADMIN_SECRET"))


def casebook(owner: str, table_variable: str) -> CaseStore:
    return CaseStore(owner, table(table_variable), queue("DEAD_LETTER_QUEUE"))
