"""Asks the operating system for a host's addresses, as well as the name servers.

The system knows names that name servers do not: mDNS's `.local`, NetBIOS, and those of some VPNs.
But it needs a thread for each look-up, and it cannot tell a broken domain from a broken resolver.
So either source may find a name, and only the name servers say why one was not found.
"""

import socket
from collections.abc import Callable
from time import perf_counter as now

from pingstone.conversations.steps import LookUp, OnAnswer, Records
from pingstone.net import threads
from pingstone.net.loop import Loop, Timer
from pingstone.net.name_servers import NameServers

# How long one source has to itself, and how long the system has once the name servers say no.
_LONGEST_TURN = 1.0
# The system does not tell us for how long its answer holds.
_SYSTEM_TTL = 5


def is_local_name(name: str) -> bool:
    """Whether this is the kind of name that only the system is likely to know."""
    name = name.removesuffix(".")
    return "." not in name or name.endswith(".local")


class CombinedLookUp:
    """One look-up in both sources. The second is asked if the first fails or is slow."""

    def __init__(
        self,
        step: LookUp,
        loop: Loop,
        name_servers: NameServers,
        on_answer: OnAnswer,
    ) -> None:
        self._step = step
        self._loop = loop
        self._name_servers = name_servers
        self._on_answer = on_answer
        self._timer: Timer | None = None
        self._asked_system = self._asked_name_servers = self._system_failed = self._is_over = False
        self._failure: tuple[Records | None, float] | None = None

    def start(self, system_first: bool) -> None:
        self._set_timer(self._ask_second)
        if system_first:
            self._start_system()
        else:
            self._start_name_servers()

    def cancel(self) -> None:
        self._is_over = True
        if self._timer:
            self._timer.cancel()

    def _set_timer(self, callback: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        delay = min(_LONGEST_TURN, (self._step.until - now()) / 4)
        self._timer = self._loop.call_later(delay, callback)

    def _ask_second(self) -> None:
        if not self._asked_name_servers:
            self._start_name_servers()
        elif not self._asked_system and threads.has_spare():
            # Dead names hold their threads for long, and must leave some for local names.
            self._start_system()

    def _start_name_servers(self) -> None:
        self._asked_name_servers = True
        self._name_servers.ask(self._step, self._on_name_servers)

    def _start_system(self) -> None:
        self._asked_system = True
        try:
            threads.run(self._call_system, self._loop, self._on_system)
        except OSError as error:
            self._on_system(error)

    def _call_system(self) -> Records | None:
        if self._is_over:
            return None  # The look-up ended while it was waiting for a thread.
        try:
            found = socket.getaddrinfo(self._step.name, None, type=socket.SOCK_STREAM)
        except UnicodeError:
            return None
        return Records("found", tuple((str(info[4][0]), 0) for info in found))

    def _on_system(self, outcome: object) -> None:
        if self._is_over:
            return
        if isinstance(outcome, Records):
            self._finish(outcome, _SYSTEM_TTL)
            return
        self._system_failed = True
        self._ask_second()
        self._report_failure()

    def _on_name_servers(self, records: Records | None, ttl: float) -> None:
        if self._is_over:
            return
        if records and records.found:
            self._finish(records, ttl)
            return
        self._failure = records, ttl
        self._set_timer(self._report_failure)
        self._ask_second()
        if self._system_failed or not self._asked_system:
            self._report_failure()

    def _report_failure(self) -> None:
        if self._failure and not self._is_over:
            self._finish(*self._failure)

    def _finish(self, records: Records | None, ttl: float) -> None:
        self.cancel()
        self._on_answer(records, ttl)
