"""The state that every step of one diagnosis shares."""

from collections.abc import Callable, Iterable
from math import inf
from typing import Literal

import msgspec

from pingstone._common.options import Options
from pingstone.conversations.steps import NOW, Conversation, Start, T, Wait
from pingstone.doctor.findings import Finding
from pingstone.errors import Error, LocalError
from pingstone.protocol.throttle import THROTTLE_CONNECTIONS, THROTTLE_SECONDS
from pingstone.results import Condition, Edition, Status

# A run is promised to end within ten timeouts. The last half is left for winding up.
_PROBES_PER_RUN = 9.5


class Progress(msgspec.Struct, frozen=True):
    """A step that has just ended, for the command to print."""

    name: str
    outcome: Literal["ok", "failed", "note"]
    detail: str
    milliseconds: float | None = None


class DoctorRun:
    """One diagnosis: its findings so far, the time that it has left, and its connections.

    It counts the connections so that the doctor does not trip a proxy's throttle, and then blame
    the server for hanging up.
    """

    def __init__(self, options: Options, now: float, show: Callable[[Progress], None]) -> None:
        self.options = options
        self.show = show
        self.findings: list[Finding] = []
        self.condition: Condition = "down"
        self.edition: Edition | None = None
        self.has_sought_bedrock = False
        self._end = now + _PROBES_PER_RUN * options.timeout
        self._counted_connections: list[float] = []

    def add(self, finding: Finding | None) -> None:
        """Record a step's finding, if it has one that is new."""
        if finding and finding not in self.findings:
            self.findings.append(finding)

    def note_status(self, status: Status) -> None:
        """Record the answer that the diagnosis is about."""
        self.condition, self.edition = status.condition, status.edition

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
        """Run and show one step. Its error is returned, but a `LocalError` ends the run."""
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
            self.show(Progress(name, "note" if optional else "failed", outcome.cause, took))
        else:
            self.show(Progress(name, "ok", describe(outcome), took))
        return outcome

    def note_connection(self) -> Conversation[None]:
        """Count a connection, as a throttle would."""
        self._counted_connections.append((yield NOW))

    def refund_connection(self) -> None:
        """Stop counting a connection whose ping was completed, as BungeeCord does."""
        del self._counted_connections[-1:]

    def stay_under_throttle(self, connections: int = 1) -> Conversation[bool]:
        """Wait until more connections are safe. False if the run has no time for that."""
        if self.is_at_throttle((yield NOW), connections):
            return (yield from self.outwait_throttle())
        return (yield from self.has_time())

    def is_at_throttle(self, now: float, connections: int = 1) -> bool:
        """Whether BungeeCord's throttle would drop one of so many more connections."""
        recent = [time for time in self._counted_connections if now - time < THROTTLE_SECONDS]
        return len(recent) + connections > THROTTLE_CONNECTIONS

    def outwait_throttle(self) -> Conversation[bool]:
        """Wait until a throttle has forgotten us. False if the run has no time for that."""
        until = (yield NOW) + THROTTLE_SECONDS
        if until + min(self.options.timeout, 0.5) > self._end:
            return False
        self.show(Progress("Pause", "note", "four seconds, for any connection throttle to lapse"))
        yield Wait((), until)
        return True

    def has_time(self, probes: float = 1) -> Conversation[bool]:
        """Whether so many whole probes still fit. One that we cut short would blame the server."""
        now: float = yield NOW
        return now + probes * self.options.timeout <= self._end


def side_by_side(conversations: Iterable[Conversation[T]]) -> Conversation[list[T]]:
    """Run conversations at the same time, and give their results in the same order."""
    children = []
    for conversation in conversations:
        children.append((yield Start(conversation)))
    for child in children:
        yield Wait([child], inf)
    return [child.result() for child in children]
