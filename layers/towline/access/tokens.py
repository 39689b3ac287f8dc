"""Bearer tokens. Only a token's hash is stored, and it is read on every request."""

import secrets
from typing import ClassVar

from towline.access.caller import Caller, Role
from towline.aws.records import Key, Record, Spot, joined
from towline.aws.table import Table
from towline.model import Id, Input, Instant, Model, Name, digest

PREFIX = "tl_"
SHELF = "tokens"


class NewToken(Input):
    name: Name
    role: Role
    tenant_id: Id | None = None


class TokenView(Model):
    token_id: str
    name: str
    role: Role
    tenant_id: str | None = None
    created_at: Instant
    created_by: str


class IssuedToken(TokenView):
    token: str


class Token(TokenView, Record):
    KIND: ClassVar[str] = "token"

    token_hash: str

    @property
    def key(self) -> Key:
        return token_key(self.token_id)

    @property
    def spot(self) -> Spot:
        return Spot(SHELF, self.token_id)


def token_key(token_id: str) -> Key:
    return Key(joined("token", token_id))


def _id_of(token: str) -> str:
    return digest(token, 16)


class Tokens:
    def __init__(self, table: Table) -> None:
        self._table = table

    def issue(self, wanted: NewToken, caller: Caller) -> IssuedToken:
        token = PREFIX + secrets.token_urlsafe(32)
        view = TokenView(
            token_id=_id_of(token), created_at=self._table.clock.now(), created_by=caller.name, **dict(wanted)
        )
        self._table.change(lambda work: work.put(Token(token_hash=digest(token), **dict(view))))
        return IssuedToken(token=token, **dict(view))

    def holder(self, token: str) -> Caller | None:
        stored = self._table.get(Token, token_key(_id_of(token)))
        if stored is None or not secrets.compare_digest(stored.token_hash, digest(token)):
            return None
        return Caller(name=stored.name, role=stored.role, tenant_id=stored.tenant_id)
