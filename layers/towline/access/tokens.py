"""Bearer tokens. Only a token's hash is stored, and it is read on every request."""

import secrets
from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from towline.access.caller import Caller, Role
from towline.aws.secret import CACHE_SECONDS
from towline.contract.plain import must_be_plain
from towline.errors import Invalid, NotFound, Unauthenticated
from towline.model import FailFast, Id, Input, Instant, Model, Name, Page, Paging, Record, digest
from towline.paging import page_of, position_of
from towline.store.records import IndexKey, Key, joined, key_of, stored_as
from towline.store.table import KeyRange, Table
from towline.store.unit_of_work import UnitOfWork

PREFIX = "tl_"
TOKENS = "tokens"
MAX_VESSELS = 1000
SIGN_IN = Caller(name="the identity provider")
"""It makes the token of a person's session in the console."""


class NewToken(Input):
    name: Name
    role: Role
    tenant_id: Id | None = None
    vessel_ids: FailFast[list[Id]] | None = Field(default=None, min_length=1, max_length=MAX_VESSELS)
    expires_at: Instant | None = None

    @model_validator(mode="after")
    def _fits_the_role(self) -> Self:
        if self.vessel_ids and self.role != "fleet":
            raise ValueError("only a token of the role fleet can be limited to vessels")
        if self.tenant_id and self.role == "fleet":
            raise ValueError("vessels belong to no tenant, so a token of the role fleet takes none")
        return self


class TokenView(Model):
    token_id: str
    name: str
    role: Role
    tenant_id: str | None = None
    vessel_ids: tuple[str, ...] | None = None
    created_at: Instant
    created_by: str
    expires_at: Instant | None = None
    revoked_at: Instant | None = None


class IssuedToken(TokenView):
    token: str


class Token(TokenView, Record):
    token_hash: str

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


def token_key(token_id: str) -> Key:
    return Key(joined("token", token_id))


stored_as(Token, "token", lambda token: token_key(token.token_id), lambda token: IndexKey(TOKENS, token.token_id))


class Announcement(Record):
    """Says that a shared token is new, and may not be in every function's cached copy of its secret yet."""

    token_id: str
    until: Instant


stored_as(Announcement, "announcement", lambda it: Key(joined("announcement", it.token_id)))


def id_of(token: str) -> str:
    return digest(token, 16)


class Tokens:
    def __init__(self, table: Table) -> None:
        self._table = table

    def issue(self, work: UnitOfWork, wanted: NewToken, caller: Caller) -> IssuedToken:
        must_be_plain({"name": wanted.name, "tenantId": wanted.tenant_id}, all_ids=True)  # the name is the actor
        if wanted.expires_at and wanted.expires_at <= work.clock.now():
            raise Invalid("expiresAt: must be in the future.")
        token = PREFIX + secrets.token_urlsafe(32)
        view = TokenView(
            token_id=id_of(token),
            created_at=self._table.clock.now(),
            created_by=caller.name,
            name=wanted.name,
            role=wanted.role,
            expires_at=wanted.expires_at,
            tenant_id=wanted.tenant_id,
            vessel_ids=tuple(dict.fromkeys(wanted.vessel_ids)) if wanted.vessel_ids else None,
        )
        work.put(Token(token_hash=digest(token), **dict(view)))
        return IssuedToken(token=token, **dict(view))

    def revoke(self, work: UnitOfWork, token_id: str) -> TokenView:
        if (stored := work.get(Token, token_key(token_id))) is None:
            raise NotFound("No token has this ID. `towline token list` shows them.")
        return TokenView.part_of(work.put(stored.but(revoked_at=stored.revoked_at or work.clock.now())))

    def listed(self, paging: Paging) -> Page[TokenView]:
        found = self._table.index(Token, [TOKENS], KeyRange(after=position_of(paging), fetch=paging.limit))
        now = self._table.clock.now()

        def view(token: Token) -> TokenView | None:
            is_a_past_session = token.created_by == SIGN_IN.name and (token.revoked_at or token.has_expired(now))
            return None if is_a_past_session else TokenView.part_of(token)

        return page_of(((each.token_id, view(each)) for each in found), paging.limit)

    def announce(self, work: UnitOfWork, shared_token: str) -> None:
        new = Announcement(token_id=id_of(shared_token), until=work.clock.after(2 * CACHE_SECONDS))
        work.load([key_of(new)])
        work.put(new)

    def is_announced(self, shared_token: str) -> bool:
        known = self._table.get(Announcement, Key(joined("announcement", id_of(shared_token))))
        return known is not None and known.until > self._table.clock.now()

    def holder(self, token: str) -> Caller | None:
        stored = self._table.get(Token, token_key(id_of(token)))
        if stored is None or stored.revoked_at or not secrets.compare_digest(stored.token_hash, digest(token)):
            return None
        if stored.has_expired(self._table.clock.now()):
            raise Unauthenticated("The token has expired. Sign in again, or ask an administrator for a new one.")
        return Caller(name=stored.name, role=stored.role, tenant_id=stored.tenant_id, vessel_ids=stored.vessel_ids)
