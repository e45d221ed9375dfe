"""The engine: submit a server with its options, and receive its report.

`check_many`, `watch`, the monitor and the look-up service all check through it. It runs one
`SelectorLoop` on a thread of its own, so that a slow caller can delay new checks but never one
that is in flight. A submitted server passes through these parts:

    Engine.submit     puts it in the queue, from any thread.
    Dispatcher        starts it as a `Task` once `concurrency` and `rate` allow.
    RetryingChecker   runs the check, and runs it again if a failure was ours.
    ServerQueues      holds it back, after DNS, while `per_server` or a throttle demands.
                      Meanwhile its place goes to another check.
    on_report         is called with the result, on the engine's thread.

Only this module has a thread. The other three take the time from the scheduler and open no
socket, so they are tested on a fake loop.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from typing import Self

from pingstone._common.options import Options
from pingstone.conversations.failures import local_failure
from pingstone.conversations.steps import Conversation, T
from pingstone.engine.dispatcher import Dispatcher, Queued
from pingstone.engine.limits import Limits
from pingstone.engine.retries import RetryingChecker
from pingstone.net.loop import SelectorLoop
from pingstone.net.resolver import Resolver
from pingstone.net.task import BeforeDial, Scheduler, Task
from pingstone.report import Report
from pingstone.server import Server

__all__ = ["BeforeDial", "Engine"]

logger = logging.getLogger("pingstone")

_LEAST_LOOK_UPS_KEPT = 8192


class Engine:
    """Runs checks until it is closed. Any thread may call its methods.

    `options` are those of a typical check, from which the concurrency is fitted to the machine.
    `hide_private` makes a name whose addresses are not public look like a name with none.
    `dispatcher` and `checker` are for code that runs on the engine's own loop.
    """

    def __init__(
        self,
        limits: Limits,
        options: Options,
        *,
        hide_private: bool = False,
        probes_resolver: bool = False,
    ) -> None:
        self.concurrency = limits.fitted_concurrency(options)
        self.failure: BaseException | None = None
        """What ended the engine's thread, if it was not `close`. No report comes after that."""
        try:
            loop = self._loop = SelectorLoop()
        except OSError as error:
            raise local_failure(error, "connect") from None
        self._resolver = Resolver(loop, "never", _LEAST_LOOK_UPS_KEPT, hide_private)
        self.dispatcher = Dispatcher(Scheduler(loop, self._resolver), self.concurrency, limits.rate)
        self.checker = RetryingChecker(
            self.dispatcher, limits.per_server, lambda: loop.stalled, probes_resolver
        )
        self._is_closing = False
        self._needs_waking = True
        self._thread = threading.Thread(target=self._work, name="pingstone-engine", daemon=True)
        self._thread.start()

    @property
    def queued(self) -> int:
        """How many submitted checks have not started yet."""
        return len(self.dispatcher.queue)

    @property
    def is_busy(self) -> bool:
        """Whether the engine's thread has work to do, rather than replies to wait for."""
        return self._loop.is_busy and self._thread.is_alive()

    def keep_look_ups(self, count: int) -> None:
        """Make room for this many answers in the cache of names."""
        self._resolver.cache_size = max(count, _LEAST_LOOK_UPS_KEPT)

    def submit(
        self,
        server: str | Server,
        options: Options,
        on_report: Callable[[Report], object],
        before_dial: BeforeDial | None = None,
    ) -> None:
        """Queue a check. `on_report` is called once, on the engine's thread, so it must be quick.

        A server's own edition and options outrank `options`. The queue has no limit, so a caller
        with an endless supply must watch `queued`.
        """

        def on_done(task: Task[Report]) -> None:
            try:
                on_report(task.result())
            except Exception:
                logger.exception("a report could not be delivered")

        self._enqueue((self.checker.check(server, options), on_done, before_dial))

    def run(
        self, conversation: Conversation[T], before_dial: BeforeDial | None = None
    ) -> Future[T]:
        """Queue any other conversation, such as the doctor's. The future cannot be cancelled."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def on_done(task: Task[T]) -> None:
            try:
                future.set_result(task.result())
            except Exception as error:
                future.set_exception(error)

        self._enqueue((conversation, on_done, before_dial))
        return future

    def close(self) -> None:
        """Abandon whatever is unfinished, which gets no report, and wait for the thread to end."""
        self._is_closing = True
        self._loop.wake()
        # An iterator that was dropped unfinished may be collected, and closed, on any thread.
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _enqueue(self, job: Queued) -> None:
        if self.failure:
            raise RuntimeError("the engine has stopped") from self.failure
        self.dispatcher.queue.append(job)
        if self._needs_waking:
            self._needs_waking = False
            self._loop.wake()

    def _work(self) -> None:
        dispatcher = self.dispatcher
        try:
            with closing(self._loop), closing(self._resolver):
                try:
                    while not self._is_closing:
                        # The flag is set before we look at the queue. So a job that is added
                        # meanwhile is either seen now, or wakes the loop.
                        self._needs_waking = True
                        self._loop.run_once(dispatcher.start_next())
                finally:
                    dispatcher.cancel_all()
        except BaseException as error:
            self.failure = error
            logger.exception("the engine has stopped")
