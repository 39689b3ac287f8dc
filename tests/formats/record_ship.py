"""`python -m tests.formats.record_ship FOLDER` stores a ship's database, in the middle of its mending, and its shore.

A folder that has been released is never recorded again. The vessel's key in it belongs to no real vessel.
"""

import gzip
import json
import sys
from base64 import b64encode
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.formats.record import TEXT
from tests.support.vessels import Voyage, flip, report, requisition
from tests.support.world import World


def record(folder):
    world = World()
    with TemporaryDirectory() as scratch, closing(Voyage(world, Path(scratch))) as voyage:
        ship = voyage.ship
        ship.put("report", "damaged", report(TEXT))
        for _ in range(2):
            voyage.sync()
            world.clock.skip(91 * 86400)
        flip(ship, "revisions", "body", "id = 'damaged'")
        ship.check()
        ship.put("requisition", "cancelled", requisition())
        ship.cancel("requisition", "cancelled", TEXT)
        voyage.send_file()  # a packet of contract version 2
        voyage.erp_writes("book_stock", "b", {"itemId": "oil", "quantity": 1, "cost": 1, "currency": "CNY"})
        voyage.erp_writes("item_link", "l", {"localItemId": "own", "itemId": "oil"})
        world.api.put("/erp/v1/catalogue/oil", {"name": TEXT[:50], "unit": "l", "extra": {"grade": 40}})
        world.run()
        ship.put("report", "recorded", report(TEXT))
        ship.db.copy_to(copy := Path(scratch, "copy.db"))
        tables = {name: list(world.stored(name).items.values()) for name in ("vessel", "fleet")}
        folder.mkdir()
        (folder / "ship.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
        (folder / "shore.json").write_text(json.dumps(tables, default=lambda data: b64encode(data).decode()) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
