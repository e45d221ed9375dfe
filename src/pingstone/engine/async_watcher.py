"""`watch` for asyncio. The checks have their own thread, so a busy loop causes no timeouts."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Self, Unpack

from pingstone._common.options import CheckOptions
from pingstone.engine.async_many import News
from pingstone.engine.events import Event
from pingstone.engine.events.wake import DEFAULT_START_GRACE
from pingstone.engine.limits import Limits
from pingstone.engine.watcher import Addresses, BaseWatcher, read_settings
from pingstone.engine.watching import WatchSettings


class Watcher(BaseWatcher):
    """`pingstone.Watcher` for `async for` and `async with`. `add` and `remove` are plain calls.

    Cancelling a task that waits in `async for` closes the watcher. Cancelling `anext(watcher)`, as
    a timeout does, leaves it running and loses no event.

    Example:
        ```python
        async with pingstone.aio.watch(interval=10) as watcher:
            watcher.add("mc.example.org")
            print((await anext(watcher)).report.condition)
        ```
    """

    def __init__(self, addresses: Addresses, settings: WatchSettings) -> None:
        self._news = News()
        super().__init__(addresses, settings, self._news.announce)

    async def __aiter__(self) -> AsyncIterator[Event]:
        try:
            while event := await anext(self, None):
                yield event
        except asyncio.CancelledError:
            await self.aclose()
            raise

    async def __anext__(self) -> Event:
        self._core.start()
        # A consumer that never awaits must not starve the loop's other tasks.
        await asyncio.sleep(0)
        while not self._core.is_closed:
            if taken := self._core.take():
                return taken[1]
            await self._news.wait()
        raise StopAsyncIteration

    async def aclose(self) -> None:
        """End the checks and free their sockets. From another task, it also ends an `async for`."""
        await asyncio.to_thread(self._core.close)

    async def __aenter__(self) -> Self:
        self._core.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def watch(
    addresses: Addresses = (),
    *,
    interval: float = 30,
    confirm: int = 3,
    canary: str | Iterable[str] = (),
    start_grace: float = DEFAULT_START_GRACE,
    reports: bool = False,
    concurrency: int | None = None,
    per_server: int | None = None,
    rate: float | None = None,
    **options: Unpack[CheckOptions],
) -> Watcher:
    """`pingstone.watch` for asyncio.

    Args:
        addresses: One address or `Server`, or any number of them. `Watcher.add` adds more later.
        **options: These and the other arguments are as for `pingstone.watch`.

    Returns:
        A `pingstone.aio.Watcher`. The call itself is not awaited.

    Raises:
        ValueError: An option has a value that it cannot have.
        TypeError: An option is unknown, or a server is neither a string nor a `Server`.

    Example:
        ```python
        async for event in pingstone.aio.watch("mc.example.org", interval=10):
            print(event.kind, event.player or event.report.condition)
            break
        ```
    """
    limits = Limits(concurrency, per_server, rate)
    settings = read_settings(interval, confirm, canary, start_grace, reports, limits, dict(options))
    return Watcher(addresses, settings)
