"""One run of the doctor: its findings so far, its time, and its connections."""

from collections.abc import Callable
from typing import Literal

import msgspec

from pingstone._common.options import Options
from pingstone.conversations.steps import NOW, Conversation, T, Wait
from pingstone.doctor.findings import Finding, cause
from pingstone.errors import Error, LocalError

# BungeeCord admits three connections from an address in four seconds, and forgets one whose ping
# was completed.
THROTTLE_CONNECTIONS, THROTTLE_SECONDS = 3, 4.1
_PROBES_PER_RUN = 9.5


class Progress(msgspec.Struct, frozen=True):
    """One step of the walk."""

    name: str
    outcome: Literal["ok", "failed", "note"]
    detail: str
    milliseconds: float | None = None


class Visit:
    def __init__(self, options: Options, now: float, show: Callable[[Progress], None]) -> None:
        self.options = options
        self.show = show
        self.findings: list[Finding] = []
        self.online = False
        self._end = now + _PROBES_PER_RUN * options.timeout
        self._unrefunded: list[float] = []

    def deadline(self, at_most: float | None = None) -> Conversation[float]:
        """The deadline of a probe that starts now."""
        now: float = yield NOW
        return min(now + min(self.options.timeout, at_most or self.options.timeout), self._end)

    def probe(
        self,
        name: str,
        ask: Callable[[float], Conversation[T]],
        describe: Callable[[T], str],
        *,
        optional: bool = False,
        at_most: float | None = None,
    ) -> Conversation[T | Error]:
        """Run and show one step. Its failure is an outcome, unless it is our own."""
        started = yield NOW
        outcome: T | Error
        try:
            outcome = yield from ask((yield from self.deadline(at_most)))
        except LocalError:
            raise
        except Error as error:
            outcome = error
        took = ((yield NOW) - started) * 1000
        if isinstance(outcome, Error):
            self.show(Progress(name, "note" if optional else "failed", cause(outcome), took))
        else:
            self.show(Progress(name, "ok", describe(outcome), took))
        return outcome

    def note_connection(self) -> Conversation[None]:
        self._unrefunded.append((yield NOW))

    def refund_connection(self) -> None:
        del self._unrefunded[-1:]

    def stay_under_throttle(self, connections: int = 1) -> Conversation[bool]:
        """Wait until more connections are safe. False if the run has no time for that."""
        now = yield NOW
        recent = [time for time in self._unrefunded if now - time < THROTTLE_SECONDS]
        if len(recent) + connections > THROTTLE_CONNECTIONS:
            return (yield from self.outwait_throttle())
        return (yield from self.has_time())

    def outwait_throttle(self) -> Conversation[bool]:
        until = (yield NOW) + THROTTLE_SECONDS
        if until + min(self.options.timeout, 0.5) > self._end:
            return False
        self.show(Progress("Pause", "note", "four seconds, for any connection throttle to lapse"))
        yield Wait((), until)
        return True

    def has_time(self, probes: float = 1) -> Conversation[bool]:
        """A probe that is cut short would blame the server for our hurry."""
        now: float = yield NOW
        return now + probes * self.options.timeout <= self._end
