"""Decides when a check may contact its server: the `per_server` limit, and proxies' throttles.

By default BungeeCord admits three connections from one address in four seconds, and stops counting
a connection only once its ping is complete. It hangs up on the rest without a word, just as a
server does while it starts. We tell the two apart like this:

1. A hang-up is suspect if we may have caused it: another of our checks was at that server at the
   same time, or one has just ended there without a ping.
2. We then leave the server alone for longer than the throttle lasts, and try one check by itself.
3. If that trial is hung up on too, there is no throttle, and for a while we believe all hang-ups.
   Otherwise the server's checks go one at a time, each with a ping, and more slowly after each
   further hang-up.
"""

from collections import deque
from collections.abc import Callable

from pingstone.bulk.dispatcher import Dispatcher
from pingstone.conversations.route import Route
from pingstone.conversations.steps import NOW, Conversation, Wait
from pingstone.report import Report

_Key = tuple[str, int]

_QUIET_TIME = 4.5
# For how long after the last hang-up a server is still treated as throttled, or as not throttled.
_MEMORY = 30.0
# The pause between checks after the first hang-up, the second, and so on. At the last of these,
# three connections take over four seconds, so that no ping is needed.
_GAPS = (0.0, 0.05, 0.3, 1.5)
_MOST_REMEMBERED = 4096


class _Throttle:
    """What we have concluded about a server that hung up on a suspect check."""

    __slots__ = ("forget_at", "hang_ups", "is_disproved", "needs_trial", "next_dial")

    def __init__(self) -> None:
        self.forget_at = self.next_dial = 0.0
        self.hang_ups = 0
        self.needs_trial = self.is_disproved = False


class _Queue:
    """The checks at one IP address and port. It exists only while there are any."""

    __slots__ = ("admitted", "in_flight", "waiting")

    def __init__(self) -> None:
        self.in_flight = 0
        self.admitted = 0
        self.waiting: deque[Callable[[], None]] | None = None


class ServerTurns:
    """The state of every server that the engine is checking. It does no I/O."""

    def __init__(self, dispatcher: Dispatcher, per_server: int | None) -> None:
        self._dispatcher = dispatcher
        self._per_server = per_server or float("inf")
        self._queues: dict[_Key, _Queue] = {}
        self._throttles: dict[_Key, _Throttle] = {}
        self._unpinged_at: dict[_Key, float] = {}

    def enter(self, turn: "Turn", key: _Key, now: float) -> Conversation[None]:
        """Wait until `turn` may dial."""
        queue = self._queues.get(key)
        if queue is None:
            queue = self._queues[key] = _Queue()
        if queue.waiting or (queue.in_flight and queue.in_flight >= self._limit(key, now)):
            waiting = queue.waiting = queue.waiting or deque()
            # A check that was hung up on goes first, so that an endless list cannot starve it.
            yield from self._dispatcher.wait_aside(
                waiting.appendleft if turn.is_retry else waiting.append
            )
            now = yield NOW
        else:
            queue.in_flight += 1
        queue.admitted += 1
        turn.number, turn.had_company = queue.admitted, queue.in_flight > 1
        throttle = self._throttle(key, now) if self._throttles else None
        if throttle and not throttle.is_disproved:
            while (yield NOW) < throttle.next_dial:
                yield Wait((), throttle.next_dial)
            turn.must_ping = True
            turn.is_trial, throttle.needs_trial = throttle.needs_trial, False

    def leave(self, turn: "Turn", key: _Key, report: Report | None, now: float) -> bool:
        """End `turn`. True if its hang-up may be a throttle, so that it must be tried again."""
        queue = self._queues[key]
        must_retry = False
        if turn.was_hung_up_on(report):
            had_company = turn.had_company or queue.admitted != turn.number
            must_retry = self._judge_hang_up(turn, key, had_company, now)
        elif turn.must_ping:
            throttle = self._throttle(key, now)
            if throttle:
                gap = _GAPS[min(throttle.hang_ups, len(_GAPS)) - 1]
                throttle.next_dial = max(throttle.next_dial, now + gap)
        elif not turn.pings and report and report.via:
            if len(self._unpinged_at) >= _MOST_REMEMBERED:
                self._unpinged_at.clear()
            self._unpinged_at[key] = now

        queue.in_flight -= 1
        while queue.waiting and queue.in_flight < self._limit(key, now):
            queue.in_flight += 1
            queue.waiting.popleft()()
        if not queue.in_flight:
            del self._queues[key]
        return must_retry

    def _judge_hang_up(self, turn: "Turn", key: _Key, had_company: bool, now: float) -> bool:
        throttle = self._throttle(key, now)
        if throttle is None:
            follows_unpinged = now - self._unpinged_at.get(key, -_MEMORY) < _QUIET_TIME
            if not (had_company or follows_unpinged):
                return False
            if len(self._throttles) >= _MOST_REMEMBERED:
                del self._throttles[next(iter(self._throttles))]
            throttle = self._throttles[key] = _Throttle()
        throttle.forget_at = now + _MEMORY
        if turn.is_trial:
            throttle.is_disproved = True
        if throttle.is_disproved:
            return False
        if not throttle.needs_trial:
            throttle.hang_ups += 1
        throttle.needs_trial, throttle.next_dial = True, now + _QUIET_TIME
        return True

    def _throttle(self, key: _Key, now: float) -> _Throttle | None:
        throttle = self._throttles.get(key)
        if throttle and now >= throttle.forget_at:
            del self._throttles[key]
            return None
        return throttle

    def _limit(self, key: _Key, now: float) -> float:
        throttle = self._throttle(key, now)
        return 1 if throttle and not throttle.is_disproved else self._per_server


class Turn:
    """One check's place among those at its server. The check calls `take` before it dials."""

    __slots__ = (
        *("_turns", "_key", "_route", "is_retry"),
        *("pings", "must_ping", "is_trial", "number", "had_company"),
    )

    def __init__(self, turns: ServerTurns, is_retry: bool) -> None:
        self._turns = turns
        self._key: _Key | None = None
        self.is_retry = is_retry
        self.pings = self.must_ping = self.is_trial = self.had_company = False
        self.number = 0

    def take(self, route: Route) -> Conversation[float]:
        arrived = yield NOW
        self.end(None, arrived)  # With `wait`, a check takes a turn for each of its tries.
        key = route.ips[0], route.port
        self.pings, self.must_ping, self.is_trial = route.options.ping, False, False
        yield from self._turns.enter(self, key, arrived)
        self._key, self._route = key, route
        waited: float = (yield NOW) - arrived
        return waited

    def end(self, report: Report | None, now: float) -> bool:
        """Give the place up. True if the check must be made again because of a throttle."""
        key, self._key = self._key, None
        return key is not None and self._turns.leave(self, key, report, now)

    def was_hung_up_on(self, report: Report | None) -> bool:
        if report is None:
            return False
        # Behind a throttled proxy, Geyser may still have answered for Bedrock.
        failure = report.error or self._route.trail.java_failure
        return failure is not None and failure.kind == "closed"
