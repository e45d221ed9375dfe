"""Runs the functions that a program gives to a responder."""

import asyncio
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Any, TypeVar

from pingstone.responder.logs import RateLimitedLog

T = TypeVar("T")

MAX_WAITING = 4096


class CallbackRunner:
    """Calls plain or async callbacks so that a fault in one costs one request and no more.

    A responder has one runner for listings and another for joins. Each has its own limit on
    waiting calls, so that join hooks which wait for a slow server cannot silence the list.
    """

    def __init__(self, timeout: float | None, log_failure: RateLimitedLog) -> None:
        self._timeout = timeout
        self._log_failure = log_failure
        self._waiting: set[asyncio.Task[None]] = set()

    def run(
        self,
        callback: Callable[[T], Any],
        argument: T,
        via: str,
        use: Callable[[Any], None],
        fail: Callable[[], None],
    ) -> None:
        """Pass the answer to `use`, now or when it comes. If either raises, call `fail`."""
        try:
            if len(self._waiting) >= MAX_WAITING:
                raise RuntimeError("too many callbacks are still running")
            answer = callback(argument)
            if not isawaitable(answer):
                use(answer)
                return
        except Exception as error:
            self._give_up(via, error, fail)
            return
        call = asyncio.create_task(self._await(answer, via, use, fail))
        self._waiting.add(call)
        call.add_done_callback(self._waiting.discard)

    def cancel(self) -> list[asyncio.Task[None]]:
        """Cancel the waiting calls, and return them for the caller to await."""
        for call in self._waiting:
            call.cancel()
        return list(self._waiting)

    async def _await(
        self, answer: Awaitable[Any], via: str, use: Callable[[Any], None], fail: Callable[[], None]
    ) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                use(await answer)
        except Exception as error:
            self._give_up(via, error, fail)

    def _give_up(self, via: str, error: Exception, fail: Callable[[], None]) -> None:
        self._log_failure("the callback failed on a %s request", via, error=error)
        fail()
