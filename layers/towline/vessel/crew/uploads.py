"""Files that a form holds until it is saved. They wait in a folder beside the database, so a reload loses none."""

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from hashlib import file_digest
from pathlib import Path
from typing import IO, Annotated

from pydantic import Field

from towline.model import Model
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.blobs import CHUNK_BYTES

KEPT_SECONDS = 30 * 86400
ID_BYTES = 12

FileId = Annotated[str, Field(pattern=r"^[0-9A-Za-z-]{8,64}$")]


class Upload(Model):
    upload_id: str
    size: int
    sha256: str


class Uploads:
    def __init__(self, db: Store) -> None:
        self._folder, self._clock = db.path.with_name(f"{db.path.name}.drafts"), db.clock

    def file(self, file_id: str) -> Path:
        self._folder.mkdir(0o700, exist_ok=True)
        return self._folder / file_id

    def add(self, content: IO[bytes]) -> Upload:
        file = self.file(upload_id := self._clock.random_id(ID_BYTES))
        self._drop_old()
        try:
            with file.open("w+b") as kept:
                shutil.copyfileobj(content, kept)
                size = kept.tell()
                kept.seek(0)
                return Upload(upload_id=upload_id, size=size, sha256=file_digest(kept, "sha256").hexdigest())
        except BaseException:
            self.drop(upload_id)
            raise

    def chunks(self, upload_id: str) -> Iterator[bytes]:
        with self.file(upload_id).open("rb") as kept:
            yield from iter(partial(kept.read, CHUNK_BYTES), b"")

    def drop(self, upload_id: str) -> None:
        with suppress(OSError):
            self.file(upload_id).unlink()

    def _drop_old(self) -> None:
        for file in self._folder.iterdir():
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - KEPT_SECONDS:
                    file.unlink()
