"""Where a ship calls the shore. It takes up a new address only once a sealed exchange has worked there."""

from towline.model import iso
from towline.vessel.ship.store.database import Database

SETTINGS = ("toldUrl", "offeredUrl", "formerUrl")
TRY_AN_OFFER_EVERY_SECONDS = 6 * 3600
"""An address that does not work yet may cost a handshake each time."""


def hear(db: Database, url: str) -> None:
    db.set("toldUrl", url)
    db.set("offeredUrl", None if url == db.enrolment.url else url)
    db.set("offerTried", None)


def to_try(db: Database) -> list[str]:
    """In order: one that was offered, the present one, and the one before it."""
    with db.transaction():
        tried, since = db.setting("offerTried"), iso(db.clock.after(-TRY_AN_OFFER_EVERY_SECONDS))
        offered = None if tried and since < tried <= db.now() else db.setting("offeredUrl")
        if offered:
            db.set("offerTried", db.now())
        return list(dict.fromkeys(filter(None, (offered, db.enrolment.url, db.setting("formerUrl")))))


def confirm(db: Database, url: str) -> None:
    """After a sealed reply from there."""
    if url == db.setting("answeredAt") and url != db.setting("offeredUrl"):
        return  # the usual case, which is not worth a commit
    with db.transaction():
        if url == db.setting("offeredUrl"):
            db.set("formerUrl", db.enrolment.url)
            db.set("enrolment", db.enrolment.but(url=url).model_dump_json())
            db.set("offeredUrl", None)
        db.set("answeredAt", url)


def in_use(db: Database) -> str:
    """The former address while the ship has fallen back on it, and otherwise its present one."""
    former = db.setting("formerUrl")
    return str(former) if former and former == db.setting("answeredAt") else db.enrolment.url
