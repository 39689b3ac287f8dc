"""Decides when a ship that exchanges by e-mail writes files. The shore only ever answers, so the ship keeps asking.

What has left is sent again only once a later answer shows that mail gets through and that it has not arrived. So a
long outage queues small checks, and no copies of a photo. While a file is unanswered, later ones ask for little, so
that the shore queues no copies either.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import IO

from towline.model import Instant, Model
from towline.vessel.protocol.log import Progress
from towline.vessel.protocol.messages import Request, leaves_more
from towline.vessel.ship import files
from towline.vessel.ship.exchange import Exchange, Sent
from towline.vessel.ship.store.blobs import ROUTINE

CHECK_EVERY = timedelta(hours=4)
CHECK_WHILE_WAITING = timedelta(hours=1)
FOLLOW_UP_AFTER = timedelta(seconds=10)
"""Answers come in crowds, and one follow-up does for all."""
OVERDUE_AFTER = timedelta(minutes=50)
"""For an attachment. Documents are small, and go again as soon as a later file has been answered."""
SETTLED_AFTER = timedelta(minutes=5)
"""Since the last answer, after which no more of its crowd is expected."""
_NEVER = datetime.min.replace(tzinfo=UTC)


class _State(Model):
    asked: Instant | None = None
    answered: Instant | None = None
    told: tuple[Progress, Progress] = (Progress(), Progress())
    follow_up: bool = False


class Mail:
    def __init__(self, exchange: Exchange, max_bytes: int) -> None:
        files.check_size(max_bytes)
        self._exchange, self._db, self._max_bytes = exchange, exchange.db, max_bytes

    def receive(self, file: IO[bytes]) -> None:
        before = self._exchange.progress()
        reply, state = files.read_replies(self._exchange, file), self._state()
        told = Request(database=self._db.id, log=state.told[0], catalogue=state.told[1])
        has_more = self._exchange.progress() != before and (leaves_more(reply) or self._exchange.has_news_since(told))
        self._keep(state.but(answered=self._db.clock.now(), follow_up=state.follow_up or has_more))

    def files_due(self, is_queued: bool) -> Iterator[bytes]:
        """`is_queued` says that the mail client has not yet taken an earlier file. Only new data is added then."""
        state, now = self._state(), self._db.clock.now()
        if not self._exchange.owes_data(self._on_its_way(state, now)) and (is_queued or not self._is_due(state, now)):
            return
        files.pack_everything(self._exchange)
        told = self._db.log.progress(), self._db.catalogue.progress()
        is_answered = state.follow_up or (state.answered or _NEVER) >= (state.asked or _NEVER)
        yield from files.split_requests(self._exchange, self._max_bytes, self._on_its_way(state, now), is_answered)
        self._keep(self._state().but(asked=now, told=told, follow_up=False))

    def _on_its_way(self, state: _State, now: datetime) -> Sent:
        mailed = files.Mailed.of(self._db)
        if state.answered and abs(now - state.answered) > SETTLED_AFTER:
            packets = {row.checksum for row in self._db.blobs.unsent(ROUTINE)}
            recent = {
                name: each
                for name, each in mailed.blobs.items()
                if not _is_overdue(each, state, now, timedelta() if name in packets else OVERDUE_AFTER)
            }
            mailed = files.Mailed(blobs=recent)
        return mailed.as_sent(self._db)

    def _is_due(self, state: _State, now: datetime) -> bool:
        """A clock that was set back makes a check due, as one that was set forward does."""
        asked, answered = state.asked or _NEVER, state.answered or _NEVER
        if state.follow_up:
            return abs(now - answered) > FOLLOW_UP_AFTER
        is_waiting = self._exchange.awaits_the_shore() or self._exchange.has_work()
        is_heard = abs(asked - answered) < CHECK_EVERY
        return abs(now - asked) > (CHECK_WHILE_WAITING if is_waiting and is_heard else CHECK_EVERY)

    def _state(self) -> _State:
        return _State.model_validate_json(self._db.setting("mail") or "{}")

    def _keep(self, state: _State) -> None:
        with self._db.transaction():
            self._db.set("mail", state.model_dump_json())


def _is_overdue(mailing: files.Mailing, state: _State, now: datetime, patience: timedelta) -> bool:
    """A file that was written so long after it has been followed by an answer."""
    asked, answered = state.asked or _NEVER, state.answered or _NEVER
    return mailing.at > now + CHECK_EVERY or (asked - mailing.at > patience and answered > asked)
