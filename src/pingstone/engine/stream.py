"""Makes events on a thread of its own, and keeps them for `watch` and `aio.watch` to take."""

import logging
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from math import isfinite
from typing import Any

import msgspec

from pingstone._common.options import Options
from pingstone.address import parse_address
from pingstone.engine.blame.trouble import Trouble
from pingstone.engine.events import Event
from pingstone.engine.events.machine import EventMachine
from pingstone.engine.limits import Limits
from pingstone.engine.poller import Polled, Poller
from pingstone.server import Server
from pingstone.text import one_line

logger = logging.getLogger("pingstone")

Addresses = str | Server | Iterable[str | Server]

MOST_WAITING_EVENTS = 4096


class WatchSettings(msgspec.Struct, frozen=True):
    """The arguments of a watch, validated."""

    servers: tuple[Server, ...]
    interval: float
    confirm: int
    canaries: tuple[str, ...]
    options: Options
    limits: Limits
    wants_names: bool


def read_arguments(
    addresses: Addresses,
    interval: float,
    confirm: int,
    canary: str | Iterable[str],
    limits: Limits,
    options: dict[str, Any],
) -> WatchSettings:
    """Bad arguments raise here, at the call, and not at the iterator's first event."""
    if not (isfinite(interval) and interval > 0):
        raise ValueError("interval must be above 0 seconds")
    if not (isinstance(confirm, int) and confirm >= 1):
        raise ValueError("confirm must be a whole number, 1 or more")
    canaries = (canary,) if isinstance(canary, str) else tuple(canary)
    for address in canaries:
        parse_address(address)
    servers = _distinct_servers(addresses)
    # Only an explicit `query=False` rules Query out for a sample that is not everyone.
    wants_names = options.get("query", True)
    return WatchSettings(
        servers, interval, confirm, canaries, Options(**options), limits, wants_names
    )


def _distinct_servers(addresses: Addresses) -> tuple[Server, ...]:
    """A row that is given twice is watched once, since its events could not be told apart."""
    servers: dict[object, Server] = {}
    for row in [addresses] if isinstance(addresses, str | bytes | Server) else addresses:
        if not isinstance(row, str | Server):
            raise TypeError(f"watch takes addresses or Servers, not {type(row).__name__}")
        server = Server(row) if isinstance(row, str) else row
        servers.setdefault((server.address, server.name, server.edition, id(server.data)), server)
    if not servers:
        raise ValueError("there is no server to watch")
    return tuple(servers.values())


class EventStream:
    """Goes on checking while its consumer is busy, and pauses once many events are waiting.

    Pausing starts no new check. Those in flight end as usual, so none of them times out falsely.
    """

    def __init__(self, settings: WatchSettings, on_news: Callable[[], object]) -> None:
        """`on_news` is called on the stream's thread when `take` has something to give."""
        polled = {str(number): Polled(server) for number, server in enumerate(settings.servers)}
        self._machines = {key: EventMachine(settings.confirm) for key in polled}
        self._on_news = on_news
        self._waiting: deque[Event] = deque()
        self._failure: Exception | None = None
        self._is_stopping = False
        self._poller = Poller(
            settings.interval,
            settings.options,
            settings.limits,
            canaries=settings.canaries,
            wants_names=settings.wants_names,
            dns_cache_size=max(8192, 3 * len(polled)),
        )
        self._poller.set_servers(polled)
        self._thread = threading.Thread(target=self._run, name="pingstone-watch", daemon=True)
        self._thread.start()

    def take(self) -> Event | None:
        """The oldest event that is waiting, if any."""
        if self._waiting:
            return self._waiting.popleft()
        if self._failure:
            raise self._failure
        return None

    def stop(self) -> None:
        self._is_stopping = True
        self._poller.wake()

    def join(self) -> None:
        """Wait until every socket and thread is gone."""
        # The garbage collector may close an abandoned iterator on any thread, one of ours included.
        # It may also do so while Python exits, when other threads no longer run.
        is_our_thread = threading.current_thread().name.startswith("pingstone-")
        if not (is_our_thread or sys.is_finalizing()):
            self._thread.join()

    def _run(self) -> None:
        try:
            while not self._is_stopping:
                self._poll()
                self._poller.wait()
        except Exception as error:
            self._failure = error
            self._on_news()
        finally:
            self._poller.close()

    def _poll(self) -> None:
        troubles_before = self._poller.troubles
        has_room = len(self._waiting) < MOST_WAITING_EVENTS
        for key, report, time in self._poller.poll(start_checks=has_room):
            machine = self._machines[key]
            had_names = machine.state.names is not None
            events = machine.advance(report, time)
            if machine.notice:
                # In a long list many servers never give names, which is not worth a warning each.
                level = logging.WARNING if had_names else logging.INFO
                logger.log(level, "%s: %s", one_line(report.name or report.address), machine.notice)
            self._waiting.extend(events)
        _log_changes(troubles_before, self._poller.troubles)
        if self._waiting:
            self._on_news()


def _log_changes(before: tuple[Trouble, ...], now: tuple[Trouble, ...]) -> None:
    if now and not before:
        logger.warning("%s; servers are unknown until that ends", now[0].message)
    elif before and not now:
        logger.warning("servers can be checked again")
