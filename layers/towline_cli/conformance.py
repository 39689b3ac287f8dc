"""The fee contract's test list, as far as it can be run from outside one service."""

import secrets
from collections.abc import Iterator
from typing import Any

from towline import exact_json
from towline.contract.codes import Code
from towline.contract.delivery import EVENT_PATH, SERVICE_TOKEN_HEADER
from towline.contract.envelope import Event, EventType, canonical, canonical_hash, read_event
from towline.contract.snapshot import SnapshotAnswer
from towline.errors import Invalid
from towline.finance import rules
from towline.finance.foreign_snapshots import interpret, snapshot_path
from towline.settings import Firstleg
from towline_cli.api import Api

Row = dict[str, Any]
NEEDS_EVENT = "Needs --event with a real, published event."
UNSEEN = "Cannot be seen from outside one service."


def _row(check: str, passed: bool | None, detail: str = "") -> Row:
    return {"check": check, "result": {None: "SKIP", True: "PASS", False: "FAIL"}[passed], "detail": detail}


def hashed_bytes(body: bytes | None) -> str | None:
    try:
        return canonical(exact_json.loads(body or b"")["payload"]).decode()
    except Invalid, ValueError, KeyError, TypeError:
        return None


def _judged(check: str, body: bytes, answer: SnapshotAnswer | None) -> Row:
    """By the rules that Finance itself uses."""
    outcome = rules.decide(read_event(body), rules.Facts(answer=answer))
    if not isinstance(outcome, rules.Verdict):
        return _row(check, answer is None, answer.detail if answer else "")
    return _row(check, outcome.code is Code.OK, f"{outcome.code} {outcome.status}: {outcome.message}")


def of_event(body: bytes, snapshot: str | None) -> Iterator[Row]:
    yield _judged("The envelope is valid, and its hash is right", body, None)
    if snapshot:
        yield _judged("Finance accepts it with this snapshot", body, SnapshotAnswer(outcome="FOUND", dto=snapshot))


def _with_payload(event: Row, **changes: Any) -> Row:
    payload = event["payload"] | changes
    return event | {"payload": payload, "payloadHash": canonical_hash(payload)}


def _made_up() -> Row:
    """An event of a fee that does not exist, under a tenant of its own."""
    name = f"contract-check-{secrets.token_hex(4)}"
    event_id = f"FIRSTLEG_FEE:INBOUND:{name}:{name}:1:{EventType.PUBLISHED}"
    envelope = {"eventId": event_id, "idempotencyKey": event_id, "eventType": EventType.PUBLISHED, "eventVersion": 1}
    envelope |= {
        "producer": "towline-contract-check",
        "occurredAt": "2026-01-01T00:00:00Z",
        "sequence": 1,
        "payload": {},
    }
    envelope |= {"tenantId": name, "aggregateType": "INBOUND", "aggregateId": name}
    return _with_payload(envelope, inboundId=name, containerId=None, feeId=name, feeVersion=1)


def of_finance(api: Api, token: str, body: bytes | None) -> Iterator[Row]:
    def expect(check: str, event: Row, *codes: str, sent_token: str | None = token) -> Row:
        headers = {SERVICE_TOKEN_HEADER: sent_token} if sent_token else {}
        answer = api.raw("POST", EVENT_PATH, exact_json.dumps(event).encode(), headers)
        code = str((answer.json_object() or {}).get("code"))
        passed = code in codes if answer.status == 200 else f"HTTP {answer.status}" in codes
        return _row(
            check, passed, f"HTTP {answer.status}, code {code}" + ("" if passed else f"; wanted {' or '.join(codes)}")
        )

    refusals = ("HTTP 401", "HTTP 403", Code.BAD_TOKEN)
    yield expect("No token is refused", _made_up(), *refusals, sent_token=None)
    yield expect("A wrong token is refused", _made_up(), *refusals, sent_token=secrets.token_hex(16))
    yield expect("An unknown eventVersion is refused", _made_up() | {"eventVersion": 99}, Code.UNSUPPORTED_VERSION)
    yield expect(
        "An envelope without its tenant is refused",
        _made_up() | {"tenantId": None},
        Code.BAD_ENVELOPE,
        "HTTP 400",
        "400",
    )
    yield expect("A wrong payloadHash is refused", _made_up() | {"payloadHash": "0" * 64}, Code.HASH_MISMATCH)
    yield expect("A fee with no snapshot is not accepted", event := _made_up(), Code.SOURCE_MISSING)
    real = body is not None and isinstance(read_event(body), Event)
    event = exact_json.loads(body) if body and real else event
    for check in ("A real event is accepted", "Its duplicate gets the same result"):
        yield expect(check, event, Code.OK, Code.DUPLICATE) if real else _row(check, None, NEEDS_EVENT)
    conflict, stranger = "Its eventId with other content is a conflict", "Another tenant's claim to its fee is refused"
    if real:
        yield expect(conflict, _with_payload(event, contractCheck=True), Code.OTHER_CONTENT)
        other = {"eventId": f"contract-check-{secrets.token_hex(4)}", "tenantId": "contract-check"}
        yield expect(stranger, event | other, Code.OTHER_OWNER)
    else:
        yield from (_row(check, None, NEEDS_EVENT) for check in (conflict, stranger))
    yield _row("Disorder, snapshot timeouts, billed voids and settlements", None, UNSEEN)


def of_firstleg(api: Api, token: str, body: bytes | None) -> Iterator[Row]:
    def fetch(event: Event, sent_token: str | None) -> SnapshotAnswer:
        headers = {SERVICE_TOKEN_HEADER: sent_token} if sent_token else {}
        return interpret(api.raw("GET", snapshot_path(Firstleg(), event.fee), headers=headers))

    def expect(check: str, event: Event, sent_token: str | None, outcome: str) -> Row:
        answer = fetch(event, sent_token)
        return _row(check, answer.outcome == outcome, f"{answer.outcome} {answer.detail}".strip())

    absent, real = read_event(exact_json.dumps(_made_up()).encode()), read_event(body or b"")
    assert isinstance(absent, Event)
    probe = real if isinstance(real, Event) else absent
    yield expect("No token is refused", probe, None, "DENIED")
    yield expect("A wrong token is refused", probe, secrets.token_hex(16), "DENIED")
    yield expect("A fee that does not exist has no snapshot", absent, token, "MISSING")
    checks = ("The snapshot has every field, a known currency and an exact amount", "The snapshot stays the same")
    if isinstance(real, Event):
        yield _judged(checks[0], real.text.encode(), first := fetch(real, token))
        yield _row(checks[1], first.outcome == "FOUND" and first == fetch(real, token))
    else:
        yield from (_row(check, None, NEEDS_EVENT) for check in checks)
    yield _row("The outbox's retries and dead letters", None, UNSEEN)
