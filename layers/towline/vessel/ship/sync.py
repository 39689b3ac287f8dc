"""Exchanges with the shore over HTTP until nothing is left, the link fails, or time or bytes run out."""

from collections.abc import Callable

import httpx

from towline.budgets import Timeouts
from towline.errors import Invalid, Refused, TowlineError, Unavailable
from towline.outbound import Answer, call
from towline.vessel.codes import Code
from towline.vessel.protocol.frames import MAX_FRAME_BYTES
from towline.vessel.protocol.messages import MAX_LONG_POLL_SECONDS, PATH, Reply, Request
from towline.vessel.ship import health
from towline.vessel.ship.exchange import Exchange, Sent, leaves_more
from towline.vessel.ship.pace import Pace

TIMEOUTS = Timeouts(connect_seconds=20, read_seconds=90, total_seconds=600)
SHORTEST_WAIT_SECONDS = 15
"""However short `wait` is, one request gets this long."""
OVERHEAD_BYTES = 1000
"""An allowance for the HTTP headers, frames and cursors of one exchange."""
SMALLEST_MAX_BYTES = 1500
RECEIPT_LONG_POLL_SECONDS = 2
NEW_KEY = " Nothing is lost: get a new enrolment from the office, and run `towline ship rekey` with it."
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 30
MAX_IDLE_EXCHANGES = 3
LONGEST_STEP_SECONDS = 2 * TIMEOUTS.total_seconds


def link_client(url: str) -> httpx.Client:
    """Sends no header that the shore does not need. A ship's proxy is used for https, which keeps it from reading."""
    client = httpx.Client(trust_env=url.startswith("https:"))
    client.headers.clear()
    return client


class OutOfBytes(Unavailable):
    """The cap on this sync is reached."""


class Sync:
    def __init__(
        self, exchange: Exchange, client: httpx.Client, url: str, wait: float | None, max_bytes: int | None
    ) -> None:
        if max_bytes is not None and max_bytes < SMALLEST_MAX_BYTES:
            raise Invalid(f"One exchange needs about {SMALLEST_MAX_BYTES} bytes; allow at least that many.")
        self._exchange, self._client, self._url = exchange, client, url
        self._db, self._clock = exchange.db, exchange.db.clock
        self._wait, self._waited, self._last_reading = wait, 0.0, self._clock.now()
        self._max_bytes, self._allowances = max_bytes, 0
        self._pace = Pace.model_validate_json(self._db.setting("pace") or "{}").resumed()
        self.requests = self.bytes_sent = self.bytes_received = 0

    def run(self, report: Callable[[int, int | None], object]) -> str | None:
        """Returns why work is left, if any is. Raises where the shore refuses the key or the database."""
        pause, idle, last_asked = FIRST_PAUSE_SECONDS, 0, None
        while True:
            try:
                request, reply = self._round_trip()
            except OutOfBytes as error:
                return str(error)
            except Unavailable as error:
                cause = str(error)
            else:
                exchanged = self.bytes_sent + self.bytes_received
                report(exchanged, exchanged + self._exchange.bytes_to_send())
                asked = request.but(room=0, linger=0)  # where it is the same again and again, only time will help
                idle, pause = (idle + 1, pause) if asked == last_asked else (0, FIRST_PAUSE_SECONDS)
                last_asked = asked
                if not self._more_at_once(request, reply):
                    if self._wait is None or not self._exchange.awaits_the_shore():
                        return self._lost_aboard()
                    cause = "The shore has everything, and its receipts have not come yet."
                elif idle < MAX_IDLE_EXCHANGES and (self._wait is None or self._seconds_left() > 0):
                    continue
                else:
                    cause = "There is more to exchange."
            if self._seconds_left() <= 0:
                return cause
            self._clock.sleep(min(pause, self._seconds_left()))
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)

    def _seconds_left(self) -> float:
        """The clock may be set meanwhile. A step back, or one longer than any request, is no time that has passed."""
        now = self._clock.now()
        step, self._last_reading = (now - self._last_reading).total_seconds(), now
        if 0 < step <= LONGEST_STEP_SECONDS:
            self._waited += step
        return 0 if self._wait is None else self._wait - self._waited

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

    def _round_trip(self) -> tuple[Request, Reply]:
        request = self._next_request()
        frame, started, received = self._exchange.seal(request), self._clock.now(), 0
        self.requests += 1
        try:
            answer = call(self._client, "POST", self._url + PATH, {}, self._timeouts(), frame, MAX_FRAME_BYTES)
            received = len(answer.body)
            reply = self._opened(answer)
            self._pace = self._pace.after_success(len(frame) + received, -self._clock.until(started))
        except Unavailable as error:
            if isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout):
                frame = b""
            else:
                self._pace = self._pace.after_cut(len(frame) + (request.room if not request.chunks else 0))
            raise Unavailable(f"The link to {self._url} is down: {error}. Nothing is lost; sync again later.") from None
        finally:
            self._account(len(frame), received)
        self._exchange.take(reply)
        return request, reply

    def _next_request(self) -> Request:
        window = room = self._pace.window
        if self._max_bytes is not None:
            left = self._max_bytes - self.bytes_sent - self.bytes_received - self._allowances - OVERHEAD_BYTES
            if left < SMALLEST_MAX_BYTES - OVERHEAD_BYTES:
                raise OutOfBytes(f"This sync has used the {self._max_bytes:,} bytes that it was allowed.")
            window, room = min(window, left * 7 // 8), left
        self._exchange.pack()
        sent: Sent = {}
        request = self._exchange.request(window, sent)
        if self._max_bytes is not None:
            room = min(self._pace.window, room - sum(chunk.length for chunk in request.chunks))
        long_poll = 0
        if not self._exchange.owes_data(sent) and self._exchange.awaits_the_shore():
            spare = int(min(MAX_LONG_POLL_SECONDS, max(self._seconds_left(), 0))) if self.requests else 0
            long_poll = max(RECEIPT_LONG_POLL_SECONDS if request.chunks else 0, spare)
        return request.but(room=room, linger=long_poll)

    def _timeouts(self) -> Timeouts:
        if self._wait is None:
            return TIMEOUTS
        most = max(self._seconds_left(), 0) + SHORTEST_WAIT_SECONDS
        return Timeouts(*(min(most, usual) for usual in TIMEOUTS))

    def _opened(self, answer: Answer) -> Reply:
        """Only a reply sealed with our key acknowledges anything. A refusal in the clear can stop a sync, no more."""
        try:
            return self._exchange.open(answer.body)
        except TowlineError:
            said = answer.json_object() or {}
        if said.get("code") in (Code.BAD_KEY, Code.UNKNOWN_VERSION):
            advice = NEW_KEY if said["code"] == Code.BAD_KEY else ""
            message = f"The shore refused: {said.get('message')}{advice}"
            with self._db.transaction():
                self._db.set("refusal", f"{said['code']}: {message}")
            raise Refused(message, code=said["code"])
        raise Unavailable(f"something other than the shore's reply came back (HTTP {answer.status})")

    def _account(self, sent: int, received: int) -> None:
        self.bytes_sent += sent
        self.bytes_received += received
        self._allowances += OVERHEAD_BYTES * 3 // 4 if sent else 0
        with self._db.transaction():
            self._db.add("bytesSent", sent)
            self._db.add("bytesReceived", received)
            self._db.set("pace", self._pace.model_dump_json())
