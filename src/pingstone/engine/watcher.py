"""`watch`, and the `Watcher` that it gives."""

import threading
import weakref
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Self, Unpack

from pingstone._common.options import CheckOptions, Options
from pingstone.engine.events import Event
from pingstone.engine.events.wake import DEFAULT_START_GRACE
from pingstone.engine.limits import Limits
from pingstone.engine.many import LONGEST_WAIT
from pingstone.engine.watching import WatcherCore, WatchSettings
from pingstone.errors import AddressError
from pingstone.server import Server, identify

Addresses = str | Server | Iterable[str | Server]


class BaseWatcher:
    """The list of servers, which the blocking and the asyncio watcher keep in the same way."""

    def __init__(
        self, addresses: Addresses, settings: WatchSettings, on_news: Callable[[], object]
    ) -> None:
        self._core = WatcherCore(settings, on_news)
        self._options = settings.options
        self._rows: dict[Hashable, dict[object, Server]] = {}
        """For each identity, its rows by their keys in the core."""
        self._lock = threading.RLock()
        # Leaving a `for` loop drops the watcher, and that is enough to end its checks.
        weakref.finalize(self, self._core.close)
        for server in [addresses] if isinstance(addresses, str | bytes | Server) else addresses:
            self.add(server)

    def add(self, server: str | Server) -> None:
        """Watch one more server. Its `first` event follows shortly.

        Any thread or task may call this. A server that is watched already is left as it is, unless
        it comes with another name or other data: each of those gets events of its own.

        Args:
            server: An address, or a `Server`.

        Raises:
            RuntimeError: The watcher is closed.
        """
        row = _as_row(server)
        with self._lock:
            rows = self._rows.setdefault(self._identity(row), {})
            if not any(_labels(row) == _labels(other) for other in rows.values()):
                key = object()
                self._core.put(key, row)
                rows[key] = row

    def remove(self, server: str | Server) -> None:
        """Stop watching a server. No more of its events follow, not even those that were waiting.

        Any thread or task may call this. It does nothing if the server is not watched.

        Args:
            server: What was given to `add`. Failing that, it stands for the same server in any
                spelling, and with any name or data that it leaves out.
        """
        row = _as_row(server)
        identity = self._identity(row)
        with self._lock:
            rows = self._rows.pop(identity, {})
            keys = [key for key, other in rows.items() if _labels(row) == _labels(other)]
            for key in keys or [key for key, other in rows.items() if _describes(row, other)]:
                self._core.drop(key)
                del rows[key]
            if rows:
                self._rows[identity] = rows

    def _identity(self, row: Server) -> Hashable:
        try:
            return identify(row, self._options)
        except AddressError:
            return row.address  # It is watched all the same, and its reports say what is wrong.


def _as_row(server: object) -> Server:
    if not isinstance(server, str | Server):
        raise TypeError(f"watch takes addresses or Servers, not {type(server).__name__}")
    return Server(server) if isinstance(server, str) else server


def _labels(row: Server) -> tuple[object, ...]:
    """What tells the events of two rows of one server apart."""
    return row.address, row.name, row.edition, row.data


def _describes(given: Server, row: Server) -> bool:
    return given.name in (None, row.name) and given.data in (None, row.data)


class Watcher(BaseWatcher):
    """An endless iterator of `Event`s, whose servers can change while it runs. `watch` makes it.

    Checks begin when it is first iterated or entered by `with`, and all share one thread.

    Example:
        ```python
        with pingstone.watch(interval=10) as watcher:
            watcher.add("mc.example.org")
            print(next(watcher).report.condition)
        ```
    """

    def __init__(self, addresses: Addresses, settings: WatchSettings) -> None:
        self._news = threading.Event()
        super().__init__(addresses, settings, self._news.set)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        self._core.start()
        while not self._core.is_closed:
            if taken := self._core.take():
                return taken[1]
            self._news.wait(LONGEST_WAIT)
            self._news.clear()
        raise StopIteration

    def close(self) -> None:
        """End the checks and free their sockets. From another thread, it also ends a `for` loop."""
        self._core.close()

    def __enter__(self) -> Self:
        self._core.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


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
    """Check servers again and again, and give what changes as events.

    Args:
        addresses: One address or `Server`, or any number of them. `Watcher.add` adds more later.
        interval: The seconds between two checks of one server.
        confirm: How many checks in a row must fail before `down`. Our own trouble never counts.
        canary: One or more addresses that always accept or refuse a TCP connection. They settle
            whether a silence is a server's outage or that of our own link.
        start_grace: The seconds for which a server that was asleep may be silent or `starting`
            before that is an outage.
        reports: Whether to add an event of kind `checked` for every check.
        concurrency: As for `check_many`.
        per_server: As for `check_many`.
        rate: As for `check_many`.
        **options: Those of `check`. Query is added wherever a status does not name everyone,
            unless `query=False` is given.

    Returns:
        A `Watcher`, which is an iterator of `Event`s.

    Raises:
        ValueError: An option has a value that it cannot have.
        TypeError: An option is unknown, or a server is neither a string nor a `Server`.

    Example:
        ```python
        for event in pingstone.watch("mc.example.org", interval=10):
            print(event.kind, event.player or event.report.condition)
            break
        ```
    """
    limits = Limits(concurrency, per_server, rate)
    settings = read_settings(interval, confirm, canary, start_grace, reports, limits, dict(options))
    return Watcher(addresses, settings)


def read_settings(
    interval: float,
    confirm: int,
    canary: str | Iterable[str],
    start_grace: float,
    reports: bool,
    limits: Limits,
    options: dict[str, Any],
) -> WatchSettings:
    return WatchSettings(
        interval=interval,
        confirm=confirm,
        canaries=(canary,) if isinstance(canary, str) else tuple(canary),
        start_grace=start_grace,
        reports=reports,
        limits=limits,
        options=Options(**options),
        names=options.get("query", True),
    )
