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

from msgspec.structs import replace

from pingstone.conversations.check import check
from pingstone.conversations.failures import local_failure
from pingstone.conversations.steps import NOW, CloseAll, Conversation, Wait
from pingstone.errors import AddressError, LocalError
from pingstone.net.loop import SelectorLoop
from pingstone.net.pacing import Gate, Pace, Pass
from pingstone.net.resolver import Resolver
from pingstone.net.task import Task
from pingstone.options import Options
from pingstone.report import Report, report_of_failure
from pingstone.server import BadRow, Server

_INBOX_SIZE = 1024
_OUTBOX_SIZE = 256
_DNS_CACHE_SIZE = 8192
# Waking another thread costs as much as a check does, so reports go over in batches.
_BATCH_SIZE, _BATCH_DELAY = 64, 0.01
# Starting checks faster than we finish them would add our own queue to their latency.
_ADMISSION_SLICE = 0.001
_SHORTAGE_PAUSE = 0.1
_MOST_RETRIES = 3
_PAUSE, _MOST_PAUSES = 0.001, 100
_IDLE = 3600.0
_OVERLOADED = "this process was too busy to give the server time to answer"


class Run:
    """One pass over `servers`. `on_output` is called, on another thread, when `take` has news."""

    def __init__(
        self,
        servers: Iterable[str | Server],
        options: Options,
        pace: Pace,
        on_output: Callable[[], object],
        dns_cache_size: int = _DNS_CACHE_SIZE,
    ) -> None:
        self._options = {
            edition: replace(options, edition=edition or options.edition)
            for edition in (None, "auto", "java", "bedrock")
        }
        self._on_output = on_output
        self._concurrency = pace.fitted_concurrency(options)
        self._gate = Gate(pace.per_server) if pace.per_server else None
        self._interval = 1 / pace.rate if pace.rate else 0.0
        self._next_start = 0.0
        try:
            self._loop = SelectorLoop()
        except OSError as error:
            raise local_failure(error, "connect") from None
        self._resolver = Resolver(self._loop, dns_cache_size)
        self._inbox: deque[str | Server] = deque()
        self._inbox_has_room = threading.Event()
        self._outbox: deque[Report] = deque()
        self._tasks: set[Task[Report]] = set()
        self._short_of_means = 0
        self._last_progress = now()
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
        while len(self._tasks) < self._concurrency and not self._short_of_means:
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
            task = Task(self._check(inbox.popleft()), self._loop, self._resolver, self._finish)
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

    def _check(self, server: str | Server) -> Conversation[Report]:
        if isinstance(server, str):
            return (yield from self._check_fairly(server, self._options[None]))
        if not isinstance(server, Server):
            raise TypeError(f"a list holds addresses or Servers, not {type(server).__name__}")
        if isinstance(server, BadRow):
            report = report_of_failure(server.address, AddressError(server.problem, "address"))
        else:
            report = yield from self._check_fairly(server.address, self._options[server.edition])
        return replace(report, name=server.name, line=server.line)

    def _check_fairly(self, address: str, options: Options) -> Conversation[Report]:
        """Check, and check again if the failure was ours: a shortage, or a held-up loop."""
        retries = 0
        while True:
            stalled = self._loop.stalled
            place = Pass(self._gate) if self._gate else None
            try:
                report = yield from check(address, options, place.take_turn if place else None)
            except Exception as bug:  # one reply must not end the run, whatever it trips over
                report = _our_fault(
                    address, f"pingstone failed on this server: {bug!r}", "internal"
                )
            if place:
                place.give_back()
            error = report.error
            if error is None or error.kind not in ("local", "timeout"):
                break
            if error.kind == "timeout" and self._loop.stalled - stalled < options.timeout / 4:
                break
            yield CloseAll()
            if error.kind == "local" and error.step not in ("dns", "internal"):
                # Checks that end free what we lack. If none does, waiting will not help.
                if now() - self._last_progress > options.timeout + options.wait + 1:
                    return report
                self._short_of_means += 1
                yield Wait((), (yield NOW) + _SHORTAGE_PAUSE)
                self._short_of_means -= 1
            elif (retries := retries + 1) > (1 if error.kind == "local" else _MOST_RETRIES):
                return (
                    report if error.kind == "local" else _our_fault(address, _OVERLOADED, "connect")
                )
            else:
                yield Wait((), (yield NOW) + _SHORTAGE_PAUSE)
        self._last_progress = now()
        return report


def _our_fault(address: str, message: str, step: str) -> Report:
    return report_of_failure(address, LocalError(message, step))
