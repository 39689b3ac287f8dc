"""Reads fee snapshots for Finance, which may not read Firstleg's table itself."""

from functools import partial
from typing import Any

from towline.aws.rpc import serve
from towline.contract.snapshot import Snapshots
from towline_functions.resources import SETTINGS, shared_token, table


def _source() -> Snapshots:
    if SETTINGS.firstleg.url is None:
        from towline.firstleg.snapshots import OwnSnapshots

        return OwnSnapshots(table("FIRSTLEG_TABLE"))
    from towline.finance.foreign_snapshots import ForeignSnapshots
    from towline.outbound import direct_client

    token = partial(shared_token("SERVICE_SECRET").for_calls_to, "firstleg")
    return ForeignSnapshots(direct_client(), SETTINGS.firstleg, token)


_snapshots = _source()


def handler(event: dict[str, Any], context: Any) -> Any:
    return serve(Snapshots, _snapshots, event)
