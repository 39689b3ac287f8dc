"""What is worth waking someone for. A dead-letter queue brings its own alarm."""

from aws_cdk import aws_cloudwatch as cloudwatch
from constructs import Construct

from towline_infra.cloud.blocks.alarms import PERIOD, alarm, own_metric
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site

SWEEPERS = ("Firstleg", "Finance", "Vessel", "Operations")
SILENT_SWEEPER_MINUTES = 5


class Alarms(Construct):
    def __init__(self, scope: Construct, site: Site, api_faults: cloudwatch.Metric, functions: list[Function]) -> None:
        super().__init__(scope, "Alarms")
        self._site, self._limits = site, site.environment.alarms
        self._on_counts()
        self._on_levels()
        self._on_sweepers()
        alarm(self, site, "api-5xx", "The API answers with errors.", api_faults, threshold=self._limits.api_5xx)
        for function in functions:
            self._on_function(function)

    def _on_counts(self) -> None:
        limits = self._limits
        for slug, name, threshold, meaning in (
            ("auth-failures", "AuthFailures", limits.auth_failures, "A call came with a missing or wrong token."),
            ("tenant-mismatches", "TenantMismatches", 1, "An event named another tenant or parent than its fee has."),
            ("rejections", "Rejections", limits.rejections, "A fee event was rejected."),
        ):
            alarm(self, self._site, slug, meaning, own_metric(self._site, name), threshold=threshold)

    def _on_levels(self) -> None:
        waiting, silence = self._limits.oldest_waiting_seconds, self._limits.silent_vessel_seconds
        relay = self._limits.silent_relay_seconds
        for slug, name, threshold, meaning in (
            ("oldest-waiting", "OldestWaitingSeconds", waiting, "An event or packet has waited too long."),
            ("open-conflicts", "OpenConflicts", 1, "Two bodies claim one identity."),
            ("reconcile-differences", "ReconcileDifferences", 1, "The last reconciliation left a difference."),
            ("silent-vessel", "LongestSilenceSeconds", silence, "A vessel has made no contact for too long."),
            ("silent-relay", "RelaySilenceSeconds", relay, "The relay of an outbox table has stopped reporting."),
            ("restores", "OpenRestores", 1, "A table or a ship was restored, or the audit was changed."),
        ):
            alarm(self, self._site, slug, meaning, own_metric(self._site, name, "Maximum"), threshold=threshold)

    def _on_sweepers(self) -> None:
        for owner in SWEEPERS:
            alarm(
                self,
                self._site,
                "silent-sweeper",
                f"The {owner} sweeper fails or does not run.",
                own_metric(self._site, f"{owner}Sweeps"),
                of=owner.lower(),
                silent_minutes=SILENT_SWEEPER_MINUTES,
            )

    def _on_function(self, function: Function) -> None:
        site, of = self._site, function.module.replace("_", "-")
        errors = function.resource.metric_errors(period=PERIOD)
        meaning = f"The function {function.module} failed or timed out."
        alarm(self, site, "function-errors", meaning, errors, of=of, threshold=self._limits.function_errors)
        if function.consumes_a_queue:
            dropped = function.resource.metric("RecursiveInvocationsDropped", statistic="Sum", period=PERIOD)
            alarm(self, site, "dropped-invocations", "Lambda stopped what it took for a loop.", dropped, of=of)
        if function.stream_lag:
            milliseconds = 1000 * self._limits.stream_lag_seconds
            meaning = "New items reach their function late."
            alarm(self, site, "stream-lag", meaning, function.stream_lag, of=of, threshold=milliseconds)
