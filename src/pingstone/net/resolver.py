"""Answers a task's look-ups, from a cache or by asking.

A look-up ends only with an answer or at its caller's deadline: if c-ares gives up sooner, we ask
again. Identical look-ups that are open at the same time are asked once.
"""

import os
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from time import perf_counter as now
from typing import Literal

from msgspec.structs import replace

from pingstone.address import is_public
from pingstone.conversations.steps import LookUp, Records
from pingstone.net.loop import Loop
from pingstone.net.name_servers import NameServers
from pingstone.net.system_resolver import CombinedLookUp, is_local_name

RESOLV_CONF = "/etc/resolv.conf"

SystemUse = Literal["first", "second", "never"]
"""When to ask the system for an ordinary name. It is always asked first for a local one."""

_Key = tuple[str, str, str | None]
_Deliver = Callable[[Records], None]

_LONGEST_TTL = 3600
# c-ares waits ever longer between its tries. A caller who joins a question that is older than this
# has it sent afresh, so that it does not inherit those long waits.
_RESEND_AFTER = 2.0


class _Question:
    """A look-up that has been sent, and the callers who wait for it, each with its deadline."""

    __slots__ = ("asked_at", "callers", "combined", "key")

    def __init__(self, key: _Key) -> None:
        self.key = key
        self.asked_at = 0.0
        self.callers: list[tuple[float, _Deliver]] = []
        self.combined: CombinedLookUp | None = None


class Resolver:
    """Serves the tasks of one loop. It keeps up to `cache_size` answers, each for its TTL.

    With `hide_private`, an address that is not public counts as no address. Nothing that a
    conversation then does or says can tell an internal name from a missing one.
    """

    def __init__(
        self, loop: Loop, system_use: SystemUse, cache_size: int = 0, hide_private: bool = False
    ) -> None:
        self._hide_private = hide_private
        self._loop = loop
        self._system_use = system_use
        self.cache_size = cache_size
        self._cache: OrderedDict[_Key, tuple[float, Records]] = OrderedDict()
        self._questions: dict[_Key, _Question] = {}
        self._name_servers = NameServers(loop)
        self._configuration: object = None
        self._configuration_is_current = False

    def cached(self, step: LookUp) -> Records | None:
        if not self._configuration_is_current:
            self._notice_new_configuration()
        entry = self._cache.get((step.kind, step.name, step.name_server))
        return entry[1] if entry and entry[0] > now() else None

    def start(self, step: LookUp, deliver: _Deliver) -> None:
        """Call `deliver` later, from the loop. If no answer comes, it is never called."""
        key = step.kind, step.name, step.name_server
        question = self._questions.get(key)
        if question is None:
            question = self._questions[key] = _Question(key)
            question.callers.append((step.until, deliver))
            self._ask(question, step)
            return
        question.callers.append((step.until, deliver))
        if now() - question.asked_at > _RESEND_AFTER:
            self._ask_again(question, step)

    def close(self) -> None:
        """Drop the open questions and close the sockets. It can still be used, with its cache."""
        for question in self._questions.values():
            if question.combined:
                question.combined.cancel()
        self._questions.clear()
        self._name_servers.close()

    def _ask(self, question: _Question, step: LookUp) -> None:
        question.asked_at = now()
        on_answer = partial(self._on_answer, question, step)
        system_use = self._system_use_for(step)
        if system_use == "never" or question.combined:
            self._name_servers.ask(step, on_answer)
        else:
            question.combined = CombinedLookUp(step, self._loop, self._name_servers, on_answer)
            question.combined.start(system_first=system_use == "first")

    def _system_use_for(self, step: LookUp) -> SystemUse:
        if step.kind == "srv" or step.name_server or self._hide_private:
            return "never"
        return "first" if is_local_name(step.name) else self._system_use

    def _ask_again(self, question: _Question, step: LookUp) -> None:
        """Send the question afresh for the callers who still wait, or forget it if none does."""
        time = now()
        question.callers = [caller for caller in question.callers if caller[0] > time]
        if question.callers:
            self._ask(question, replace(step, until=max(until for until, _ in question.callers)))
        else:
            self._forget(question)

    def _forget(self, question: _Question) -> None:
        del self._questions[question.key]
        if question.combined:
            question.combined.cancel()
            question.combined = None

    def _on_answer(
        self, question: _Question, step: LookUp, records: Records | None, ttl: float
    ) -> None:
        if self._questions.get(question.key) is not question:
            return  # It was sent more than once, and another answer came first.
        if records is None:
            self._ask_again(question, step)
            return
        self._forget(question)
        if self._hide_private and step.kind == "host" and records.found:
            public = tuple(record for record in records.found if is_public(record[0]))
            records = Records("found", public) if public else Records("missing")
        if ttl > 0 and self.cache_size:
            self._cache[question.key] = now() + min(ttl, _LONGEST_TTL), records
            self._cache.move_to_end(question.key)
            if len(self._cache) > self.cache_size:
                self._cache.popitem(last=False)
        for _, deliver in question.callers:
            deliver(records)

    def _notice_new_configuration(self) -> None:
        """Start afresh if the name servers have changed. We look once in each turn of the loop."""
        self._configuration_is_current = True
        self._loop.call_soon(self._expire_configuration)
        try:
            stat = os.stat(RESOLV_CONF)  # noqa: PTH116, since pathlib would slow every start-up
            configuration: object = stat.st_ino, stat.st_size, stat.st_mtime_ns
        except OSError:
            configuration = None
        if configuration != self._configuration:
            self._configuration = configuration
            self._cache.clear()
            self._name_servers.read_configuration_again()

    def _expire_configuration(self) -> None:
        self._configuration_is_current = False
