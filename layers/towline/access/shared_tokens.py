"""Tokens that live in Secrets Manager: the services' and the first administrator's."""

from hmac import compare_digest
from typing import Annotated, Literal

from pydantic import Field

from towline.aws.secret import Secret
from towline.model import Input, Model, digest

Peer = Literal["finance", "firstleg"]
TokenText = Annotated[str, Field(pattern=r"^[!-~]+( [!-~]+)?$", max_length=4096)]


class ImportedToken(Input):
    token: TokenText


class _Values(Model):
    token: str = ""
    """What callers must present."""
    peers: dict[str, str] = Field(default_factory=dict)
    """What other teams' services want from us."""


class SharedToken:
    def __init__(self, secret: Secret) -> None:
        self._secret = secret

    def _values(self, fresh: bool = False) -> _Values:
        return _Values.model_validate(self._secret.read(fresh))

    def accepts(self, presented: str) -> bool:
        """Compares in constant time. A mismatch is checked against a fresh copy, so a new token works at once."""
        return bool(presented) and any(
            compare_digest(digest(presented), digest(self._values(fresh).token)) for fresh in (False, True)
        )

    def for_calls_to(self, peer: Peer | None, fresh: bool = False) -> str:
        """The token imported for another team's service. Until there is one, both teams share ours."""
        values = self._values(fresh)
        return values.peers.get(peer or "", values.token)

    def import_for(self, peer: Peer, token: str) -> None:
        values = self._values(fresh=True)
        self._secret.write(values.but(peers=values.peers | {peer: token}))
