"""What is worth waking someone for. A dead-letter queue brings its own alarm."""

from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from towline.parts import owners_in
from towline_infra.cloud.blocks.alarms import PERIOD, alarm, own_metric
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site

SILENT_SWEEPER_MINUTES = 5
_OF_FEES = {"tenant-mismatches", "rejections", "silent-relay"}
_OF_VESSELS = {"silent-vessel"}


def sweepers(site: Site) -> list[str]:
    return [owner.title() for owner in (*owners_in(site.environment.parts), "operations")]


class Alarms(Construct):
    def __init__(self, scope: Construct, site: Site, api_faults: cloudwatch.Metric, functions: list[Function]) -> None:
        super().__init__(scope, "Alarms")
        self._site, self._limits = site, site.environment.alarms
        own = {"fees": _OF_FEES, "vessels": _OF_VESSELS}
        self._left_out = {slug for part, slugs in own.items() if part not in site.environment.parts for slug in slugs}
        self._on_counts()
        self._on_levels()
        self._on_sweepers()
        alarm(self, site, "api-5xx", "The API answers with errors.", api_faults, threshold=self._limits.api_5xx)
        throttles = lambda_.Function.metric_all_throttles(period=PERIOD)
        meaning = "Lambda refused to run a function of this account."
        alarm(self, site, "throttles", meaning, throttles, threshold=self._limits.throttles)
        for function in functions:
            self._on_function(function)

    def _on_counts(self) -> None:
        limits = self._limits
        for slug, name, threshold, meaning in (
            ("auth-failures", "AuthFailures", limits.auth_failures, "A call came with a missing or wrong token."),
            ("internal-errors", "InternalErrors", 1, "A request or a job met a bug or a missing permission."),
            ("tenant-mismatches", "TenantMismatches", 1, "An event named another tenant or parent than its fee has."),
            ("rejections", "Rejections", limits.rejections, "A fee event was rejected."),
        ):
            if slug not in self._left_out:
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
            if slug not in self._left_out:
                level = own_metric(self._site, name, "Maximum")
                alarm(self, self._site, slug, meaning, level, threshold=threshold, is_a_level=True)

    def _on_sweepers(self) -> None:
        for owner in sweepers(self._site):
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
