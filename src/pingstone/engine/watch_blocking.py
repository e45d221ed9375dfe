"""The blocking `watch`."""

import threading
from collections.abc import Generator, Iterable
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
) -> Generator[Event, None, None]:
    """Check one server or many every `interval` seconds, and yield what changes, for ever.

    `down` comes after `confirm` failures in a row, and never for our own trouble. A `canary` is an
    address that should always be reachable, which settles whose outage a silence is. The other
    options are those of `check_many`. Closing the iterator closes its sockets and threads.
    """
    limits = Limits(concurrency, per_server, rate)
    return _events(read_arguments(addresses, interval, confirm, canary, limits, dict(options)))


def _events(settings: WatchSettings) -> Generator[Event, None, None]:
    news = threading.Event()
    stream = EventStream(settings, news.set)
    try:
        while True:
            event = stream.take()
            if event:
                yield event
            else:
                # On Windows, Ctrl-C cannot end a wait that has no limit.
                news.wait(1)
                news.clear()
    finally:
        stream.stop()
        stream.join()
