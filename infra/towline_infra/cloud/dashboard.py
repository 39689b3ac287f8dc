"""The one CloudWatch dashboard."""

from collections.abc import Sequence

from aws_cdk import Stack
from aws_cdk import aws_cloudwatch as cloudwatch

from towline_infra.cloud.alarms import sweepers
from towline_infra.cloud.blocks.alarms import PERIOD, own_metric
from towline_infra.cloud.blocks.functions import Function
from towline_infra.cloud.blocks.site import Site

COLUMNS = 24  # CloudWatch's grid
GRAPHS_IN_A_ROW = 3

_LATENCIES = ("SnapshotLatency", "EventToPoolLatency", "PacketLatency")
_OWN_GRAPHS = (
    ("Backlog (no line while it is zero)", "Maximum", ("Pending", "Retrying")),
    (
        "Needs a person (no line while it is zero)",
        "Maximum",
        ("OpenCases", "OpenConflicts", "OpenRestores", "DeadLetters"),
    ),
    ("Oldest waiting item, seconds", "Maximum", ("OldestWaitingSeconds",)),
    ("Average latency, seconds", "Average", _LATENCIES),
    ("p99 latency, seconds", "p99", _LATENCIES),
    ("Refusals", "Sum", ("Rejections", "Conflicts", "AuthFailures", "TenantMismatches")),
    ("Longest silence of a vessel, seconds", "Maximum", ("LongestSilenceSeconds",)),
    ("Reconciliation differences", "Maximum", ("ReconcileDifferences",)),
)


def dashboard(stack: Stack, site: Site, api_metrics: list[cloudwatch.Metric], functions: list[Function]) -> None:
    """Shows every alarm that the stack has by now."""
    alarms = [each for each in stack.node.find_all() if isinstance(each, cloudwatch.Alarm)]
    graphs = [
        *(_graph(title, [own_metric(site, name, how) for name in names]) for title, how, names in _OWN_GRAPHS),
        _graph("Finished sweeps", [own_metric(site, f"{owner}Sweeps") for owner in sweepers(site)]),
        _graph("API", api_metrics),
        _graph("Function errors", [f.resource.metric_errors(period=PERIOD, label=f.module) for f in functions]),
    ]
    if lags := [each.stream_lag for each in functions if each.stream_lag]:
        graphs.append(_graph("Stream lag, milliseconds", lags))
    states = cloudwatch.AlarmStatusWidget(title="Alarms", alarms=alarms, width=COLUMNS, height=6)
    cloudwatch.Dashboard(stack, "Dashboard", dashboard_name=site.environment.stack_name, widgets=[[states], graphs])


def _graph(title: str, metrics: Sequence[cloudwatch.Metric]) -> cloudwatch.GraphWidget:
    return cloudwatch.GraphWidget(title=title, left=metrics, width=COLUMNS // GRAPHS_IN_A_ROW)
