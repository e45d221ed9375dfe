"""The asyncio driver, behind `pingstone.aio`. Tasks run on the caller's own loop if they can."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cache, cached_property, wraps
from typing import Any, ParamSpec, Self

from pingstone.conversations.steps import Conversation, T
from pingstone.net.blocking import BaseQueryClient, abort, as_public
from pingstone.net.loop import Loop, SelectorLoop
from pingstone.net.resolver import Resolver
from pingstone.net.task import Scheduler, Task
from pingstone.results import Status

P = ParamSpec("P")

_DNS_CACHE_SIZE = 4096


class _LoopCalls:
    """The calls on one loop. They share a scheduler, and a resolver with its cache."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self._scheduler = Scheduler(loop, Resolver(loop, "second", _DNS_CACHE_SIZE))
        self._in_flight = 0

    def start(self, conversation: Conversation[T], on_done: Callable[[Task[T]], object]) -> Task[T]:
        self._in_flight += 1
        return Task(conversation, self._scheduler, on_done)

    def end(self, task: Task[Any]) -> None:
        task.cancel()
        self._in_flight -= 1
        if not self._in_flight:
            # Nobody tells us when the loop closes, so no socket may outlast the last call.
            self._scheduler.resolver.close()


_this_thread = threading.local()


async def run(conversation: Conversation[T]) -> T:
    """Carry a conversation out, and give its result. Cancelling this closes its sockets."""
    loop = asyncio.get_running_loop()
    calls: _LoopCalls | None = getattr(_this_thread, "calls", None)
    if calls is None or calls.loop is not loop:
        if not _can_watch_sockets(loop):
            return await _run_on_helper_thread(conversation)
        calls = _this_thread.calls = _LoopCalls(loop)
    finished = loop.create_future()

    def on_done(_: object) -> None:
        if not finished.cancelled():
            finished.set_result(None)

    task = calls.start(conversation, on_done)
    try:
        await finished
    finally:
        calls.end(task)
    return task.result()


def _can_watch_sockets(loop: asyncio.AbstractEventLoop) -> bool:
    if sys.platform == "win32":
        # The default loop there cannot, and the other one crashes past 512 sockets.
        return False
    try:
        loop.add_reader(-1, print)
    except NotImplementedError:
        return False
    except (ValueError, OSError):
        pass  # It got as far as refusing our descriptor.
    return True


async def _run_on_helper_thread(conversation: Conversation[T]) -> T:
    try:
        calls = _helper_thread_calls()
    except OSError as error:
        return abort(conversation, error)
    ended: Future[None] = Future()
    task: Task[T]

    def start() -> None:
        nonlocal task
        task = calls.start(conversation, end)

    def end(_: object = None) -> None:
        if not ended.done():
            calls.end(task)
            ended.set_result(None)

    calls.loop.call_soon_threadsafe(start)
    try:
        await asyncio.shield(asyncio.wrap_future(ended))
    except asyncio.CancelledError:
        # We wait for the other thread, so that the sockets are closed by the time we return.
        calls.loop.call_soon_threadsafe(end)
        await asyncio.shield(asyncio.wrap_future(ended))
        raise
    return task.result()


@cache
def _helper_thread_calls() -> _LoopCalls:
    """One loop of our own on one thread, for all callers whose loops cannot watch sockets."""
    loop = SelectorLoop()

    def run_forever() -> None:
        while True:
            loop.run_once()

    threading.Thread(target=run_forever, name="pingstone", daemon=True).start()
    return _LoopCalls(loop)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helper_thread_calls.cache_clear)


def awaitable(call: Callable[P, Conversation[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Turn a conversation into a public coroutine function."""

    @wraps(call)
    async def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        return await run(call(*args, **kwargs))

    # The call has one docstring for both drivers, and here its example has to await it.
    example_call = f"pingstone.{call.__name__}("
    awaited_call = f"await pingstone.aio.{call.__name__}("
    wrapper.__doc__ = call.__doc__ and call.__doc__.replace(example_call, awaited_call)
    return as_public(wrapper, "pingstone.aio")


class QueryClient(BaseQueryClient):
    """Polls one server through Query, keeping its socket and token. Calls take turns.

    Args:
        address: `host` or `host:port`. A port in it is the Query port.
        timeout: The seconds for each query.
        dns: As for `check`.
        public_only: As for `check`.

    Example:
        ```python
        async with pingstone.aio.QueryClient("mc.example.org") as client:
            print((await client.query()).players.names)
        ```
    """

    @cached_property
    def _turn(self) -> asyncio.Lock:
        return asyncio.Lock()

    async def query(self, *, full: bool = True) -> Status:
        """Ask for a stat. After a failure, the next call looks the server up afresh.

        Args:
            full: Whether to ask for the full stat, or else the basic one.

        Returns:
            What the server said.

        Raises:
            Error: There was no stat.
        """
        async with self._turn:
            try:
                return await run(self._poller.poll(full))
            except OSError:
                super().close()  # The server may have moved, so the next query looks it up again.
                raise

    async def close(self) -> None:  # type: ignore[override]
        """Close the socket, once a query in flight has ended."""
        async with self._turn:
            super().close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
