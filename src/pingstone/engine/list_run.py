"""One pass over a list of servers in constant memory, for `check_many` and `check --file`.

    the input --reader thread--> engine --reports--> the consumer

The input is read on a thread of its own, because it may block. The reader pauses while the engine
has enough to do, or the consumer has fallen behind.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from time import perf_counter as now
from typing import Generic, TypeVar

from pingstone._common.options import Options
from pingstone.engine.core import Engine
from pingstone.engine.limits import Limits
from pingstone.report import Report
from pingstone.server import Server

Result = TypeVar("Result")

# The reader pauses at any of these, and goes on when the queue is down to half.
_MOST_QUEUED = 1024
_MOST_UNTAKEN = 512
# Rows that wait for their server's turn leave the queue. This is how far we read past them.
_MOST_HELD_BACK = 20_000
_READER_POLL = 0.05

# Switching threads costs as much as several checks do, so results are taken in batches.
_BATCH_INTERVAL = 0.04
# A consumer that has been away for this long lets the engine catch up before its next report.
_CONSUMER_TURN = 0.003
_CATCH_UP_PAUSE, _MOST_CATCH_UP_PAUSES = 0.001, 100


class ListRun(Generic[Result]):
    """Checks `servers`. After `take` has given nothing, `on_news` is called when that changes.

    `digest` turns each report into the result that the consumer takes. It runs on the engine's
    thread, where the report is still in the processor's cache, so it must never wait.
    """

    def __init__(
        self,
        servers: Iterable[str | Server],
        options: Options,
        limits: Limits,
        on_news: Callable[[], object],
        digest: Callable[[Report], Result],
    ) -> None:
        self._options = options
        self._on_news = on_news
        self._digest = digest
        self._engine = Engine(limits, options)
        self._results: deque[Result] = deque()
        self._submitted = self._taken = 0
        self._taken_at = self._consumer_turn_ends = 0.0
        self._reader_may_go_on = threading.Event()
        self._consumer_is_waiting = self._input_ended = self._is_stopping = False
        self._input_failure: BaseException | None = None
        reader = threading.Thread(target=self._read, args=(servers,), name="pingstone-list")
        reader.daemon = True  # An input that blocks for ever must not hold up the process's exit.
        reader.start()

    # The consumer's side

    def take(self) -> list[Result] | None:
        """The results that are ready, or None after the last. Raises what the input raised."""
        # The flag is set before we look. So a report that comes meanwhile is either taken now, or
        # announced.
        self._consumer_is_waiting = True
        self._taken_at = now()
        input_ended = self._input_ended
        results = [self._results.popleft() for _ in range(len(self._results))]
        self._taken += len(results)
        if self._reader_has_room(_MOST_QUEUED // 2):
            self._reader_may_go_on.set()
        if results:
            self._consumer_is_waiting = False
            return results
        if self._engine.failure:
            raise self._engine.failure
        if self._is_stopping:
            return None
        if not input_ended or self._taken < self._submitted:
            return []
        if self._input_failure:
            raise self._input_failure
        return None

    def time_to_next_batch(self) -> float:
        """How long to sleep after a batch, so that the next one is worth taking."""
        if self._input_ended and self._taken + len(self._results) == self._submitted:
            return 0.0
        return max(0.0, self._taken_at + _BATCH_INTERVAL - now())

    def pauses(self) -> Iterator[float]:
        """Short sleeps for the consumer to take before a report, if it has been slow.

        While a consumer computes, each of the engine's system calls has to wait for the
        interpreter afterwards, and that would show in every latency.
        """
        if now() < max(self._consumer_turn_ends, self._taken_at + _CONSUMER_TURN):
            return
        for _ in range(_MOST_CATCH_UP_PAUSES):
            if not self._engine.is_busy:
                break
            yield _CATCH_UP_PAUSE
        self._consumer_turn_ends = now() + _CONSUMER_TURN

    def stop(self) -> None:
        """Read no more, and have `take` end after the reports that are ready. This never waits."""
        self._is_stopping = True

    def close(self) -> None:
        self.stop()
        self._engine.close()

    # The engine's thread

    def _add_report(self, report: Report) -> None:
        if not self._is_stopping:
            self._results.append(self._digest(report))
        if self._consumer_is_waiting:
            self._consumer_is_waiting = False
            self._on_news()

    # The reader's thread

    def _read(self, servers: Iterable[str | Server]) -> None:
        try:
            for server in servers:
                _refuse_wrong_type(server)
                self._engine.submit(server, self._options, self._add_report)
                self._submitted += 1
                if not self._reader_has_room(_MOST_QUEUED):
                    self._wait_for_room()
                if self._is_stopping:
                    break
        except BaseException as error:
            self._input_failure = error
        self._input_ended = True
        self._on_news()

    def _reader_has_room(self, most_queued: int) -> bool:
        return (
            self._engine.queued < most_queued
            and len(self._results) < _MOST_UNTAKEN
            and self._submitted - self._taken < self._engine.concurrency + _MOST_HELD_BACK
        )

    def _wait_for_room(self) -> None:
        while not (self._is_stopping or self._reader_has_room(_MOST_QUEUED // 2)):
            # The consumer wakes us. We also poll, because the queue can empty without a report.
            self._reader_may_go_on.wait(_READER_POLL)
            self._reader_may_go_on.clear()


def _refuse_wrong_type(row: object) -> None:
    address = row.address if isinstance(row, Server) else row
    if not isinstance(address, str):
        raise TypeError(f"a list holds addresses or Servers, not {type(address).__name__}")
