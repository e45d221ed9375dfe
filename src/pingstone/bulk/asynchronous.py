"""`check_many` for asyncio. As in the blocking one, the checks have a thread of their own."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import Unpack

from pingstone._common.options import Options
from pingstone.bulk.blocking import CheckOptions, refuse_string
from pingstone.bulk.limits import Limits
from pingstone.bulk.list_run import Run
from pingstone.report import Report
from pingstone.server import Server

_Addresses = Iterable[str | Server] | AsyncIterable[str | Server]

_BRIDGE_SIZE = 256


def check_many(
    addresses: _Addresses,
    *,
    concurrency: int | None = None,
    per_server: int | None = None,
    rate: float | None = None,
    **options: Unpack[CheckOptions],
) -> AsyncGenerator[Report, None]:
    """`pingstone.check_many` for `async for`. `addresses` may be an async iterable."""
    refuse_string(addresses)
    return _reports(addresses, Options(**options), Limits(concurrency, per_server, rate))


async def _reports(
    addresses: _Addresses, options: Options, limits: Limits
) -> AsyncGenerator[Report, None]:
    loop = asyncio.get_running_loop()
    news = asyncio.Event()

    def on_output() -> None:
        with suppress(RuntimeError):  # the loop has closed meanwhile
            loop.call_soon_threadsafe(news.set)

    bridge = None
    if isinstance(addresses, AsyncIterable):
        addresses = bridge = _Bridge(addresses)
    run = Run(addresses, options, limits, on_output)
    try:
        while (batch := run.take()) is not None:
            for report in batch:
                for pause in run.pauses():
                    await asyncio.sleep(pause)
                yield report
            await (asyncio.sleep(0) if batch else news.wait())
            news.clear()
    finally:
        run.stop()
        if bridge:
            bridge.close()
        await asyncio.to_thread(run.join)


class _Bridge:
    """Lets the reader thread iterate over an async iterable, which stays on the caller's loop."""

    def __init__(self, source: AsyncIterable[str | Server]) -> None:
        self._items: SimpleQueue[str | Server | _End] = SimpleQueue()
        self._loop = asyncio.get_running_loop()
        self._wanted = asyncio.Event()
        self._pump = asyncio.create_task(self._pump_from(source))

    async def _pump_from(self, source: AsyncIterable[str | Server]) -> None:
        end = _End()
        try:
            async for item in source:
                self._items.put(item)
                if self._items.qsize() >= _BRIDGE_SIZE:
                    self._wanted.clear()
                    await self._wanted.wait()
        except Exception as error:
            end.error = error
        self._items.put(end)

    def __iter__(self) -> Iterator[str | Server]:
        while True:
            if self._items.empty():
                self._loop.call_soon_threadsafe(self._wanted.set)
            if not isinstance(item := self._items.get(), _End):
                yield item
            elif item.error:
                raise item.error
            else:
                return

    def close(self) -> None:
        self._pump.cancel()
        self._items.put(_End())


class _End:
    error: Exception | None = None
