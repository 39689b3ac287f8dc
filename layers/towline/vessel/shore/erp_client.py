"""Posts a document's current revision to the company's ERP. There is one job for each document, so one at a time."""

from collections.abc import Callable

import httpx

from towline import exact_json
from towline.errors import Unavailable
from towline.outbound import Answer, Timeouts, call
from towline.store.unit_of_work import UnitOfWork
from towline.vessel.shore import verdicts
from towline.vessel.shore.jobs import Job
from towline.vessel.shore.register import DocumentRecord, Register, RevisionRecord, document_record_key, revision_key

TIMEOUTS = Timeouts(connect_seconds=3, read_seconds=20, total_seconds=22)
APPLIED, REJECTED, LATER = (200, 201, 204), (400, 422), 202


class ErpClient:
    def __init__(
        self, register: Register, client: httpx.Client, url: str | None, credential: Callable[[], str]
    ) -> None:
        self._register, self._table = register, register.table
        self._client, self._url, self._credential = client, url, credential

    def __call__(self, job: Job) -> None:
        document = self._table.get(DocumentRecord, document_record_key(job.vessel_id, job.about))
        if document is None or document.lineage.in_conflict:
            return None
        record = self._register.revisions(job.vessel_id, [document.shown])[document.shown]
        if record.result or record.handed_over:
            return None
        if self._url is None:
            raise Unavailable("This document waits for the ERP, and erp.url is no longer set.", code="NO-ERP")
        answer = self._post(self._url, record)
        if answer.status == LATER:
            return self._table.change(lambda work: _hand_over(work, record))
        if answer.status not in (*APPLIED, *REJECTED):
            raise Unavailable(f"The ERP answered HTTP {answer.status}.", code=f"HTTP-{answer.status}")
        result = verdicts.result_of("APPLIED", None)
        if answer.status in REJECTED:
            said = (answer.json_object() or {}).get("message")
            result = verdicts.result_of(
                "REJECTED", said if isinstance(said, str) and said else f"The ERP refused it with HTTP {answer.status}."
            )
        self._table.change(lambda work: verdicts.give(work, job.vessel_id, record.name, result))
        return None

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
            return call(self._client, "POST", url, headers, TIMEOUTS, exact_json.dumps(document).encode())
        except Unavailable as error:
            raise Unavailable(f"The ERP was not reached: {error}", code=error.code) from None


def _hand_over(work: UnitOfWork, record: RevisionRecord) -> None:
    if current := work.get(RevisionRecord, revision_key(record.vessel_id, record.name)):
        work.put(current.but(handed_over=True))
