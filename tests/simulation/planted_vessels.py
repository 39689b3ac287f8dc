"""Wrong edits that a history of a vessel must expose: the function, a piece of its source, and what replaces that."""

from towline.jobs.runner import Runner
from towline.vessel.protocol.lineage import Lineage
from towline.vessel.ship import Ship, mending, packing, recovery, restoring
from towline.vessel.ship.store.log import LogCopy
from towline.vessel.ship.store.revisions import Revisions
from towline.vessel.shore import erp_client
from towline.vessel.shore.applying import Applier
from towline.vessel.shore.feed import Feed
from towline.vessel.shore.fleet import Fleet
from towline.vessel.shore.queries import Queries
from towline.vessel.shore.transport import Transport
from towline.vessel.shore.verdicts import Verdicts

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
    "a pruned packet that is not sent again": (mending._settle, "bases is None or not", "bases is not None and not"),
    "a damaged revision that is packed or built on": (packing.sound_among, " if row.is_sound]", "]"),
    "a damaged revision that is never fetched": (mending._content, "BlobState.WANTED", "BlobState.PRUNED"),
    "an attachment that is handed out unchecked": (Ship.read_attachment, " and self.db.blobs.is_sound(row)", ""),
    "a recovery that leaves a document behind": (recovery._bring_over, "if not _lacks(db, revision):", "if True:"),
    "a recovery that trusts old receipts": (
        recovery._compare,
        "if bring_over and",
        "if bring_over > found.was_confirmed and",
    ),
    "a restore that goes back to a replaced database": (restoring._settings_to_keep, "if is_bound", "if False"),
    "a replacement that keeps the lost key": (Fleet.replace, "(_new_key(),)", "(_new_key(), *vessel.issued)"),
    "a cancellation that the packet leaves out": (packing.as_sent, "cancelled=row.cancelled,", ""),
    "a cancellation that is current in the feed": (Queries.revision_view, " and not record.revision.cancelled", ""),
    "a cancellation that is posted as the document": (erp_client._as_posted, "if revision.cancelled:", "if False:"),
    "a feed that trusts a cursor from before a restore": (Feed._checked, "if log_store.knows(", "if any(log) or ("),
    "a verdict that is audited only if it rejects": (Verdicts.give, "audit(", "result.message and audit("),
}
