"""Wrong edits that a history of a vessel must expose: the function, a piece of its source, and what replaces that."""

from towline.jobs.runner import Runner
from towline.vessel.protocol.lineage import Lineage
from towline.vessel.ship.store.log import LogCopy
from towline.vessel.ship.store.revisions import Revisions
from towline.vessel.shore.applying import Applier
from towline.vessel.shore.transport import Transport

PLANTED = {
    "the last write wins": (Lineage.with_revision, "tuple(heads or [revision_id])", "(revision_id,)"),
    "a receipt that closes later edits": (
        Revisions.close_by,
        'WHERE seq = ?"',
        'WHERE id = (SELECT id FROM revisions WHERE seq = ?)"',
    ),
    "a ship that ignores a restored shore": (LogCopy.follow, "self._cut(position)", "pass"),
    "a stored packet without its job": (Transport._take_one, "if chunk.is_packet:", "if chunk.number % 3:"),
    "a revision announced for each packet": (Applier._apply, "record.packets[0] == new.packets[0]", "True"),
    "a job that is dropped when it fails": (Runner._record, 'if outcome.state == "DONE":', "if True:"),
}
