"""`watch` for asyncio. The checks have their own thread, so a busy loop causes no timeouts."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress
from typing import Unpack

from pingstone._common.options import CheckOptions
from pingstone.engine.events import Event
from pingstone.engine.limits import Limits
from pingstone.engine.stream import Addresses, EventStream, WatchSettings, read_arguments


def watch(
    addresses: Addresses,
    *,
    interval: float = 30,
    confirm: int = 3,
    canary: str | Iterable[str] = (),
    concurrency: int | None = None,
    per_server: int | None = None,
    rate: float | None = None,
    **options: Unpack[CheckOptions],
) -> AsyncGenerator[Event, None]:
    """`pingstone.watch` for `async for`. Cancelling it or `aclose()` closes everything."""
    limits = Limits(concurrency, per_server, rate)
    return _events(read_arguments(addresses, interval, confirm, canary, limits, dict(options)))


async def _events(settings: WatchSettings) -> AsyncGenerator[Event, None]:
    loop = asyncio.get_running_loop()
    news = asyncio.Event()
    is_waiting = False

    def on_news() -> None:
        # Calls made while the consumer is busy would pile up in a loop that it is blocking.
        if is_waiting:
            # The loop may have closed meanwhile.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(news.set)

    stream = EventStream(settings, on_news)
    try:
        while True:
            is_waiting = True
            event = stream.take()
            if event:
                is_waiting = False
                yield event
                # A consumer that never awaits must not starve the loop's other tasks.
                await asyncio.sleep(0)
            else:
                await news.wait()
                news.clear()
    finally:
        stream.stop()
        await asyncio.to_thread(stream.join)
