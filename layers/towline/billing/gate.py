"""What billing must wait for after a restore of Finance's table."""

from towline.audit.journal import Journal
from towline.audit.model import Bookmark
from towline.cases.recovery import open_restore_cases
from towline.contract.codes import Code
from towline.errors import Refused, Unavailable
from towline.store.unit_of_work import UnitOfWork

RECOVERING = "Finance's table was restored, and is being brought up to its journal. Try again in a minute."
UNREPAIRED = (
    "Finance's table was restored, and may lack fees. Whoever is on call must run `towline reconcile --repair`."
)


class RestoreGate:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def must_be_recovered(self) -> None:
        """Before any change. It asks the journal itself, since the sweep may not have noticed yet."""
        bookmark = self._journal.bookmark()
        if bookmark.recovering or self._journal.is_ahead(bookmark):
            raise Unavailable(RECOVERING)

    def must_be_repaired(self) -> Bookmark:
        bookmark = self._journal.bookmark()
        if bookmark.restore and not bookmark.restore.repaired:
            raise Refused(UNREPAIRED, code=Code.RESTORED)
        return bookmark

    def open_cases(self) -> list[str]:
        return [case.case_id for case in open_restore_cases(UnitOfWork(self._journal.table), self.must_be_repaired())]

    def must_be_answered(self) -> None:
        """Before a bill is issued."""
        if case_ids := self.open_cases():
            raise Refused(
                "Finance's table was restored, and the journal may lack its last minute. No bill is issued until "
                f"whoever is on call has answered for that: `towline cases show {case_ids[0]}`.",
                code=Code.RESTORED,
            )
