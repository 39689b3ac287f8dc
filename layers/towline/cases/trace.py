"""The steps that one table knows of a thing's timeline."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from towline.access.caller import Caller
from towline.audit.model import AuditQuery
from towline.cases.model import Attempt
from towline.cases.service import CaseService
from towline.model import Instant, Model
from towline.store.records import DamagedItem

MAX_STEPS = 500


class Step(Model):
    at: Instant
    place: str
    subject: str
    what: str
    detail: str = ""
    tenant_id: str | None = None
    """Of a source and of an audit entry."""


class Trail(Model):
    steps: list[Step]
    related: list[str]
    """Other IDs of the same thing, which other tables may know."""


Steps = Callable[[str, Caller, list[str]], Iterator[Step]]
"""Yields a subject's own steps for an ID, and adds the related IDs to the list."""


class TraceService:
    def __init__(self, cases: CaseService, steps: Steps) -> None:
        self._cases, self._steps = cases, steps

    def trace(self, identifier: str, caller: Caller) -> Trail:
        related: list[str] = []
        steps: list[Step] = []
        try:
            steps.extend(islice(self._steps(identifier, caller, related), MAX_STEPS))
        except DamagedItem as error:
            self._cases.store.report_damage(error)
            detail = f"{error} The steps that it holds are missing here."
            if caller.sees(None):
                steps.append(
                    Step(
                        at=self._cases.store.table.clock.now(),
                        place="table",
                        subject=identifier,
                        what="DAMAGED",
                        detail=detail,
                    )
                )
        if (case := self._cases.store.get(identifier)) and caller.sees(case.tenant_id):
            related.append(case.subject)
        for line in self._cases.audit(AuditQuery(subject=identifier, limit=MAX_STEPS), caller).items:
            what = f"{line.action} by {line.actor}"
            detail = " ".join(filter(None, (line.code, line.detail, line.reason and f"({line.reason})")))
            steps.append(
                Step(at=line.at, place="audit", subject=identifier, what=what, detail=detail, tenant_id=line.tenant_id)
            )
        return Trail(steps=steps, related=related)


def failed_attempts(place: str, subject: str, failures: Iterable[Attempt]) -> Iterator[Step]:
    for each in failures:
        yield Step(
            at=each.at, place=place, subject=subject, what="ATTEMPT_FAILED", detail=f"{each.code} {each.message}"
        )
