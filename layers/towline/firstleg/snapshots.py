"""The snapshot function's answers, from Firstleg's own table."""

from towline import exact_json
from towline.aws.table import Table
from towline.contract.snapshot import Lookup, SnapshotAnswer
from towline.firstleg.fees import Version, version_key


class OwnSnapshots:
    def __init__(self, table: Table) -> None:
        self._table = table

    def fetch(self, lookups: list[Lookup]) -> list[SnapshotAnswer]:
        found = self._table.get_many(Version, (version_key(lookup.fee) for lookup in lookups))
        return [_answer(lookup, found.get(version_key(lookup.fee))) for lookup in lookups]


def _answer(lookup: Lookup, version: Version | None) -> SnapshotAnswer:
    if version is None or version.fee != lookup.fee:
        return SnapshotAnswer(outcome="MISSING")
    return SnapshotAnswer(outcome="FOUND", dto=exact_json.dumps(version.snapshot()))
