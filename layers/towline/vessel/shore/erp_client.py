"""Posts a document's current revision to the company's ERP. There is one job for each document, so one at a time."""

from collections.abc import Callable

import httpx

from towline import budgets, exact_json
from towline.errors import Unavailable
from towline.jobs.model import DONE, Outcome
from towline.outbound import Answer, call
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.protocol.log import Result
from towline.vessel.shore import verdicts
from towline.vessel.shore.jobs import ShoreJob
from towline.vessel.shore.register import DocumentRecord, Register, RevisionRecord, document_record_key, revision_key

APPLIED, REJECTED, LATER = (200, 201, 204), (400, 422), 202


class ErpClient:
    def __init__(
        self, register: Register, client: httpx.Client, url: str | None, credential: Callable[[], str]
    ) -> None:
        self._register, self._table = register, register.table
        self._client, self._url, self._credential = client, url, credential

    def __call__(self, job: ShoreJob) -> Outcome:
        document = self._table.get(DocumentRecord, document_record_key(job.vessel_id, job.about))
        if document is None or document.lineage.in_conflict:
            return DONE
        record = self._register.revisions(job.vessel_id, [document.shown])[document.shown]
        if record.result or record.handed_over:
            return DONE
        if self._url is None:
            return Outcome("FAILED", "NO-ERP", "This document waits for the ERP, and erp.url is no longer set.")
        answer = self._post(self._url, record)
        if answer.status == LATER:
            self._table.change(lambda work: _hand_over(work, record))
        elif answer.status in (*APPLIED, *REJECTED):
            self._table.change(lambda work: verdicts.give(work, job.vessel_id, record.name, _result_of(answer)))
        else:
            wait = answer.retry_after_seconds(self._table.clock.now())
            return Outcome("FAILED", f"HTTP-{answer.status}", f"The ERP answered HTTP {answer.status}.", wait)
        return DONE

    def _post(self, url: str, record: RevisionRecord) -> Answer:
        revision, credential = record.revision, self._credential()
        document = {"vesselId": record.vessel_id, "type": revision.type, "id": revision.id, "revision": revision.number}
        document |= {"body": exact_json.loads(self._register.body(record))}
        document |= {"attachments": revision.attachments} if revision.attachments else {}
        headers = {
            "Authorization": credential if " " in credential else f"Bearer {credential}",
            "Idempotency-Key": record.name.revision_id,
            "Content-Type": "application/json; charset=utf-8",
        }
        try:
            return call(self._client, "POST", url, headers, budgets.ERP, exact_json.dumps(document).encode())
        except Unavailable as error:
            raise Unavailable(f"The ERP was not reached: {error}", code=error.code) from None


def _result_of(answer: Answer) -> Result:
    if answer.status in APPLIED:
        return Result(state="APPLIED")
    said = (answer.json_object() or {}).get("message")
    return verdicts.result_of(
        "REJECTED", said if isinstance(said, str) and said else f"The ERP refused it with HTTP {answer.status}."
    )


def _hand_over(work: UnitOfWork, record: RevisionRecord) -> None:
    if current := work.get(RevisionRecord, revision_key(record.vessel_id, record.name)):
        work.put(current.but(handed_over=True))
