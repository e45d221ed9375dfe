"""Turns events and the monitor's own troubles into alerts, for the recorder. No I/O."""

from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from pingstone._common.formatting import duration
from pingstone.apps.monitor.target import Check, Target
from pingstone.engine.blame.trouble import Trouble
from pingstone.engine.events import Event
from pingstone.engine.events.machine import EventMachine
from pingstone.text import one_line

AlertKind = Literal["down", "up", "players", "trouble", "recovered"]

_MOST_NAMES = 20
_LONGEST_SUBJECT, _LONGEST_NEWS = 300, 500
# "@everyone" and "<!channel>" are commands to a chat service, and "[text](url)" hides a link.
_DEFUSED = str.maketrans({"@": "＠", "<": "‹", ">": "›", "[": "(", "]": ")"})


class Alert(msgspec.Struct, frozen=True):
    """One sentence for the people who run the servers."""

    kind: AlertKind
    time: float
    subject: str
    """Who the sentence is about. A digest with too little room keeps only this."""
    news: str
    """The rest of the sentence."""

    @property
    def text(self) -> str:
        return f"{self.subject} {self.news}"


def make_alert(kind: AlertKind, time: float, subject: str, news: str) -> Alert:
    subject = one_line(subject[:_LONGEST_SUBJECT]).translate(_DEFUSED)
    return Alert(kind, time, subject, one_line(news[:_LONGEST_NEWS]).translate(_DEFUSED))


class AlertRules(msgspec.Struct, frozen=True):
    """Which of a server's events are worth a message."""

    after_failures: int
    players: bool

    def apply(self, target: Target, check: Check) -> list[Alert]:
        """What has been said is noted in the target's memory, so that a restart repeats nothing."""
        memory = target.memory
        if check.in_maintenance or target.muted:
            _keep_silent(target, check)
            return []
        was_alerted = memory.alerted
        machine = EventMachine(self.after_failures, memory, follows_players=self.players)
        events = machine.advance(check.report, check.time, check.is_waking)
        if not events and not machine.notice:
            return []
        alerts = list(_outage_alerts(target, events, was_alerted))
        alerts += _player_alerts(target, events)
        if machine.notice:
            alerts.append(make_alert("players", check.time, f"On {target.title},", machine.notice))
        return alerts


def _keep_silent(target: Target, check: Check) -> None:
    """Leave the state so that what is still true afterwards is announced, and nothing else."""
    memory = target.memory
    memory.failures, memory.names = 0, None
    # An end of an outage is owed when a window closes. Muting can last for months, so not then.
    if target.muted and check.state == "up":
        memory.alerted = False


def _outage_alerts(target: Target, events: list[Event], was_alerted: bool) -> Iterator[Alert]:
    name, address = target.server.name, target.server.address
    title = f"{name} ({address})" if name else address
    for event in events:
        error = event.report.error
        if event.kind == "down" and error:
            yield make_alert("down", event.time, title, f"is down ({error.kind}): {error.message}")
        elif event.kind == "up" and was_alerted:
            news = f"is up again after {duration(target.memory.down_seconds)}"
            if event.report.condition == "sleeping":
                news += ", and sleeping"
            yield make_alert("up", event.time, title, news)


def _player_alerts(target: Target, events: list[Event]) -> Iterator[Alert]:
    for verb in ("joined", "left"):
        names = [event.player for event in events if event.kind == verb and event.player]
        if names:
            listed = ", ".join(names[:_MOST_NAMES])
            more = f"and {len(names) - _MOST_NAMES} more " if len(names) > _MOST_NAMES else ""
            yield make_alert("players", events[0].time, listed, f"{more}{verb} {target.title}")


class TroubleAlerts:
    """Gives one alert when the monitor stops being able to check, and one when it can again.

    A dead link soon silences the resolver too, and the two do not end together. Troubles that
    overlap or follow each other closely are therefore announced as one.
    """

    def __init__(self, timeout: float, announced_since: float | None, now: float) -> None:
        self.announced_since = announced_since
        """When the trouble began that has been announced. The recorder stores this."""
        self._settle = timeout
        # After a restart it takes a round of checks to learn whether the trouble goes on.
        self._quiet_until = now + 2 * timeout + 2
        self._last_troubled = now
        self._has_checked = False

    def apply(
        self, troubles: Sequence[Trouble], has_checked: bool, now: float, time: float
    ) -> Alert | None:
        """`has_checked` is whether a check has just given a verdict. `now` is monotonic."""
        if troubles:
            self._last_troubled, self._quiet_until = now, now + self._settle
            self._has_checked = False
            if self.announced_since is not None:
                return None
            self.announced_since = troubles[0].since
            problem = "can reach nothing" if troubles[0].kind == "network" else "cannot check"
            news = f"{problem}: {troubles[0].message}; servers count as unknown until that ends"
            return make_alert("trouble", time, "The monitor", news)
        self._has_checked = self._has_checked or has_checked
        if self.announced_since is None or now < self._quiet_until or not self._has_checked:
            return None
        ended = time - (now - self._last_troubled)
        lasted = duration(max(0, ended - self.announced_since))
        self.announced_since = None
        news = f"can reach its servers again, after {lasted}"
        return make_alert("recovered", time, "The monitor", news)
