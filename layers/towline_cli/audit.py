"""Shows the audit, verifies it against its journal, and exports that for an auditor."""

import gzip
from base64 import b64decode
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import IO, Any

import click

from towline.audit import export
from towline.audit.chain import JOURNALS, Head
from towline_cli.api import Api, connect
from towline_cli.files import MAX_FILE_BYTES, replacing
from towline_cli.output import json_option, progress, say, show, show_list, table

COLUMNS = ("at", "action", "actor", "subject", "tenantId", "code", "reason", "detail")


def verified(api: Api) -> dict[str, Any]:
    entries, differences, heads, cursor = 0, list[Any](), list[Any](), None
    with progress("Verified") as report:
        while True:
            page = api.get("/ops/v1/audit/verify", cursor=cursor)
            entries += page["entries"]
            differences += page["differences"]
            heads += filter(None, [page["head"]])
            report(entries, None)
            if (cursor := page["nextCursor"]) is None:
                return {"sound": not differences, "entries": entries, "differences": differences, "heads": heads}


def exported(api: Api) -> Iterator[bytes]:
    heads = []
    for name in JOURNALS:
        page: dict[str, Any] = {"through": 0}
        while "head" not in page or page["through"] < page["head"]["number"]:
            page = api.get(f"/ops/v1/audit/journals/{name}", after=page["through"])
            yield gzip.decompress(b64decode(page["segments"]))
        heads.append(Head.model_validate(page["head"]))
    yield export.Trailer(exported_at=datetime.now(UTC), heads=heads).model_dump_json().encode() + b"\n"


def _of_file(file: IO[bytes]) -> dict[str, Any]:
    checked = export.check(iter(lambda: file.readline(MAX_FILE_BYTES), b""))
    differences = [{"kind": "JOURNAL_BROKEN", "subject": file.name, "detail": fault} for fault in checked.faults]
    heads = [head.model_dump() for head in checked.heads]
    return {"sound": not differences, "entries": checked.entries, "differences": differences, "heads": heads}


def _report(found: dict[str, Any], summary: str) -> None:
    def for_people() -> None:
        table(found["heads"], ("journal", "number", "digest"))
        say()
        table(found["differences"], ("kind", "subject", "detail"), "Nothing was changed, removed or added.")
        say(summary.format(f"{found['entries']:,}") if found["sound"] else "The audit is NOT verified.")

    show(found, for_people)
    click.get_current_context().exit(0 if found["sound"] else 1)


@click.command()
@click.argument("subject", required=False)
@click.option("--subject", "named", help="The same as the argument.")
@click.option("--limit", type=click.IntRange(1), default=200, show_default=True)
@click.option("--verify", is_flag=True, help="Compare every entry with the journal. Exits 1 on a difference.")
@click.option(
    "--export", "out", type=click.Path(dir_okay=False, path_type=Path), help="Write the journal to this file."
)
@click.option("--file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Verify an export, offline.")
@json_option
def audit(
    subject: str | None, named: str | None, limit: int, verify: bool, out: Path | None, file: Path | None
) -> None:
    """Show who did what, when and why: to SUBJECT, or lately to anything. Or verify or export all of it."""
    if verify and subject and Path(subject).is_file() and not file:
        file, subject = Path(subject), None
    if ((subject or named) and (verify or out or file)) or (out and file):
        raise click.UsageError("Give one of SUBJECT, --verify, --verify --file FILE and --export FILE.")
    if out:
        with replacing(out) as stream:
            stream.writelines(exported(connect()))
    if path := out or file:
        with path.open("rb") as stream:
            found = _of_file(stream)
        if not out:
            _report(found, "The file has {} entries. It is the true one if its heads are those that you were given.")
        found["differences"] += verified(connect())["differences"]
        found["sound"] = not found["differences"]
        _report(found, "The file has the journal's {} entries. Keep the heads apart from it.")
    if verify:
        _report(verified(connect()), "Compared {} entries with the journal.")
    lines = connect().each("/ops/v1/audit", subject=subject or named, limit=min(limit, 1000))
    show_list(islice(lines, limit), COLUMNS, "Nothing is on record.")
    if next(lines, None):
        say(f"There are more than these {limit:,}. Raise --limit, or use --export.")
