"""The asyncio driver: tasks run on the caller's own loop."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cache, cached_property, wraps
from typing import Any, ParamSpec, Self

from pingstone.conversations.steps import Conversation, T
from pingstone.net.blocking import BaseQueryClient, abort, present
from pingstone.net.loop import SelectorLoop
from pingstone.net.resolver import Resolver
from pingstone.net.task import Task
from pingstone.results import Status

P = ParamSpec("P")

_watches_sockets: dict[type, bool] = {}


async def run(conversation: Conversation[T]) -> T:
    loop = asyncio.get_running_loop()
    if not _can_watch_sockets(loop):
        return await _run_beside(conversation)
    finished = loop.create_future()
    resolver = Resolver(loop)
    task = Task(conversation, loop, resolver, lambda _: _settle(finished))
    try:
        task.advance()
        if task.done:
            await asyncio.sleep(0)  # a caller that retries at once must not starve the loop
        await finished
    finally:
        task.cancel()
        resolver.close()
    return task.result()


def _settle(future: "asyncio.Future[None] | Future[None]") -> None:
    if not future.done():
        future.set_result(None)


def _can_watch_sockets(loop: asyncio.AbstractEventLoop) -> bool:
    """Windows' default loop cannot."""
    if type(loop) not in _watches_sockets:
        try:
            loop.add_reader(-1, print)
        except (NotImplementedError, ValueError, OSError) as refusal:
            _watches_sockets[type(loop)] = not isinstance(refusal, NotImplementedError)
    return _watches_sockets.get(type(loop), False)


async def _run_beside(conversation: Conversation[T]) -> T:
    """Run on a loop of our own, which one thread turns for all such calls."""
    try:
        loop = _side_loop()
    except OSError as error:
        return abort(conversation, error)
    resolver = Resolver(loop)
    ended: Future[None] = Future()

    def end(_: object = None) -> None:
        task.cancel()
        resolver.close()
        _settle(ended)

    task = Task(conversation, loop, resolver, end)
    loop.call_soon_threadsafe(task.advance)
    try:
        await asyncio.shield(asyncio.wrap_future(ended))
    except asyncio.CancelledError:
        loop.call_soon_threadsafe(end)
        await asyncio.wrap_future(ended)  # so that its sockets are closed when we return
        raise
    return task.result()


@cache
def _side_loop() -> SelectorLoop:
    loop = SelectorLoop()

    def turn() -> None:
        while True:
            loop.run_once()

    threading.Thread(target=turn, name="pingstone", daemon=True).start()
    return loop


def awaitable(call: Callable[P, Conversation[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(call)
    async def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        return await run(call(*args, **kwargs))

    return present(wrapper, "pingstone.aio")


class QueryClient(BaseQueryClient):
    """Polls one server through Query, keeping its socket and token. Calls take turns."""

    @cached_property
    def _turn(self) -> asyncio.Lock:
        return asyncio.Lock()

    async def query(self, *, full: bool = True) -> Status:
        async with self._turn:
            try:
                return await run(self._poller.poll(full))
            except OSError:
                super().close()  # the server may have moved
                raise

    async def close(self) -> None:  # type: ignore[override]
        """Close the socket, once a query in flight has ended."""
        async with self._turn:
            super().close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
