"""Asks name servers through c-ares, on the loop that the tasks run on. `NameServers` uses this.

These habits of c-ares shape the code:

- After three answers it replaces the timeout that we give it with five times the name server's
  average, between 250 ms and 5 s. It doubles that for each try, and takes up to half off at random.
- It asks for IPv4 and IPv6 addresses together, and reports how the later of the two ended. So one
  family's "no data" can hide the other's failure, and we believe it only from each family alone.
- When it gives up waiting, it may report "no such name".
- It reads the system's configuration once, and keeps every answer for as long as a channel lives.
"""

import errno
import os
import socket
from collections.abc import Callable
from functools import partial
from time import perf_counter as now
from typing import Any

import msgspec
import pycares

from pingstone._common.options import parse_name_server
from pingstone.address import join_address
from pingstone.conversations.steps import LookUp, OnAnswer, Records
from pingstone.net.loop import Loop, Timer

_FIRST_RESEND, _PATIENT_RESEND = 0.4, 5.0
_TRIES = 8
# The least time for which c-ares waits with that many tries. A "no" that comes sooner is real.
_LEAST_PATIENCE = 30
# A channel is replaced after this much use, to free its memory and read the configuration anew.
_MOST_QUESTIONS, _LONGEST_LIFE = 1000, 60
_TICK = 0.05
# c-ares never sends a question again sooner than this.
_SLOW = 0.25
# pycares does not pass on the SOA record that says how long a name will stay missing.
_MISSING_TTL = 30
_MISSING = Records("missing")
_NO_SOCKET = pycares.ARES_SOCKET_BAD
# This is ARES_AI_NOSORT. Sorting would open a socket for each address, and we order them ourselves.
_UNSORTED = 1 << 7
_codes = pycares.errno
# After "no data", each family is asked for by itself.
_NEXT_FAMILY = {socket.AF_UNSPEC: socket.AF_INET, socket.AF_INET: socket.AF_INET6}

if hasattr(os, "register_at_fork"):
    # pycares frees closed channels on a thread that it starts once. A fork does not copy threads,
    # so without a new start the child would keep every channel for good. There is no public way to
    # ask for one, so pycares' version has an upper bound, and a test forks.
    os.register_at_fork(after_in_child=pycares._shutdown_manager.__init__)  # type: ignore[misc]


class _Query(msgspec.Struct, eq=False):
    """One question on its way through a channel."""

    step: LookUp
    family: socket.AddressFamily
    on_answer: OnAnswer
    asked_at: float


class AresChannel:
    """One c-ares channel: it asks `name_server`, or else the system's name servers.

    `on_slow` is told of each question that is not answered at once. A channel without it is a
    patient one, which waits for as long as c-ares allows before it sends a question again.
    """

    def __init__(
        self,
        loop: Loop,
        name_server: str | None,
        on_slow: Callable[[LookUp, OnAnswer], None] | None,
    ) -> None:
        self.is_closed = False
        self._loop = loop
        self._on_slow = on_slow
        self._is_patient = on_slow is None
        self._replace_at = now() + _LONGEST_LIFE
        self._asked = self._unanswered = 0
        self._wanted_until = 0.0
        self._is_retired = False
        self._unsent: list[_Query] = []
        self._not_yet_slow: dict[_Query, None] = {}
        self._answers: list[Callable[[], None]] = []
        self._watched: set[int] = set()
        self._tick: Timer | None = None
        servers, flags = [], pycares.ARES_FLAG_EDNS
        if name_server:
            address = parse_name_server(name_server)
            servers.append(join_address(address.host, address.port or 53))
            flags |= pycares.ARES_FLAG_NOSEARCH
        try:
            self._ares = pycares.Channel(
                servers=servers,
                flags=flags,
                timeout=_PATIENT_RESEND if self._is_patient else _FIRST_RESEND,
                tries=_TRIES,
                sock_state_cb=self._watch,
            )
        except pycares.AresError as error:
            raise OSError(errno.EAGAIN, f"cannot set up DNS: {error}") from None

    @property
    def needs_replacing(self) -> bool:
        return self._asked >= _MOST_QUESTIONS or now() >= self._replace_at

    def ask(
        self, step: LookUp, on_answer: OnAnswer, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> None:
        """Send the question soon. `on_answer` is called once, later, from the loop."""
        if self.is_closed:
            on_answer(None, 0)
            return
        self._asked += 1
        self._unanswered += 1
        self._wanted_until = max(self._wanted_until, step.until)
        # Sending a batch's questions one after another is faster than sending each as it comes.
        if not self._unsent:
            self._loop.call_soon(self._send_all)
        self._unsent.append(_Query(step, family, on_answer, now()))

    def _send_all(self) -> None:
        if self.is_closed:
            return
        queries, self._unsent = self._unsent, []
        for query in queries:
            self._send(query)
        if self._tick is None:
            self._tick = self._loop.call_later(_TICK, self._on_tick)
        if self._answers:
            self._process()  # The hosts file or a cache answered at once.

    def _send(self, query: _Query) -> None:
        name, note = query.step.name, partial(self._note_answer, query)
        self._not_yet_slow[query] = None
        try:
            if query.step.kind == "srv":
                self._ares.query(name, pycares.QUERY_TYPE_SRV, callback=note)
            else:
                self._ares.getaddrinfo(
                    name, None, family=query.family, type=1, flags=_UNSORTED, callback=note
                )
        except (pycares.AresError, UnicodeError, RuntimeError):
            if query in self._not_yet_slow:
                note(None, _codes.ARES_EBADNAME)

    def _note_answer(self, query: _Query, result: Any, code: Any) -> None:
        # This runs inside c-ares, which must not be entered again, so we pass the answer on later.
        self._unanswered -= 1
        self._not_yet_slow.pop(query, None)
        step, waited = query.step, now() - query.asked_at
        if self._is_patient and waited < _PATIENT_RESEND / 5:
            self._replace_at = 0  # Quick answers make c-ares impatient.
        if code == _codes.ARES_ENODATA and step.kind == "host" and query.family in _NEXT_FAMILY:
            self._answers.append(
                partial(self.ask, step, query.on_answer, _NEXT_FAMILY[query.family])
            )
            return
        records: Records | None
        if code:
            records, ttl = _read_failure(code)
        else:
            records, ttl = _read_srv(result) if step.kind == "srv" else _read_addresses(result)
        if records is _MISSING and waited >= _LEAST_PATIENCE:
            records, ttl = None, 0
        elif records and records.outcome == "unavailable":
            # The configuration may have changed, or been unreadable when this channel was made.
            self._replace_at = min(self._replace_at, now() + 1)
        self._answers.append(partial(query.on_answer, records, ttl))

    def _watch(self, fd: int, readable: bool, writable: bool) -> None:
        if self.is_closed:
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
        """Let c-ares send again whatever has gone unanswered for too long."""
        self._tick = self._loop.call_later(_TICK, self._on_tick) if self._unanswered else None
        self._process()
        slow_if_before = now() - _SLOW
        for query in [query for query in self._not_yet_slow if query.asked_at < slow_if_before]:
            del self._not_yet_slow[query]
            if self._on_slow:
                self._on_slow(query.step, query.on_answer)

    def _process(self, readable: int = _NO_SOCKET, writable: int = _NO_SOCKET) -> None:
        if self.is_closed:
            return
        self._ares.process_fd(readable, writable)
        self._pass_answers_on()
        if self._is_retired and (not self._unanswered or now() > self._wanted_until):
            self.close()
            self._pass_answers_on()  # Closing ends each open question as unanswered.

    def _pass_answers_on(self) -> None:
        while self._answers:
            answers, self._answers = self._answers, []
            for answer in answers:
                answer()

    def retire(self) -> None:
        """Close once every question has been answered or is no longer wanted."""
        self._is_retired = True
        self._loop.call_soon(self._process)

    def close(self) -> None:
        if self.is_closed:
            return
        self.is_closed = True
        if self._tick:
            self._tick.cancel()
        for fd in list(self._watched):
            self._unwatch(fd)
        for query in self._unsent:
            self._note_answer(query, None, _codes.ARES_ECANCELLED)
        self._ares.cancel()
        self._ares.close()


def _read_srv(result: Any) -> tuple[Records, float]:
    records = [record for record in result.answer if record.type == pycares.QUERY_TYPE_SRV]
    if not records:
        return _MISSING, _MISSING_TTL
    found = tuple((record.data.target, record.data.port) for record in records)
    return Records("found", found), min(record.ttl for record in result.answer)


def _read_addresses(result: Any) -> tuple[Records, float]:
    if not result.nodes:
        return _MISSING, _MISSING_TTL
    found = tuple([(node.addr[0].decode(), 0) for node in result.nodes])
    return Records("found", found), min([record.ttl for record in result.nodes + result.cnames])


def _read_failure(code: int) -> tuple[Records | None, float]:
    if code in (_codes.ARES_ENOTFOUND, _codes.ARES_ENODATA, _codes.ARES_EBADNAME):
        return _MISSING, _MISSING_TTL
    if code in (_codes.ARES_ETIMEOUT, _codes.ARES_ECANCELLED):
        return None, 0
    if code == _codes.ARES_ESERVFAIL:
        return Records("failed", detail="SERVFAIL"), 0
    return Records("unavailable", detail=str(_codes.strerror(code))), 0
