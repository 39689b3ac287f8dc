"""Bearer tokens. Only a token's hash is stored, and it is read on every request."""

import secrets
from typing import ClassVar

from towline.access.caller import Caller, Role
from towline.errors import NotFound
from towline.model import Id, Input, Instant, Model, Name, Page, Paging, digest
from towline.paging import page_of, position_of
from towline.store.records import IndexKey, Key, Record, joined
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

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
    revoked_at: Instant | None = None


class IssuedToken(TokenView):
    token: str


class Token(TokenView, Record):
    KIND: ClassVar[str] = "token"

    token_hash: str

    @property
    def key(self) -> Key:
        return token_key(self.token_id)

    @property
    def spot(self) -> IndexKey:
        return IndexKey(SHELF, self.token_id)


def token_key(token_id: str) -> Key:
    return Key(joined("token", token_id))


def _id_of(token: str) -> str:
    return digest(token, 16)


class Tokens:
    def __init__(self, table: Table) -> None:
        self._table = table

    def issue(self, work: UnitOfWork, wanted: NewToken, caller: Caller) -> IssuedToken:
        token = PREFIX + secrets.token_urlsafe(32)
        view = TokenView(
            token_id=_id_of(token), created_at=self._table.clock.now(), created_by=caller.name, **dict(wanted)
        )
        work.put(Token(token_hash=digest(token), **dict(view)))
        return IssuedToken(token=token, **dict(view))

    def revoke(self, work: UnitOfWork, token_id: str) -> TokenView:
        if (stored := work.get(Token, token_key(token_id))) is None:
            raise NotFound("No token has this ID. `towline token list` shows them.")
        return TokenView(**dict(work.put(stored.but(revoked_at=stored.revoked_at or work.clock.now()))))

    def listed(self, paging: Paging) -> Page[TokenView]:
        found = self._table.shelf(Token, [SHELF], KeyRange(after=position_of(paging), fetch=paging.limit))
        return page_of(((each.token_id, TokenView(**dict(each))) for each in found), paging.limit)

    def holder(self, token: str) -> Caller | None:
        stored = self._table.get(Token, token_key(_id_of(token)))
        if stored is None or stored.revoked_at or not secrets.compare_digest(stored.token_hash, digest(token)):
            return None
        return Caller(name=stored.name, role=stored.role, tenant_id=stored.tenant_id)
