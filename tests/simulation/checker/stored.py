"""Table items, read by their documented format."""

import json
import zlib
from collections import defaultdict


def data_of(item):
    return json.loads(item["d"]["S"] if "d" in item else zlib.decompress(item["z"]["B"]))


def records_of(items):
    found = defaultdict(list)
    for item in items:
        found[item["t"]["S"]].append(data_of(item) | {"shelf": item.get("shelf", {}).get("S", "")})
    return found


def open_subjects(records):
    return {case["subject"] for case in records["case"] if case["status"] == "OPEN"}
