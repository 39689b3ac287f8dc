"""Time and chance. Services take a clock as an argument, so that tests can run on their own."""

import secrets
import time
from datetime import UTC, datetime, timedelta


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def random_id(self, size_bytes: int = 8) -> str:
        return secrets.token_hex(size_bytes)

    def after(self, seconds: float) -> datetime:
        return self.now() + timedelta(seconds=seconds)

    def until(self, instant: datetime) -> float:
        return (instant - self.now()).total_seconds()
