"""Roles, and the rule that a token for one tenant, or for some vessels, sees nothing of the others."""

from typing import Literal, Self

from towline.errors import Forbidden
from towline.model import Model

Role = Literal["firstleg", "finance", "erp", "fleet", "operator", "auditor", "admin"]


class Caller(Model):
    name: str
    """The actor in the audit."""
    role: Role | None = None
    tenant_id: str | None = None
    vessel_ids: tuple[str, ...] | None = None
    """Only the role fleet can be limited to some vessels."""

    def sees(self, tenant_id: str | None) -> bool:
        """What has no tenant, or a disputed one, is for tokens that have none."""
        return self.tenant_id is None or self.tenant_id == tenant_id

    def must_see(self, tenant_id: str) -> None:
        if not self.sees(tenant_id):
            raise Forbidden("This token is for another tenant.")

    def sees_vessel(self, vessel_id: str) -> bool:
        return self.vessel_ids is None or vessel_id in self.vessel_ids

    def must_see_vessel(self, vessel_id: str) -> None:
        if not self.sees_vessel(vessel_id):
            raise Forbidden("This token has no vessel of this ID. `towline vessel list` shows the IDs of its own.")

    def within(self, tenant_id: str | None) -> Self:
        """The same caller, looking at one tenant only where one is named."""
        if tenant_id:
            self.must_see(tenant_id)
        return self.but(tenant_id=tenant_id or self.tenant_id)

    def must_have(self, role: Role, only_reads: bool = False) -> None:
        """An auditor reads what any other role but the administrator reads, and changes nothing. An operator
        and the ERP read what the fleet's office reads."""
        audits = self.role == "auditor" and only_reads and role != "admin"
        if (
            self.role not in (role, "admin")
            and not audits
            and not (role == "fleet" and self.role in ("operator", "erp"))
        ):
            raise Forbidden(f"This needs the role {role}, and the token has {self.role}.")

    def must_span_tenants(self) -> None:
        if self.tenant_id is not None:
            raise Forbidden("All tenants share this, so it needs a token that is not limited to one tenant.")


TOWLINE = Caller(name="towline")
"""The product itself, acting without a person."""
