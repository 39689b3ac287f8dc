"""Tokens that live in Secrets Manager: the services' and the first administrator's."""

import secrets
from hmac import compare_digest
from typing import Annotated, Any, Literal

from pydantic import Field

from towline.aws.secret import Secret
from towline.clock import Clock
from towline.errors import described
from towline.model import Input, Instant, Model, digest

TOKEN_BYTES = 24
DEFAULT_OVERLAP_SECONDS = 86400
MAX_RETIRING = 10

Peer = Literal["finance", "firstleg", "erp"]
_TOKEN = described(r"^[!-~]+( [!-~]+)?$", "must be one line of Latin letters, digits and signs, with one space at most")
TokenText = Annotated[str, Field(pattern=_TOKEN, max_length=4096)]


class ImportedToken(Input):
    token: TokenText


class Rotation(Input):
    overlap: float = Field(default=DEFAULT_OVERLAP_SECONDS, ge=0, le=365 * 86400, description="Seconds")
    token: Annotated[TokenText, Field(min_length=16)] | None = Field(default=None, description="Default: a random one")

    def new_token(self) -> str:
        return self.token or secrets.token_hex(TOKEN_BYTES)


class Rotated(Model):
    token: str
    previous_expires_at: Instant


class _Retiring(Model):
    token: str
    expires_at: Instant


class _Values(Model):
    token: str = ""
    """What callers must present."""
    retiring: tuple[_Retiring, ...] = ()
    peers: dict[str, str] = Field(default_factory=dict)
    """What other teams' services want from us."""


class SharedToken:
    def __init__(self, secret: Secret, clock: Clock) -> None:
        self._secret, self._clock = secret, clock

    def _values(self, fresh: bool = False) -> _Values:
        return self._unexpired(self._secret.read(fresh))

    def _unexpired(self, stored: Any) -> _Values:
        values = _Values.model_validate(stored)
        return values.but(retiring=tuple(each for each in values.retiring if each.expires_at > self._clock.now()))

    def accepts(self, presented: str, fresh: bool = False) -> bool:
        """Compares in constant time."""
        values = self._values(fresh)
        known = (values.token, *(each.token for each in values.retiring))
        return any(compare_digest(digest(presented), digest(token)) for token in known)

    def for_calls_to(self, peer: Peer | None, fresh: bool = False) -> str:
        """The token imported for another team's service. Until there is one, both teams share ours: during an
        overlap the old one goes first, and the new one where that is refused."""
        values = self._values(fresh)
        shared = values.retiring[0].token if peer and values.retiring and not fresh else values.token
        return values.peers.get(peer or "", shared)

    def import_for(self, peer: Peer, token: str) -> None:
        self._secret.change(lambda stored: (values := self._unexpired(stored)).but(peers=values.peers | {peer: token}))

    def rotate(self, token: str, overlap_seconds: float) -> Rotated:
        end = self._clock.after(overlap_seconds)

        def rotate(stored: Any) -> _Values:
            values = self._unexpired(stored)
            replaced = () if values.token == token else (_Retiring(token=values.token, expires_at=end),)
            older = (each.but(expires_at=min(each.expires_at, end)) for each in values.retiring)
            return values.but(token=token, retiring=(*older, *replaced)[-MAX_RETIRING:])

        self._secret.change(rotate)
        return Rotated(token=token, previous_expires_at=end)
