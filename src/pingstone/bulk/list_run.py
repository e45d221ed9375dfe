"""Checks a stream of servers on one thread, between two bounded queues.

    reader thread --inbox--> checking thread --outbox--> the consumer

The checks have a thread to themselves, so that slow input or a slow consumer holds up new checks
but never one that is in flight.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from time import perf_counter as now

from pingstone._common.options import Options
from pingstone.bulk.limits import Limits
from pingstone.bulk.retries import RetryingChecker
from pingstone.conversations.failures import local_failure
from pingstone.net.loop import SelectorLoop
from pingstone.net.resolver import Resolver
from pingstone.net.task import Task
from pingstone.report import Report
from pingstone.server import Server

_INBOX_SIZE = 1024
_OUTBOX_SIZE = 256
_DNS_CACHE_SIZE = 8192
# Waking another thread costs as much as a check does, so reports go over in batches.
_BATCH_SIZE, _BATCH_DELAY = 64, 0.01
# Starting checks faster than we finish them would add our own queue to their latency.
_ADMISSION_SLICE = 0.001
_PAUSE, _MOST_PAUSES = 0.001, 100
_IDLE = 3600.0


class Run:
    """One pass over `servers`. `on_output` is called, on another thread, when `take` has news."""

    def __init__(
        self,
        servers: Iterable[str | Server],
        options: Options,
        limits: Limits,
        on_output: Callable[[], object],
        dns_cache_size: int = _DNS_CACHE_SIZE,
    ) -> None:
        self._on_output = on_output
        self._concurrency = limits.fitted_concurrency(options)
        self._interval = 1 / limits.rate if limits.rate else 0.0
        self._next_start = 0.0
        try:
            self._loop = SelectorLoop()
        except OSError as error:
            raise local_failure(error, "connect") from None
        self._resolver = Resolver(self._loop, dns_cache_size)
        self._checks = RetryingChecker(self._loop, limits.per_server)
        self._options = options
        self._inbox: deque[str | Server] = deque()
        self._inbox_has_room = threading.Event()
        self._outbox: deque[Report] = deque()
        self._tasks: set[Task[Report]] = set()
        self._announce_at: float | None = None
        self._hungry = self._blocked = self._input_ended = self._stopping = self._ended = False
        self._failure: BaseException | None = None
        self._checker = threading.Thread(target=self._check_all, name="pingstone-list", daemon=True)
        self._checker.start()
        threading.Thread(
            target=self._read, args=(servers,), name="pingstone-list", daemon=True
        ).start()

    # The consumer's side

    def take(self) -> list[Report] | None:
        """The reports that are ready, or None after the last. Raises what the input raised."""
        ended = self._ended
        reports = [self._outbox.popleft() for _ in range(min(len(self._outbox), _OUTBOX_SIZE))]
        if self._blocked:
            self._wake()
        if reports or not ended:
            return reports
        if self._failure:
            raise self._failure
        return None

    def pauses(self) -> Iterator[float]:
        """Short sleeps for the consumer to take while the checks have work to do.

        A consumer that computes makes each of their system calls wait for the interpreter, and
        that would show in every latency.
        """
        for _ in range(_MOST_PAUSES):
            if self._ended or not self._loop.is_busy:
                return
            yield _PAUSE

    def stop(self) -> None:
        """Abandon the checks in flight. Reports that are ready can still be taken."""
        self._stopping = True
        self._inbox_has_room.set()
        self._wake()

    def join(self) -> None:
        self._checker.join()

    def _wake(self) -> None:
        self._loop.call_soon_threadsafe(tuple)

    # The reader thread

    def _read(self, servers: Iterable[str | Server]) -> None:
        try:
            for server in servers:
                self._inbox.append(server)
                if self._hungry:
                    self._hungry = False
                    self._wake()
                if len(self._inbox) >= _INBOX_SIZE:
                    self._inbox_has_room.clear()
                    if len(self._inbox) >= _INBOX_SIZE and not self._stopping:
                        self._inbox_has_room.wait()
                if self._stopping:
                    break
        except BaseException as error:
            self._failure = error
        self._input_ended = True
        self._wake()

    # The checking thread

    def _check_all(self) -> None:
        try:
            with closing(self._loop), closing(self._resolver):
                try:
                    while not self._stopping and not self._is_finished():
                        self._loop.run_once(min(self._admit(), self._announce()))
                finally:
                    for task in list(self._tasks):
                        task.cancel()
        except BaseException as error:
            self._failure = error
        self._stopping = self._ended = True
        self._inbox_has_room.set()
        self._on_output()

    def _is_finished(self) -> bool:
        return self._input_ended and not self._inbox and not self._tasks

    def _admit(self) -> float:
        """Start checks, and give the seconds until more could start unprompted."""
        inbox = self._inbox
        stop_at = now() + _ADMISSION_SLICE
        while len(self._tasks) < self._concurrency and not self._checks.waiting_for_descriptors:
            # Each flag goes up before its test, so that the other thread cannot slip between them.
            self._hungry = True
            if not inbox:
                return 0.0 if self._is_finished() else _IDLE
            self._hungry, self._blocked = False, True
            if len(self._outbox) >= _OUTBOX_SIZE:
                break
            self._blocked = False
            time = now()
            if time < self._next_start or time > stop_at:
                return max(0.0, self._next_start - time)
            # Timers are coarse, so a few milliseconds' worth of starts may be made up for.
            self._next_start = max(self._next_start, time - 0.005) + self._interval
            task = Task(
                self._checks.check(inbox.popleft(), self._options),
                self._loop,
                self._resolver,
                self._finish,
            )
            self._tasks.add(task)
            task.advance()
            if len(inbox) < _INBOX_SIZE // 4 and not self._inbox_has_room.is_set():
                self._inbox_has_room.set()
        return _IDLE

    def _finish(self, task: Task[Report]) -> None:
        self._tasks.remove(task)
        self._outbox.append(task.result())

    def _announce(self) -> float:
        """Tell the consumer of a batch, and give the seconds until the next one is due."""
        if not self._outbox:
            return _IDLE
        time = now()
        self._announce_at = self._announce_at or time + _BATCH_DELAY
        if len(self._outbox) < _BATCH_SIZE and time < self._announce_at:
            return self._announce_at - time
        self._announce_at = None
        self._on_output()
        return _IDLE
