"""Alarms on what the functions count. A dead-letter queue brings its own."""

from constructs import Construct

from towline_infra.cloud.blocks.alarms import alarm, own_metric
from towline_infra.cloud.blocks.site import Site

_COUNTED = (
    ("auth-failures", "AuthFailures", "A call came with a missing or wrong token."),
    ("tenant-mismatches", "TenantMismatches", "An event named another tenant or parent than its fee has."),
    ("rejections", "Rejections", "A fee event was rejected."),
)


class Alarms(Construct):
    def __init__(self, scope: Construct, site: Site) -> None:
        super().__init__(scope, "Alarms")
        for slug, metric, meaning in _COUNTED:
            alarm(self, site, slug, meaning, own_metric(site, metric))
