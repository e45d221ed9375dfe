"""Answers look-ups: from a cache, through c-ares, or through the system's resolver."""

import socket
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from time import perf_counter as now
from typing import TYPE_CHECKING, Any

from pingstone.conversations.steps import LookUp, Records
from pingstone.net import threads
from pingstone.net.loop import Loop

if TYPE_CHECKING:
    from pingstone.net.ares import Channel

_Question = tuple[str, str, str | None]

_LONGEST_TTL = 3600
_NO_SUCH_NAME = (socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME))


class Resolver:
    """With no cache, it asks the system for addresses, so that `.local` and VPN names work."""

    __slots__ = ("_cache", "_cache_size", "_channels", "_loop", "_retired", "_waiting")

    def __init__(self, loop: Loop, cache_size: int = 0) -> None:
        self._loop = loop
        self._cache_size = cache_size
        self._cache: OrderedDict[_Question, tuple[float, Records]] = OrderedDict()
        self._waiting: dict[_Question, list[Callable[[object], None]]] = {}
        self._channels: dict[str | None, Channel] = {}
        self._retired: list[Channel] = []

    def cached(self, step: LookUp) -> Records | None:
        entry = self._cache.get((step.kind, step.name, step.name_server))
        return entry[1] if entry and entry[0] > now() else None

    def start(self, step: LookUp, deliver: Callable[[object], None]) -> None:
        """Call `deliver` later, from the loop. Identical look-ups in flight are made once."""
        question = step.kind, step.name, step.name_server
        if question in self._waiting:
            self._waiting[question].append(deliver)
            return
        answer = partial(self._answer, question)
        if step.kind == "host" and step.name_server is None and not self._cache_size:
            threads.run(partial(_ask_system, step.name, step.until), self._loop, answer)
        else:
            self._channel(step.name_server).ask(step.kind, step.name, answer)
        self._waiting[question] = [deliver]

    def _answer(self, question: _Question, records: Any, ttl: float = 0) -> None:
        if ttl > 0 and self._cache_size:
            self._cache[question] = now() + min(ttl, _LONGEST_TTL), records
            self._cache.move_to_end(question)
            if len(self._cache) > self._cache_size:
                self._cache.popitem(last=False)
        for deliver in self._waiting.pop(question, ()):
            deliver(records)

    def _channel(self, name_server: str | None) -> "Channel":
        channel = self._channels.get(name_server)
        if channel is None or channel.is_worn:
            from pingstone.net.ares import Channel

            fresh = Channel(self._loop, name_server)
            if channel:
                self._retired = [old for old in self._retired if not old.closed] + [channel]
                channel.retire()
            channel = self._channels[name_server] = fresh
        return channel

    def close(self) -> None:
        self._waiting.clear()
        for channel in (*self._channels.values(), *self._retired):
            channel.close()


def _ask_system(name: str, until: float) -> Records | None:
    if now() >= until:
        return None  # it queued for a thread until nobody wanted the answer
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except UnicodeError:
        return Records("missing")
    except socket.gaierror as error:
        if error.errno in _NO_SUCH_NAME:
            return Records("missing")
        is_the_domains_fault = error.errno == socket.EAI_FAIL
        return Records("failed" if is_the_domains_fault else "unavailable", (), str(error.strerror))
    return Records("found", tuple((str(info[4][0]), 0) for info in found))
