"""What a person should do about a case, in plain words."""

from towline.cases.model import Action

_BY_CODE = {
    "AUDIT-TAMPERED": "Run `towline audit --verify` for the whole list, and find out who can write to the table. "
    "`towline reconcile --repair` puts the journal's entries back, and keeps what it found on record. Then dismiss.",
    "CLOSED-DAY": "The fee now stands on the first open day. `towline release` it, or void it in Firstleg. The case "
    "then closes by itself.",
    "LOST-HEAD": "Run `towline reconcile --repair`, which marks the fee if it is on a bill. Then `towline release` it. "
    "The case then closes by itself.",
    "LOST-VOID": "Ask the fee's clerk. Void it again in Firstleg, or `towline release` it. The case then "
    "closes by itself.",
    "RESTORED-ACCESS": "Revoked tokens are revoked again. Make again the tokens that were lost, and revoke any that "
    "was revoked in the last minute before the restore. Then dismiss.",
    "RESTORED-FINANCE": "Run `towline reconcile --repair`. Have the clerks enter or release what `towline lost` lists, "
    "and ask them about the last minute: `towline lost add` takes such a bill, and a payment, close or supplier is "
    "entered as usual. No bill is issued until you answer for that minute, so then dismiss.",
    "RESTORED-FIRSTLEG": "Run `towline reconcile --repair`, which takes the lost versions back from Finance and the "
    "journal. Enter the lost drafts again, and ask the clerks about the last minute. Then dismiss.",
    "RESTORED-FLEET": "A vessel whose key was changed or revoked since is now revoked; give it a key with "
    "`towline vessel rotate-key`. Add lost vessels again, and repeat a revocation of the last minute. Then dismiss.",
    "RESTORED-VESSEL": "Ships send their documents again at their next sync. Have the ERP write again what it wrote "
    "since, the catalogue included. Then dismiss.",
    "BAD-MESSAGE": "Find out who else writes to the queue, and stop them. Nothing was lost. Then dismiss.",
    "FIN-AUTH-001": "The service token was refused. Import the right one with `towline token import`, then replay.",
    "FIN-EVT-002": "Two bodies share one eventId. If the first is right, dismiss. If the second is, adjust the fee in "
    "Firstleg; a replay takes the second only where the first created nothing.",
    "FIN-EVT-003": "The sender uses an eventVersion that this Finance does not know. Have it send version 1, "
    "then dismiss.",
    "FIN-EVT-004": "The body is no valid envelope. Have the sender correct it and send it again, then dismiss.",
    "FIN-EVT-010": "The amount is zero or less. Void or adjust the fee in Firstleg, then dismiss.",
    "FIN-EVT-015": "Firstleg does not show this version as published. Publish it there, then replay.",
    "FIN-SRC-001": "Firstleg has no snapshot of this version. Once it has, replay.",
    "FIN-SRC-002": "The fee's status in Firstleg does not fit the event. Correct it there, then replay.",
    "FIN-SRC-003": "The event names another tenant or parent than the fee has. Find out who sent it before you "
    "dismiss.",
    "FIN-SRC-004": "A hash does not match. `towline contract check --event FILE` shows what is hashed. A stored source "
    "is never overwritten: adjust the fee to change it, then dismiss.",
    "FIN-SRC-005": "The snapshot lacks a field or has a bad one. Adjust the fee in Firstleg and dismiss, or have "
    "Firstleg correct its snapshot, then replay.",
    "FIN-SRC-006": "Firstleg was probably restored. Run `towline reconcile --repair`. Where it is another team's, have "
    "them publish a version above Finance's, or `towline release` the source. The case then closes by itself.",
    "FIN-TIME-001": "The fee's date is in a closed period. Adjust it in Firstleg and dismiss, or reopen the "
    "period and replay.",
    "VSL-DB-001": "Find out which database this is, and stop it if it is a stray. Only if the bound one is lost, run "
    "`towline vessel replace`, and `towline ship rekey` on board with its file. Then dismiss.",
    "VSL-DOC-004": "Ask the crew to run `towline ship conflicts` and choose. The case then closes by itself.",
    "VSL-PKT-001": "The ship keeps its documents. If this repeats, check its disk and its release. Then dismiss.",
    "VSL-PKT-002": "Both packets were applied. Check that only one copy of the ship's database is in use, then "
    "dismiss.",
    "VSL-PKT-003": "The ship runs a later release. Upgrade the shore, then replay.",
    "VSL-PKT-004": "The packet builds on a revision that the shore lacks. If it was refused, dismiss: the ship sends "
    "its documents again, but on 0.1.0 the crew must change and save them. If not, replay after the ship's next sync.",
    "VSL-RST-001": "The ship is being given back what it lost. Check that only one copy of it is in use, then dismiss.",
    "VSL-RST-002": "Have the ERP write again what the cause says, then dismiss. Ships send their own documents again.",
}
_BY_KIND = {
    "OUTBOX_FAILED": "Finance never took the event; the cause says why. Once that is over, replay.",
    "OUTBOX_REJECTED": "Finance refused the request and stored nothing. Mend the URL, the token or the fee, "
    "then replay.",
    "ROW_REFUSED": "The row has left the outbox table, and this case keeps it. Have the service that wrote it insert a "
    "corrected row, for which the fee's later versions wait. Then dismiss.",
    "JOB_FAILED": "The work kept failing; the cause says why. Once that is over, replay.",
    "BILL_RUN_FAILED": "A bill run stopped, and its bills so far stand. Once the cause is over, replay.",
    "BULK_FAILED": "A bulk action stopped early; the cause says why. Start it again, then dismiss.",
    "SHIP_REFUSED": "Correct the document in the ERP and write it again, then dismiss.",
    "UNREADABLE": "Put the item back as it was, as 'A damaged item' in the runbook says. What waits for it then "
    "goes on by itself. To close this case, replay.",
}


def next_step(kind: str, code: str) -> str:
    by_kind = _BY_KIND.get(kind)
    own = by_kind if kind.startswith("OUTBOX") and code != "FIN-AUTH-001" else _BY_CODE.get(code, by_kind)
    return own or "Read the cause, mend it at its origin, then dismiss."


def advised_action(kind: str, code: str) -> Action:
    """The one that the next step ends in."""
    return "replay" if next_step(kind, code).endswith(("then replay.", ", replay.", "next sync.")) else "dismiss"
