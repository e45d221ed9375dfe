"""`check_many` for asyncio. As in the blocking one, the checks have a thread of their own."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import Unpack

from pingstone._common.options import CheckOptions, Options
from pingstone.conversations.check import compacted
from pingstone.engine.limits import Limits
from pingstone.engine.list_run import ListRun
from pingstone.engine.many import LONGEST_WAIT, refuse_string
from pingstone.report import Report
from pingstone.server import Server

_Addresses = Iterable[str | Server] | AsyncIterable[str | Server]

_READ_AHEAD = 256


def check_many(
    addresses: _Addresses,
    *,
    concurrency: int | None = None,
    per_server: int | None = None,
    rate: float | None = None,
    **options: Unpack[CheckOptions],
) -> AsyncGenerator[Report, None]:
    """`pingstone.check_many` for `async for`.

    Args:
        addresses: Addresses or `Server`s, in an ordinary or an async iterable.
        **options: These and the limits are as for `pingstone.check_many`.

    Returns:
        An async iterator with one report for each row. The call itself is not awaited.

    Raises:
        ValueError: An option has a value that it cannot have.
        TypeError: An option is unknown, or a row is neither a string nor a `Server`.

    Example:
        ```python
        async for report in pingstone.aio.check_many(["mc.example.org"]):
            print(report.address, report.condition)
        ```
    """
    refuse_string(addresses)
    return _reports(addresses, Options(**options), Limits(concurrency, per_server, rate))


async def _reports(
    addresses: _Addresses, options: Options, limits: Limits
) -> AsyncGenerator[Report, None]:
    news = News()
    async_input = None
    if isinstance(addresses, AsyncIterable):
        addresses = async_input = _AsyncInput(addresses)
    try:
        run = ListRun(addresses, options, limits, news.announce, compacted)
        try:
            while (batch := run.take()) is not None:
                for report in batch:
                    for pause in run.pauses():
                        await asyncio.sleep(pause)
                    yield report
                if batch:
                    await asyncio.sleep(run.time_to_next_batch())
                else:
                    await news.wait()
        finally:
            run.stop()
            await asyncio.to_thread(run.close)
    finally:
        if async_input:
            async_input.close()


class News:
    """Lets another thread wake the tasks that wait for it. It is not tied to any one loop."""

    def __init__(self) -> None:
        self._is_unheard = False
        self._waiters: set[asyncio.Future[None]] = set()

    def announce(self) -> None:
        self._is_unheard = True
        for waiter in list(self._waiters):
            # Each is woken once, or calls would pile up in a loop that its program is blocking.
            self._waiters.discard(waiter)
            with suppress(RuntimeError):  # The loop has closed meanwhile.
                waiter.get_loop().call_soon_threadsafe(waiter.set_result, None)

    async def wait(self) -> None:
        """Return once there has been news since the last return, and at the latest soon."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.add(waiter)
        try:
            if not self._is_unheard:
                await asyncio.wait([waiter], timeout=LONGEST_WAIT)
        finally:
            self._waiters.discard(waiter)
        self._is_unheard = False


class _End:
    """Follows the last row of an input, with the error that ended it if there was one."""

    error: BaseException | None = None


class _AsyncInput:
    """Lets the reader thread iterate over an async iterable, which stays on the caller's loop."""

    def __init__(self, source: AsyncIterable[str | Server]) -> None:
        self._rows: SimpleQueue[str | Server | _End] = SimpleQueue()
        self._loop = asyncio.get_running_loop()
        self._more_wanted = asyncio.Event()
        self._copying = asyncio.create_task(self._copy_from(source))

    async def _copy_from(self, source: AsyncIterable[str | Server]) -> None:
        end = _End()
        try:
            async for row in source:
                self._rows.put(row)
                if self._rows.qsize() >= _READ_AHEAD:
                    self._more_wanted.clear()
                    await self._more_wanted.wait()
        except BaseException as error:
            # This includes CancelledError, since the input may await something that was cancelled.
            end.error = error
        self._rows.put(end)

    def __iter__(self) -> Iterator[str | Server]:
        while True:
            if self._rows.empty():
                self._loop.call_soon_threadsafe(self._more_wanted.set)
            row = self._rows.get()
            if not isinstance(row, _End):
                yield row
            elif row.error:
                raise row.error
            else:
                return

    def close(self) -> None:
        self._copying.cancel()
        self._rows.put(_End())
