"""The engine: submit a server with its options, and receive its report."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self

from pingstone._common.options import Options
from pingstone.bulk.limits import Limits
from pingstone.bulk.retries import RetryingChecker
from pingstone.conversations.steps import Conversation, T
from pingstone.net.loop import SelectorLoop
from pingstone.net.resolver import Resolver
from pingstone.net.task import Task
from pingstone.report import Report
from pingstone.server import Server

BeforeDial = Callable[[str, int], object]
"""Is called with the IP address and port before each connection or UDP socket is opened.

To forbid it, raise `LocalError(message, "limit")`. That error is not retried.
"""


class Engine:
    """Runs checks on a thread of its own. Any thread may call its methods."""

    def __init__(self, limits: Limits, options: Options, dns_cache_size: int = 8192) -> None:
        self.concurrency = limits.fitted_concurrency(options)
        self._loop = SelectorLoop()
        self._resolver = Resolver(self._loop, dns_cache_size)
        self._checker = RetryingChecker(self._loop, limits.per_server)
        self._waiting: deque[Task[Any]] = deque()
        self._running: set[Task[Any]] = set()
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="pingstone-list", daemon=True)
        self._thread.start()

    def submit(
        self,
        server: str | Server,
        options: Options,
        on_report: Callable[[Report], object],
        before_dial: BeforeDial | None = None,
    ) -> None:
        """Queue a check. `on_report` is called once, on the engine's thread, so it must be quick.

        The queue has no limit: a caller bounds it by counting what it has submitted.
        """
        future = self.run(self._checker.check(server, options), before_dial)
        future.add_done_callback(lambda done: on_report(done.result()))

    def run(
        self, conversation: Conversation[T], before_dial: BeforeDial | None = None
    ) -> Future[T]:
        """Queue any other conversation, such as the doctor's."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def finish(task: Task[T]) -> None:
            self._running.remove(task)
            try:
                future.set_result(task.result())
            except Exception as error:
                future.set_exception(error)

        task = Task(conversation, self._loop, self._resolver, finish)
        task.before_dial = before_dial
        self._waiting.append(task)
        self._loop.call_soon_threadsafe(tuple)
        return future

    def close(self) -> None:
        """Abandon whatever is unfinished, which gets no report, and wait for the thread to end."""
        self._closing = True
        self._loop.call_soon_threadsafe(tuple)
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _work(self) -> None:
        while not self._closing:
            while self._waiting and len(self._running) < self.concurrency:
                task = self._waiting.popleft()
                self._running.add(task)
                task.advance()
            self._loop.run_once()
        for task in self._running:
            task.cancel()
        self._resolver.close()
        self._loop.close()
