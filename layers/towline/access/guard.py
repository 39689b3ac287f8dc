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

    def service(self, token: str) -> Caller:
        if self.service_token.accepts(token):
            return SERVICE
        telemetry.count("AuthFailures")
        raise Unauthenticated("The header X-Internal-Service-Token is missing or wrong.", code=Code.BAD_TOKEN)

    def bearer(self, authorization: str) -> Caller:
        scheme, _, token = authorization.partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        if token.startswith(PREFIX) and (caller := self.tokens.holder(token)):
            return caller
        if self.admin_token.accepts(token):
            return ADMIN
        telemetry.count("AuthFailures")
        raise Unauthenticated("The token is missing, wrong or revoked. Send one as 'Authorization: Bearer TOKEN'.")
