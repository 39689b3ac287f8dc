"""What a refusal leaves for a person: a case with the bodies that explain it, and the counts that ring alarms."""

from functools import partial

from towline import telemetry
from towline.cases.model import Evidence, Finding
from towline.cases.store import CaseStore
from towline.contract.codes import Code
from towline.contract.envelope import Event, stored_event
from towline.finance.arrival import Arrival
from towline.finance.links import links_to_case
from towline.finance.rules import Facts, Verdict
from towline.store.unit_of_work import UnitOfWork


def open_case(cases: CaseStore, work: UnitOfWork, arrival: Arrival, facts: Facts, verdict: Verdict) -> None:
    event, case_id, evidence = arrival.event, cases.case_id(arrival.body), {"body": arrival.body}
    subject, tenant_id = (event.id, event.envelope.tenant_id) if isinstance(event, Event) else (event.event_id, None)
    if arrival.answer and arrival.answer.dto:
        evidence["snapshot"] = arrival.answer.dto.encode()
    if verdict.code is Code.OTHER_CONTENT and facts.known:
        evidence["stored body"] = facts.known.envelope.encode()
        tenant_id = tenant_id if stored_event(facts.known.envelope).envelope.tenant_id == tenant_id else None
    elif verdict.status == "CONFLICT" and facts.head and facts.head.source:
        evidence["stored snapshot"] = facts.head.source.snapshot.encode()
    finding = Finding(
        case_id=case_id,
        kind=verdict.status,
        code=verdict.code,
        subject=subject or case_id,
        cause=verdict.message,
        tenant_id=None if verdict.code is Code.OTHER_OWNER else tenant_id,
        dead_letter=verdict.code is Code.UNSUPPORTED_VERSION,
    )
    if cases.open(work, finding, evidence, likely_new=arrival.answer is not None and facts.known is None):
        work.afterwards(partial(telemetry.count, "Conflicts" if verdict.status == "CONFLICT" else "Rejections"))
    if not isinstance(event, Event):
        for link in links_to_case(Evidence.of(case_id, "body", arrival.body), finding.subject, None):
            work.overwrite(link)
    if verdict.code is Code.OTHER_OWNER:
        work.afterwards(partial(telemetry.count, "TenantMismatches"))
    elif verdict.code is Code.BAD_TOKEN:
        work.afterwards(partial(telemetry.count, "AuthFailures"))
