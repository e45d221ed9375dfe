"""Decides when a check may contact its server, under `per_server` and the server's throttle."""

from collections import deque
from collections.abc import Callable
from math import inf

import msgspec

from pingstone.address import handshake_host
from pingstone.conversations.route import Route
from pingstone.conversations.steps import Conversation, Wait
from pingstone.engine.dispatcher import Dispatcher
from pingstone.engine.throttles import Endpoint, Throttles
from pingstone.report import Report


class _Queue(msgspec.Struct):
    """The checks at one IP address and port. It exists only while there are any."""

    in_flight: int = 0
    admitted: int = 0
    """How many have had a turn so far, which shows whether two turns overlapped."""
    waiting: deque[Callable[[], None]] | None = None
    """For each check that waits, the function that lets it go on. None if none ever has."""


class ServerQueues:
    """The queues of all the servers that the engine is checking. It does no I/O."""

    def __init__(self, dispatcher: Dispatcher, per_server: int | None) -> None:
        self.throttles = Throttles()
        self.clock = dispatcher.clock
        self._dispatcher = dispatcher
        self._per_server = per_server or inf
        self._queues: dict[Endpoint, _Queue] = {}

    def enter_if_free(self, endpoint: Endpoint, now: float) -> _Queue | None:
        """Take a place at the server, unless all are taken or an earlier check waits for one."""
        queue = self._queues.get(endpoint)
        if queue is None:
            queue = self._queues[endpoint] = _Queue()
        elif queue.waiting or queue.in_flight >= self._limit(endpoint, now):
            return None
        queue.in_flight += 1
        return queue

    def wait_to_enter(self, endpoint: Endpoint) -> Conversation[_Queue]:
        """Wait for a place at a server that has none free, behind the checks that came earlier."""
        queue = self._queues[endpoint]
        queue.waiting = queue.waiting or deque()
        yield from self._dispatcher.wait_aside(queue.waiting.append)
        return queue

    def enter_again(self, endpoint: Endpoint, now: float) -> Conversation[None]:
        """Give a place up and wait for the next, ahead of the checks that have not had one."""
        queue = self._queues[endpoint]

        def enlist(go_on: Callable[[], None]) -> None:
            queue.waiting = queue.waiting or deque()
            queue.waiting.appendleft(go_on)
            self.leave(endpoint, now)

        return self._dispatcher.wait_aside(enlist)

    def leave(self, endpoint: Endpoint, now: float) -> None:
        queue = self._queues[endpoint]
        queue.in_flight -= 1
        while queue.waiting and queue.in_flight < self._limit(endpoint, now):
            queue.in_flight += 1
            queue.waiting.popleft()()
        if not queue.in_flight:
            del self._queues[endpoint]

    def _limit(self, endpoint: Endpoint, now: float) -> float:
        return 1 if self.throttles.in_force(endpoint, now) else self._per_server


class Turn:
    """One check's place at its server. The check calls `take` before each time that it dials."""

    __slots__ = (
        *("must_ping", "_queues", "_endpoint", "_queue", "_route"),
        *("_number", "_started_alone", "_is_trial", "_is_retry"),
    )

    def __init__(self, queues: ServerQueues) -> None:
        self.must_ping = self._is_retry = False
        self._queues = queues
        self._endpoint: Endpoint | None = None

    def take(self, route: Route) -> Conversation[float]:
        """Wait until the check may dial, and give the seconds that this took."""
        queues, endpoint = self._queues, (route.ips[0], route.port)
        now = arrived = queues.clock()
        if self._is_retry and endpoint == self._endpoint:
            yield from queues.enter_again(endpoint, now)
        else:
            self.release(now)
            free = queues.enter_if_free(endpoint, now)
            self._queue: _Queue = free or (yield from queues.wait_to_enter(endpoint))
        self._endpoint, self._route, self._is_retry = endpoint, route, False

        if self._queue.waiting is not None:
            now = queues.clock()
        throttle = queues.throttles.in_force(endpoint, now)
        self.must_ping = self._is_trial = False
        if throttle:
            while now < throttle.next_dial:
                yield Wait((), throttle.next_dial)
                now = queues.clock()
            self.must_ping = True
            self._is_trial, throttle.needs_trial = throttle.needs_trial, False
        self._queue.admitted += 1
        self._number, self._started_alone = self._queue.admitted, self._queue.in_flight == 1
        return now - arrived

    def end(self, report: Report, now: float) -> bool:
        """True if a throttle may have failed the check. It then keeps its place, to try again."""
        if self._endpoint is None:
            return False
        route, throttles = self._route, self._queues.throttles
        # Behind a throttled proxy, Geyser may still have answered for Bedrock.
        failure = report.error or route.trail.java_failure
        if failure and failure.kind == "closed":
            was_alone = self._started_alone and self._queue.admitted == self._number
            self._is_retry = throttles.note_hang_up(
                self._endpoint, handshake_host(route.address), was_alone, self._is_trial, now
            )
            if self._is_retry:
                return True
        elif report.via:
            was_pinged = route.options.ping or self.must_ping
            throttles.note_answer(self._endpoint, handshake_host(route.address), was_pinged, now)
        self.release(now)
        return False

    def release(self, now: float) -> None:
        if self._endpoint:
            self._queues.leave(self._endpoint, now)
            self._endpoint = None
