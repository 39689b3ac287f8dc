"""Whether Firstleg and Finance agree about a fee."""

from towline.cases.inspection import Difference, FeeFact

RESENDABLE = ("MISSING", "BEHIND", "NOT_VOIDED", "UNDELIVERED")
FIRSTLEG_BEHIND = ("AHEAD", "CONTENT", "OWNER")
_DELIVERY = {
    "PENDING": "Its event has not been sent yet.",
    "RETRYING": "Its event is being retried.",
    "DELIVERED": "Finance has acknowledged its event.",
    "FAILED": "Its event was given up.",
    "REJECTED": "Finance refused its event.",
    "MISSING": "The outbox has lost its event.",
}


def compare(firstleg: FeeFact | None, finance: FeeFact | None, finance_is_visible: bool = True) -> Difference | None:
    if firstleg is None:
        assert finance is not None
        subject = f"{finance.source_type}:{finance.fee_id}:{finance.version}"
        if finance.source_hash:
            return Difference(
                subject=subject, kind="EXTRA", detail="Finance has this fee, and Firstleg has not published it."
            )
        detail = "Finance refused this fee, and Firstleg no longer has it. Enter it there again, or its amount is lost."
        return None if finance.voided else Difference(subject=subject, kind="EXTRA", detail=detail)
    found = _fault(firstleg, finance) if finance_is_visible else _undelivered(firstleg)
    if found is None or (found[0] in RESENDABLE and firstleg.delivery == "ON_ITS_WAY"):
        return None
    kind, sentences = found[0], [found[1]]
    if kind in RESENDABLE:
        sentences.append(_DELIVERY.get(firstleg.delivery or "", ""))
        sentences.append(f"The last attempt to send it failed: {firstleg.failure}" if firstleg.failure else "")
    return Difference(subject=firstleg.event_id or firstleg.fee_id, kind=kind, detail=" ".join(filter(None, sentences)))


def only_in_the_journal(fact: FeeFact) -> Difference:
    detail = f"Only the journal has this version, of {fact.amount}{', and its void' if fact.voided else ''}."
    return Difference(subject=f"{fact.source_type}:{fact.fee_id}:{fact.version}", kind="LOST", detail=detail)


def _undelivered(ours: FeeFact) -> tuple[str, str] | None:
    return None if ours.delivery == "DELIVERED" else ("UNDELIVERED", "Finance has not acknowledged this event.")


def _fault(ours: FeeFact, theirs: FeeFact | None) -> tuple[str, str] | None:
    if theirs is None:
        return "MISSING", f"Finance does not know version {ours.version} of this fee."
    if (ours.tenant_id, ours.parent_id) != (theirs.tenant_id, theirs.parent_id):
        return "OWNER", "Finance knows this fee under another tenant or parent."
    if ours.version != theirs.version:
        kind = "BEHIND" if theirs.version < ours.version else "AHEAD"
        return kind, f"Firstleg is at version {ours.version}, and Finance at {theirs.version}."
    if ours.voided != theirs.voided:
        return (
            ("NOT_VOIDED", "Firstleg voided it, and Finance did not.")
            if ours.voided
            else ("AHEAD", "Only Finance has it voided.")
        )
    if ours.voided:
        return None
    if theirs.source_hash is None:
        return "REFUSED", f"Finance refused version {ours.version}; its case says why."
    if ours.source_hash not in (None, theirs.source_hash) or ours.amount not in (None, theirs.amount):
        return "CONTENT", f"Version {ours.version} has other content in Finance, where its amount is {theirs.amount}."
    return None
