"""Who may call: the table of tokens, and the generated secrets."""

from aws_cdk import CfnOutput, Stack
from aws_cdk import aws_secretsmanager as secretsmanager
from constructs import Construct

from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site, pin_logical_id, waive
from towline_infra.cloud.blocks.tables import table

TOKEN_CHARACTERS = 48


class Access(Construct):
    def __init__(self, scope: Construct, site: Site) -> None:
        super().__init__(scope, "Access")
        self.table = table(self, site, "AccessTable")
        self.service_secret = self._secret(site, "ServiceSecret", "The token of calls between services")
        self.admin_secret = self._secret(site, "AdminSecret", "The token that has every role")
        has_erp = "vessels" in site.environment.parts
        self.erp_secret = self._secret(site, "ErpSecret", "The credential of calls to the ERP") if has_erp else None

    def guard(self, function: Function) -> None:
        """Gives an API function what it needs to check its callers."""
        function.reads("ACCESS_TABLE", self.table)
        function.reads_secret("SERVICE_SECRET", self.service_secret).reads_secret("ADMIN_SECRET", self.admin_secret)

    def _secret(self, site: Site, name: str, description: str) -> secretsmanager.Secret:
        secret = secretsmanager.Secret(
            self,
            name,
            description=description,
            removal_policy=site.removal_policy,
            generate_secret_string=secretsmanager.SecretStringGenerator(
                secret_string_template="{}",
                generate_string_key="token",
                password_length=TOKEN_CHARACTERS,
                exclude_punctuation=True,
            ),
        )
        waive(secret, "SMG4", "Callers outside AWS hold the token, so a person rotates it: `towline token rotate`.")
        pin_logical_id(secret)
        CfnOutput(Stack.of(self), f"{name}Arn", value=secret.secret_arn)
        return secret
