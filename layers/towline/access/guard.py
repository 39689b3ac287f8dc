"""Turns a request's credential into a caller."""

from towline import telemetry
from towline.access.caller import Caller
from towline.access.shared_tokens import SharedToken
from towline.access.tokens import PREFIX, Tokens
from towline.contract.codes import Code
from towline.errors import Unauthenticated

SERVICE = Caller(name="service")
ADMIN = Caller(name="admin", role="admin")


class Guard:
    def __init__(self, tokens: Tokens, service_token: SharedToken, admin_token: SharedToken) -> None:
        self.tokens, self.service_token, self.admin_token = tokens, service_token, admin_token

    def _is(self, shared: SharedToken, token: str) -> bool:
        """A rotated token works at once, and a wrong one costs no call to Secrets Manager."""
        return bool(token) and (
            shared.accepts(token) or (self.tokens.is_announced(token) and shared.accepts(token, fresh=True))
        )

    def service(self, token: str) -> Caller:
        if self._is(self.service_token, token):
            return SERVICE
        telemetry.count("AuthFailures")
        raise Unauthenticated("The header X-Internal-Service-Token is missing or wrong.", code=Code.BAD_TOKEN)

    def bearer(self, authorization: str) -> Caller:
        scheme, _, token = authorization.partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        if token.startswith(PREFIX) and (caller := self.tokens.holder(token)):
            return caller
        if self._is(self.admin_token, token):
            return ADMIN
        telemetry.count("AuthFailures")
        if token:
            raise Unauthenticated(
                "The token is wrong or revoked. Copy it again, or ask an administrator for a new one."
            )
        raise Unauthenticated("The request has no bearer token.")
