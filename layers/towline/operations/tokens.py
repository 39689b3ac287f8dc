"""Changes to tokens. Each is audited."""

from dataclasses import dataclass
from typing import Literal

from towline.access.caller import Caller
from towline.access.guard import Guard
from towline.access.identity import IdentityProvider
from towline.access.shared_tokens import Peer, Rotated, Rotation, SharedToken
from towline.access.tokens import SIGN_IN, IssuedToken, NewToken, Token, TokenView, id_of, token_key
from towline.audit.chain import JournalEntry
from towline.audit.model import Attribution
from towline.audit.store import audit
from towline.cases.recovery import Recoverer
from towline.errors import NotFound
from towline.model import Page, Paging
from towline.parts import absence
from towline.settings import Part
from towline.store.table import Table
from towline.store.unit_of_work import UnitOfWork


@dataclass(frozen=True)
class TokenAdmin:
    table: Table
    guard: Guard
    erp_token: SharedToken | None
    provider: IdentityProvider | None
    parts: tuple[Part, ...]

    def create(self, wanted: NewToken, caller: Caller) -> IssuedToken:
        def create(work: UnitOfWork) -> IssuedToken:
            _record(work, caller, "TOKEN_CREATED", token := self.guard.tokens.issue(work, wanted, caller))
            return token

        return self.table.change(create)

    def sign_in(self, id_token: str) -> IssuedToken:
        if self.provider is None:
            raise NotFound("This stack has no identity provider. Sign in with a token.")
        return self.create(self.provider.session_for(id_token), SIGN_IN)

    def sign_out(self, token: str, caller: Caller) -> bool:
        """Says whether the token was that of the caller's session."""
        stored = self.table.get(Token, token_key(id_of(token)))
        if stored is None or (stored.created_by, stored.name) != (SIGN_IN.name, caller.name):
            return False
        self.revoke(stored.token_id, caller)
        return True

    def listed(self, paging: Paging) -> Page[TokenView]:
        return self.guard.tokens.listed(paging)

    def revoke(self, token_id: str, caller: Caller) -> TokenView:
        def revoke(work: UnitOfWork) -> TokenView:
            _record(work, caller, "TOKEN_REVOKED", token := self.guard.tokens.revoke(work, token_id))
            return token

        return self.table.change(revoke)

    def rotate(self, name: Literal["service", "admin"], rotation: Rotation, caller: Caller) -> Rotated:
        token = rotation.new_token()

        def announce(work: UnitOfWork) -> None:
            self.guard.tokens.announce(work, token)
            audit(work, f"{name}-token", "TOKEN_ROTATION", Attribution(actor=caller.name))

        self.table.change(announce)
        return (self.guard.service_token if name == "service" else self.guard.admin_token).rotate(
            token, rotation.overlap
        )

    def import_for(self, peer: Peer, token: str, caller: Caller) -> None:
        part: Part = "vessels" if peer == "erp" else "fees"
        kept_in = self.erp_token if peer == "erp" else self.guard.service_token
        if kept_in is None or part not in self.parts:
            raise NotFound(absence(part))
        self.table.change(lambda work: audit(work, f"{peer}-token", "TOKEN_IMPORT", Attribution(actor=caller.name)))
        kept_in.import_for(peer, token)


def _record(work: UnitOfWork, caller: Caller, action: str, token: TokenView) -> None:
    audit(work, token.token_id, action, Attribution(actor=caller.name), detail=f"{token.name}, {token.role}")


class AccessRecoverer(Recoverer):
    """A restore revives no revoked token."""

    def replay(self, work: UnitOfWork, entry: JournalEntry) -> None:
        token = work.get(Token, token_key(entry.subject)) if entry.action == "TOKEN_REVOKED" else None
        if token and not token.revoked_at:
            work.put(token.but(revoked_at=entry.at))
