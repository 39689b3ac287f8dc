"""Attachments pass through temporary files, so that none is held in memory."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from towline.errors import Invalid, Refused
from towline.vessel.ship import Document, Ship

MAX_NAME_BYTES = 255
_NO_FILE_NAME = re.compile(r'[\x00-\x1f<>:"/\\|?*]|[. ]$|^$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)


def change(ship: Ship, kind: str, document_id: str, name: str, content: IO[bytes] | None) -> Document:
    """Attaches the content, or with None detaches the name. The body stays as it is at that moment."""
    with TemporaryDirectory() as folder:
        file = Path(folder, name)
        if content is not None:
            if _NO_FILE_NAME.search(name) or len(name.encode()) > MAX_NAME_BYTES:
                raise Invalid("name: must be a file name that Windows accepts too, with no folder.")
            with file.open("wb") as out:
                shutil.copyfileobj(content, out)
        attach, detach = ([], [name]) if content is None else ([file], [])
        ship.get(kind, document_id)  # mends it, if it is damaged
        with ship.db.transaction():
            document = ship.register.get(kind, document_id)
            if document.cancelled:
                raise Refused("This document is cancelled, so its attachments stay as they are.")
            ship.register.write(kind, document_id, document.body, attach, detach)
    ship.db.shrink()
    return ship.get(kind, document_id)


def opened(ship: Ship, kind: str, document_id: str, name: str, revision_id: str | None) -> IO[bytes]:
    """The caller closes it."""
    file = TemporaryFile()  # noqa: SIM115
    try:
        ship.read_attachment(kind, document_id, name, file, revision_id)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file
