"""Decides when a check may contact its server, under `per_server` and the server's throttle.

`per_server` spares a server that works. Were it kept for a silent one, a host's dead gateway would
cost a timeout for every few of the names that lead to it. So when a check times out while others
wait, it asks once more in another name, and if that goes unanswered too, they may all go at once.
"""

from collections import deque
from collections.abc import Callable
from math import inf

import msgspec
from msgspec.structs import replace

from pingstone.address import HostAndPort, handshake_host
from pingstone.conversations.editions import ask_server
from pingstone.conversations.route import Route, Trail
from pingstone.conversations.steps import CloseAll, Conversation, Wait
from pingstone.engine.dispatcher import Dispatcher
from pingstone.engine.throttles import Throttles
from pingstone.errors import ANSWERED_KINDS, Error, TimedOutError
from pingstone.results import Status

# The witness gets this share of a timeout, so that a silent gateway costs under three in all.
_WITNESS_PATIENCE = 0.75


class _Queue(msgspec.Struct):
    """The checks at one IP address and port. It exists only while there are any."""

    in_flight: int = 0
    admitted: int = 0
    """How many have had a turn so far, which shows whether two turns overlapped."""
    waiting: deque[Callable[[], None]] | None = None
    """For each check that waits, the function that lets it go on. None if none ever has."""
    witness: Route | None = None
    """The route that is likeliest to be answered: the last that was, or else the newest."""
    answers: int = 0
    is_in_doubt: bool = False
    """Whether the witness is being asked."""
    is_silent: bool = False


class ServerQueues:
    """The queues of all the servers that the engine is checking. It does no I/O."""

    def __init__(self, dispatcher: Dispatcher, per_server: int | None) -> None:
        self.throttles = Throttles()
        self.clock = dispatcher.clock
        self._dispatcher = dispatcher
        self._per_server = per_server or inf
        self._queues: dict[HostAndPort, _Queue] = {}

    def enter_if_free(self, endpoint: HostAndPort, now: float) -> _Queue | None:
        """Take a place at the server, unless all are taken or an earlier check waits for one."""
        queue = self._queues.get(endpoint)
        if queue is None:
            queue = self._queues[endpoint] = _Queue()
        elif queue.waiting or queue.in_flight >= self._limit(endpoint, now):
            return None
        queue.in_flight += 1
        return queue

    def wait_to_enter(self, endpoint: HostAndPort, route: Route) -> Conversation[_Queue]:
        """Wait for a place at a server that has none free, behind the checks that came earlier."""
        queue = self._queues[endpoint]
        queue.waiting = queue.waiting or deque()
        if not queue.answers:
            queue.witness = route
        yield from self._dispatcher.wait_aside(queue.waiting.append)
        return queue

    def enter_again(self, endpoint: HostAndPort, now: float) -> Conversation[None]:
        """Give a place up and wait for the next, ahead of the checks that have not had one."""
        queue = self._queues[endpoint]

        def enlist(go_on: Callable[[], None]) -> None:
            queue.waiting = queue.waiting or deque()
            queue.waiting.appendleft(go_on)
            self.leave(endpoint, now)

        return self._dispatcher.wait_aside(enlist)

    def leave(self, endpoint: HostAndPort, now: float) -> None:
        queue = self._queues[endpoint]
        queue.in_flight -= 1
        while queue.waiting and queue.in_flight < self._limit(endpoint, now):
            queue.in_flight += 1
            queue.waiting.popleft()()
        if not queue.in_flight:
            del self._queues[endpoint]

    def _limit(self, endpoint: HostAndPort, now: float) -> float:
        if self._queues[endpoint].is_silent:
            return inf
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
        self._endpoint: HostAndPort | None = None

    def take(self, route: Route) -> Conversation[float]:
        """Wait until the check may dial, and give the seconds that this took."""
        queues, endpoint = self._queues, (route.ips[0], route.port)
        now = arrived = queues.clock()
        if self._is_retry and endpoint == self._endpoint:
            yield from queues.enter_again(endpoint, now)
        else:
            self.release(now)
            free = queues.enter_if_free(endpoint, now)
            self._queue: _Queue = free or (yield from queues.wait_to_enter(endpoint, route))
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

    def met_throttle(self, outcome: Status | Error, now: float) -> bool:
        """Take note of how the check ended. True if it must be made again, and keeps its place."""
        if self._endpoint is None:
            return False
        route, queue, throttles = self._route, self._queue, self._queues.throttles
        host = handshake_host(route.address)
        # Behind a throttled proxy, Geyser may still have answered for Bedrock.
        failure = outcome if isinstance(outcome, Error) else route.trail.java_failure
        if isinstance(outcome, Status) or outcome.kind in ANSWERED_KINDS:
            queue.answers, queue.witness, queue.is_silent = queue.answers + 1, route, False
        if failure and failure.kind == "closed":
            was_alone = self._started_alone and queue.admitted == self._number
            self._is_retry = throttles.note_hang_up(
                self._endpoint, host, was_alone, self._is_trial, now
            )
        elif isinstance(outcome, Status):
            throttles.note_answer(self._endpoint, host, route.options.ping or self.must_ping, now)
        return self._is_retry

    def notice_silence(self) -> Conversation[None]:
        """After a timeout, find out whether the checks that wait here need to take turns."""
        if self._endpoint is None:
            return
        queue = self._queue
        if not (queue.waiting and queue.witness) or queue.is_in_doubt:
            return
        yield CloseAll()
        queue.is_in_doubt, answers = True, queue.answers
        route = replace(queue.witness, trail=Trail(), late_srv=None)
        deadline = self._queues.clock() + route.options.timeout * _WITNESS_PATIENCE
        try:
            yield from ask_server(route, deadline)
        except Exception as error:
            queue.is_silent = isinstance(error, TimedOutError) and queue.answers == answers
        queue.is_in_doubt = False
        yield CloseAll()

    def release(self, now: float) -> None:
        if self._endpoint:
            self._queues.leave(self._endpoint, now)
            self._endpoint = None
