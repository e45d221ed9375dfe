"""c-ares, driven by the loop that the tasks run on."""

import errno
from collections.abc import Callable
from functools import partial
from typing import Any

import pycares

from pingstone._common.options import parse_name_server
from pingstone.address import join_address
from pingstone.conversations.steps import Records
from pingstone.net.loop import Loop, Timer

Answer = Callable[[Records | None, float], None]
"""Takes the records, or None for silence, and the seconds for which they may be kept."""

# A channel keeps every answer for as long as it lives: 132 MB after 100,000 names.
_LIFETIME_QUESTIONS = 2000
_FIRST_RESEND = 0.4
_TRIES = 4
_TICK = 0.05
# pycares does not pass on the SOA record that says how long a miss holds.
_MISS_TTL = 30
_NO_SOCKET = pycares.ARES_SOCKET_BAD
_MISSING = Records("missing")
_codes = pycares.errno


class Channel:
    def __init__(self, loop: Loop, name_server: str | None) -> None:
        self.closed = False
        self._loop = loop
        self._asked = self._pending = 0
        self._retiring = self._processing = False
        self._answered: list[Callable[[], None]] = []
        self._watched: set[int] = set()
        self._tick: Timer | None = None
        servers = []
        if name_server:
            address = parse_name_server(name_server)
            servers.append(join_address(address.host, address.port or 53))
        try:
            self._ares = pycares.Channel(
                servers=servers,
                flags=pycares.ARES_FLAG_EDNS | (pycares.ARES_FLAG_NOSEARCH if name_server else 0),
                timeout=_FIRST_RESEND,
                tries=_TRIES,
                sock_state_cb=self._watch,
            )
        except pycares.AresError as error:
            raise OSError(errno.EAGAIN, f"cannot set up DNS: {error}") from None

    @property
    def is_worn(self) -> bool:
        return self._asked >= _LIFETIME_QUESTIONS

    def ask(self, kind: str, name: str, answer: Answer) -> None:
        self._asked += 1
        self._pending += 1
        note = partial(self._note, answer, _read_srv if kind == "srv" else _read_addresses)
        noted = len(self._answered)
        try:
            if kind == "srv":
                self._ares.query(name, pycares.QUERY_TYPE_SRV, callback=note)
            else:
                self._ares.getaddrinfo(name, None, type=1, flags=_UNSORTED, callback=note)
        except (pycares.AresError, UnicodeError, RuntimeError):
            if len(self._answered) == noted:
                note(None, _codes.ARES_EBADNAME)
        if self._answered and not self._processing:
            self._loop.call_later(0, self._process)
        if self._tick is None:
            self._tick = self._loop.call_later(_TICK, self._on_tick)

    def _note(
        self, answer: Answer, read: Callable[[Any], tuple[Records, float]], result: Any, code: Any
    ) -> None:
        # Delivered later: a task that resumed inside c-ares could re-enter it, or close it.
        self._pending -= 1
        self._answered.append(partial(answer, *(_read_failure(code) if code else read(result))))

    def _watch(self, fd: int, readable: bool, writable: bool) -> None:
        if self.closed:
            return
        if fd in self._watched:
            self._unwatch(fd)
        if readable:
            self._loop.add_reader(fd, partial(self._process, fd, _NO_SOCKET))
        if writable:
            self._loop.add_writer(fd, partial(self._process, _NO_SOCKET, fd))
        if readable or writable:
            self._watched.add(fd)

    def _unwatch(self, fd: int) -> None:
        self._watched.remove(fd)
        self._loop.remove_reader(fd)
        self._loop.remove_writer(fd)

    def _on_tick(self) -> None:
        self._tick = self._loop.call_later(_TICK, self._on_tick) if self._pending else None
        self._process()

    def _process(self, readable: int = _NO_SOCKET, writable: int = _NO_SOCKET) -> None:
        if self.closed:
            return
        self._ares.process_fd(readable, writable)
        self._processing = True
        while self._answered and not self.closed:
            answered, self._answered = self._answered, []
            for deliver in answered:
                deliver()
        self._processing = False
        if self._retiring and not self._pending:
            self.close()

    def retire(self) -> None:
        """Close once the questions in flight are answered."""
        self._retiring = True
        self._loop.call_later(0, self._process)

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        if self._tick:
            self._tick.cancel()
        for fd in list(self._watched):
            self._unwatch(fd)
        self._ares.cancel()
        self._ares.close()
        self._answered.clear()


_UNSORTED = 1 << 7  # ARES_AI_NOSORT: sorting costs a socket for each address, and we order them


def _read_srv(result: Any) -> tuple[Records, float]:
    records = [record for record in result.answer if record.type == pycares.QUERY_TYPE_SRV]
    if not records:
        return _MISSING, _MISS_TTL
    found = tuple((record.data.target, record.data.port) for record in records)
    return Records("found", found), min(record.ttl for record in result.answer)


def _read_addresses(result: Any) -> tuple[Records, float]:
    if not result.nodes:
        return _MISSING, _MISS_TTL
    found = tuple((node.addr[0].decode(), 0) for node in result.nodes)
    return Records("found", found), min(record.ttl for record in (*result.nodes, *result.cnames))


def _read_failure(code: int) -> tuple[Records | None, float]:
    if code in (_codes.ARES_ENOTFOUND, _codes.ARES_ENODATA, _codes.ARES_EBADNAME):
        return _MISSING, _MISS_TTL
    if code == _codes.ARES_ETIMEOUT:
        return None, 0
    if code == _codes.ARES_ESERVFAIL:
        return Records("failed", detail="SERVFAIL"), 0
    return Records("unavailable", detail=str(_codes.strerror(code))), 0
