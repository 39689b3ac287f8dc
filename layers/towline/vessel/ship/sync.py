"""Exchanges with the shore over HTTP until nothing is left, the link fails, or time or bytes run out."""

import math
from collections.abc import Callable

from towline.budgets import Timeouts
from towline.errors import Invalid, Refused, TowlineError, Unavailable
from towline.outbound import Answer
from towline.vessel.codes import Code
from towline.vessel.protocol.messages import MAX_LONG_POLL_SECONDS, Reply, Request, leaves_more
from towline.vessel.ship import addresses, airtime, health
from towline.vessel.ship.exchange import Exchange, Sent
from towline.vessel.ship.link import NOT_CONNECTED, Link
from towline.vessel.ship.metering import LimitReached
from towline.vessel.ship.pace import Pace
from towline.vessel.ship.store import Store
from towline.vessel.ship.store.blobs import URGENT
from towline.vessel.ship.views import Obstacle, SyncResult

TIMEOUTS = Timeouts(connect_seconds=20, read_seconds=90, total_seconds=600)
SHORTEST_WAIT_SECONDS = 15
"""However short `wait` is, one request gets this long."""
OVERHEAD_BYTES = 1100
"""Of one exchange: HTTP headers, TLS records, frames and cursors."""
SMALLEST_EXCHANGE_BYTES = 1500
RECEIPTS_ONLY_BYTES = 1000
RECEIPT_LONG_POLL_SECONDS = 2
NEW_KEY = " Nothing is lost: get a new enrolment from the office, and run `towline ship rekey` with it."
LOGIN_PAGE = "LOGIN-PAGE"
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 30
MAX_IDLE_EXCHANGES = 3
LONGEST_STEP_SECONDS = 2 * TIMEOUTS.total_seconds


class OutOfBytes(Exception):
    """The cap on this sync or on this month is reached."""


class Sync:
    def __init__(self, db: Store, link: Link, url: str | None, wait: float | None, max_bytes: int | None) -> None:
        """With no `url`, it uses the ship's own addresses."""
        self._db, self._clock, self._link = db, db.clock, link
        self._urls = [url] if url else addresses.to_try(db)
        self._url = url or db.enrolment.url
        """The one whose failure or refusal counts."""
        link.use(self._urls[0])
        if max_bytes is not None and max_bytes < self._opening_bytes() + SMALLEST_EXCHANGE_BYTES:
            handshake = (
                f"A TLS handshake takes about {self._opening_bytes():,} bytes. " if self._opening_bytes() else ""
            )
            least = self._opening_bytes() + SMALLEST_EXCHANGE_BYTES
            raise Invalid(f"{handshake}One exchange needs about {SMALLEST_EXCHANGE_BYTES:,} bytes; allow {least:,}.")
        self._exchange = Exchange(db)
        self._wait, self._waited, self._last_reading = wait, 0.0, self._clock.now()
        self._max_bytes = math.inf if max_bytes is None else max_bytes
        self._pace = Pace.model_validate_json(db.setting("pace") or "{}").resumed()
        self._requests = self._sent = self._received = 0
        self._obstacle: Obstacle | None = None

    def run(self, report: Callable[[int, int | None], object]) -> SyncResult:
        """Raises where the shore refuses the key or the database."""
        cause = self._why_work_is_left(report)
        unclosed, rejected, conflicts = self._db.revisions.counts()
        return SyncResult(
            done=cause is None,
            cause=cause,
            obstacle=self._obstacle,
            requests=self._requests,
            bytes_sent=self._sent,
            bytes_received=self._received,
            open=unclosed,
            rejected=rejected,
            conflicts=conflicts,
        )

    def _why_work_is_left(self, report: Callable[[int, int | None], object]) -> str | None:
        pause, idle, last_asked = FIRST_PAUSE_SECONDS, 0, None
        while True:
            self._obstacle, before = None, self._used
            try:
                request, reply = self._at_any_address()
            except OutOfBytes as error:
                return str(error)
            except Unavailable as error:
                cause = f"The link to {self._url} is down: {error}. Nothing is lost; sync again later."
                self._obstacle = "LOGIN_PAGE" if error.code == LOGIN_PAGE else "LINK_DOWN"
                if error.code == LOGIN_PAGE or (error.code == NOT_CONNECTED and self._used > before):
                    pause = LONGEST_PAUSE_SECONDS  # each try costs bytes, and only a person will help
            else:
                report(self._used, self._used + self._exchange.bytes_to_send())
                asked = request.but(room=0, linger=0)  # where it is the same again and again, only time will help
                idle, pause = (idle + 1, pause) if asked == last_asked else (0, FIRST_PAUSE_SECONDS)
                last_asked = asked
                if not self._more_at_once(request, reply):
                    if self._wait is None or not self._exchange.awaits_the_shore():
                        return self._held_back() or self._lost_aboard()
                    cause = "The shore has everything, and its receipts have not come yet."
                elif idle < MAX_IDLE_EXCHANGES and (self._wait is None or self._seconds_left() > 0):
                    continue
                else:
                    cause = "There is more to exchange."
            if self._seconds_left() <= 0:
                return cause
            self._clock.sleep(min(pause, self._seconds_left()))
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)

    @property
    def _used(self) -> int:
        return self._sent + self._received

    def _opening_bytes(self) -> int:
        return 0 if self._link.is_open else self._link.handshake_bytes

    def _seconds_left(self) -> float:
        """The clock may be set meanwhile. A step back, or one longer than any request, is no time that has passed."""
        now = self._clock.now()
        step, self._last_reading = (now - self._last_reading).total_seconds(), now
        if 0 < step <= LONGEST_STEP_SECONDS:
            self._waited += step
        return 0 if self._wait is None else self._wait - self._waited

    def _held_back(self) -> str | None:
        """All that the monthly cap lets through has gone, so whatever is left is what it holds back."""
        if airtime.allowed(self._db).held_back and Exchange(self._db).has_work():
            self._obstacle = "MONTHLY_CAP"
            return airtime.why_held_back(self._db)
        return None

    def _lost_aboard(self) -> str | None:
        with self._db.transaction(write=False):
            found = health.troubles(self._db)
        if not any(each.alert in ("FILE_DAMAGED", "COPY_LOST") for each in found):
            return None
        return found[0].text  # the worst: a file that a restore kept may hold what is lost

    def _more_at_once(self, request: Request, reply: Reply) -> bool:
        if leaves_more(reply):
            return True
        self._exchange.tidy()
        return self._exchange.owes_data() or self._exchange.has_news_since(request)

    def _at_any_address(self) -> tuple[Request, Reply]:
        """The address that answers is kept for the rest of the sync."""
        failures = {}
        for url in self._urls:
            self._link.use(url)
            try:
                with airtime.one_at_a_time(self._db, self._timeouts().total_seconds):
                    exchanged = self._round_trip(url)
            except Unavailable as error:
                failures[url] = error
            else:
                self._urls, self._url = [url], url
                return exchanged
        raise failures[self._url]

    def _round_trip(self, url: str) -> tuple[Request, Reply]:
        most_bytes = self._bytes_allowed()
        request = self._next_request(most_bytes - self._opening_bytes() - OVERHEAD_BYTES)
        frame, started, meter = self._exchange.seal(request), self._clock.now(), self._link.meter
        sent, received = meter.sent, meter.received
        self._requests += 1
        try:
            answer = self._link.post(frame, self._timeouts(), most_bytes)
            reply = self._opened(answer, is_trusted=url == self._url)
            self._pace = self._pace.after_success(len(frame) + len(answer.body), -self._clock.until(started))
        except LimitReached:
            raise self._out_of_bytes("What came back, which may be a login page, did not fit in") from None
        except Unavailable as error:
            if error.code != NOT_CONNECTED:
                self._pace = self._pace.after_cut(len(frame) + (request.room if not request.chunks else 0))
            raise
        finally:
            self._account(meter.sent - sent, meter.received - received)
        if not reply.refusal:
            addresses.confirm(self._db, url)
        self._exchange.take(reply)
        return request, reply

    def _bytes_allowed(self) -> float:
        """For the next exchange. It also narrows the exchange to what the monthly cap lets through."""
        month = airtime.allowed(self._db)
        if month.lowest_priority is not None:
            self._exchange = Exchange(self._db, month.lowest_priority)
        if month.lowest_priority is None or (month.lowest_priority == URGENT and not self._exchange.awaits_the_shore()):
            self._obstacle = "MONTHLY_CAP"
            raise OutOfBytes(airtime.why_held_back(self._db))
        if (left := min(month.bytes, self._max_bytes - self._used)) < self._opening_bytes() + SMALLEST_EXCHANGE_BYTES:
            raise self._out_of_bytes("Another exchange does not fit in")
        return left

    def _out_of_bytes(self, what: str) -> OutOfBytes:
        if self._max_bytes - self._used > airtime.allowed(self._db).bytes:
            self._obstacle = "MONTHLY_CAP"
            return OutOfBytes(f"{what} what is left of the monthly cap.")
        return OutOfBytes(f"{what} the {self._max_bytes:,} bytes that this sync was allowed.")

    def _next_request(self, data_bytes: float) -> Request:
        self._exchange.pack()
        sent: Sent = {}
        request = self._exchange.request(int(min(self._pace.window, data_bytes * 7 / 8)), sent)
        room = int(max(min(self._pace.window, data_bytes - sum(chunk.length for chunk in request.chunks)), 0))
        if self._exchange.lowest_priority == URGENT:
            room = min(room, RECEIPTS_ONLY_BYTES)
        long_poll = 0
        if not self._exchange.owes_data(sent) and self._exchange.awaits_the_shore():
            spare = int(min(MAX_LONG_POLL_SECONDS, max(self._seconds_left(), 0))) if self._requests else 0
            long_poll = max(RECEIPT_LONG_POLL_SECONDS if request.chunks else 0, spare)
        return request.but(room=room, linger=long_poll)

    def _timeouts(self) -> Timeouts:
        if self._wait is None:
            return TIMEOUTS
        most = max(self._seconds_left(), 0) + SHORTEST_WAIT_SECONDS
        return Timeouts(*(min(most, usual) for usual in TIMEOUTS))

    def _opened(self, answer: Answer, is_trusted: bool) -> Reply:
        """Only a reply sealed with our key acknowledges anything. A refusal in the clear can stop a sync, no more."""
        try:
            return self._exchange.open(answer.body)
        except TowlineError:
            said = answer.json_object() or {}
        if is_trusted and said.get("code") in (Code.BAD_KEY, Code.UNKNOWN_VERSION):
            advice = NEW_KEY if said["code"] == Code.BAD_KEY else ""
            message = f"The shore refused: {said.get('message')}{advice}"
            with self._db.transaction():
                self._db.set("refusal", f"{said['code']}: {message}")
            raise Refused(message, code=said["code"])
        if _is_a_login_page(answer):
            page = f"a web page came back (HTTP {answer.status}), most likely the login page of the ship's network"
            raise Unavailable(f"{page}. Open any site in a browser, and sign in there", code=LOGIN_PAGE)
        raise Unavailable(f"something other than the shore's reply came back (HTTP {answer.status})")

    def _account(self, sent: int, received: int) -> None:
        self._sent += sent
        self._received += received
        with self._db.transaction():
            airtime.count(self._db, sent, received)
            self._db.set("pace", self._pace.model_dump_json())


def _is_a_login_page(answer: Answer) -> bool:
    """A page with another status of 500 or more is a gateway's excuse."""
    is_page = answer.body.lstrip().startswith(b"<") and answer.status < 500
    return is_page or answer.status in (301, 302, 303, 307, 511)
