"""Posts a document's current revision to the company's ERP. There is one job for each document, so one at a time."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import httpx

from towline import budgets, exact_json
from towline.cases.store import CaseStore
from towline.errors import Unavailable
from towline.jobs.handler import JOB_FAILED
from towline.jobs.model import DONE, Outcome
from towline.outbound import Answer, call
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.documents.references import named_by
from towline.vessel.protocol.log import Result
from towline.vessel.protocol.packet import Revision
from towline.vessel.shore.jobs import ShoreJob, job_key
from towline.vessel.shore.register import Register, RevisionRecord, document_subject, revision_key
from towline.vessel.shore.verdicts import Verdicts, result_of

APPLIED, REJECTED, LATER = (200, 201, 204), (400, 422), 202


class ErpClient:
    def __init__(
        self,
        register: Register,
        verdicts: Verdicts,
        cases: CaseStore,
        client: httpx.Client,
        url: str | None,
        credential: Callable[[], str],
    ) -> None:
        self._register, self._table, self._verdicts, self._cases = register, register.table, verdicts, cases
        self._client, self._url, self._credential = client, url, credential

    def __call__(self, job: ShoreJob, deadline: datetime) -> Outcome:
        document, record = next(self._register.shown(job.vessel_id, [job.about]), (None, None))
        if not (document and record and record.awaits_the_erp) or document.lineage.in_conflict:
            return DONE
        if self._url is None:
            return Outcome("FAILED", "NO-ERP", "This document waits for the ERP, and erp.url is no longer set.")
        body = exact_json.loads(self._register.body(record))
        if not record.revision.cancelled and (named := self._awaited(job, body)):
            return Outcome("BLOCKED", "WAITS", f"It names {named}, which has yet to reach the ERP, and goes after it.")
        answer = self._post(self._url, record, body)
        if answer.status == LATER:
            self._table.change(lambda work: _hand_over(work, record))
        elif answer.status in (*APPLIED, *REJECTED):
            self._table.change(lambda work: self._verdicts.give(work, job.vessel_id, record.name, _result_of(answer)))
        else:
            wait = answer.retry_after_seconds(self._table.clock.now())
            return Outcome("FAILED", f"HTTP-{answer.status}", f"The ERP answered HTTP {answer.status}.", wait)
        return DONE

    def _awaited(self, job: ShoreJob, body: Any) -> str | None:
        """A named document whose post began earlier, and has neither ended nor been dismissed."""
        subjects = (document_subject(job.vessel_id, kind, name) for kind, ids in named_by(body).items() for name in ids)
        for other in self._table.get_many(ShoreJob, map(job_key, subjects)).values():
            if other.since < job.since and (other.due or not self._is_dismissed(other)):
                return other.subject
        return None

    def _is_dismissed(self, job: ShoreJob) -> bool:
        case = self._cases.get(self._cases.case_id(f"{JOB_FAILED} {job.subject}"))
        return case is None or case.status != "OPEN"

    def _post(self, url: str, record: RevisionRecord, body: Any) -> Answer:
        document, credential = {"vesselId": record.vessel_id} | _as_posted(record.revision, body), self._credential()
        headers = {
            "Authorization": credential if " " in credential else f"Bearer {credential}",
            "Idempotency-Key": record.name.revision_id,
            "Content-Type": "application/json; charset=utf-8",
        }
        try:
            return call(self._client, "POST", url, headers, budgets.ERP, exact_json.dumps(document).encode())
        except Unavailable as error:
            raise Unavailable(f"The ERP was not reached: {error}", code=error.code) from None


def _as_posted(revision: Revision, body: Any) -> dict[str, Any]:
    """A cancellation has a type and an ID of its own, so that no ERP can take it for the document."""
    if revision.cancelled:
        about = {"type": revision.type, "id": revision.id, "reason": revision.cancelled}
        name = f"{revision.type}:{revision.id}"
        return {"type": "cancellation", "id": name, "revision": revision.number, "cancelled": True, "body": about}
    files = {"attachments": revision.attachments} if revision.attachments else {}
    return {"type": revision.type, "id": revision.id, "revision": revision.number, "body": body} | files


def _result_of(answer: Answer) -> Result:
    said = (answer.json_object() or {}).get("message")
    if answer.status in APPLIED:
        return result_of("APPLIED", said)
    return result_of(
        "REJECTED", said if isinstance(said, str) and said else f"The ERP refused it with HTTP {answer.status}."
    )


def _hand_over(work: UnitOfWork, record: RevisionRecord) -> None:
    if current := work.get(RevisionRecord, revision_key(record.vessel_id, record.name)):
        work.put(current.but(handed_over=True))
