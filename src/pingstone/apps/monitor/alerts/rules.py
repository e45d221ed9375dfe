"""Decides which of a server's checks are worth a message. No I/O.

    down        It has failed `after_failures` checks in a row, and no wake explains that.
    reminder    It is still down, `remind` seconds after the last word of that.
    up          It answers, after `down`.
    unstable    It has had three outages too short for `down`, and was not steady in between.
    settled     It is steady, after `unstable`: it has answered 30 checks in a row.
    elsewhere   At `after_failures` checks, only a second opinion has reached it.
    reachable   It answers us, after `elsewhere`.

What has been said is noted in the target's memory, which is stored in one transaction with the
alerts. So a restart repeats nothing.
"""

from collections.abc import Iterator, Mapping

import msgspec
from msgspec.structs import replace

from pingstone._common.formatting import duration
from pingstone.address import shown_address
from pingstone.apps.monitor.alerts.alert import Alert, AlertKind, make_alert
from pingstone.apps.monitor.alerts.state import AlertState
from pingstone.apps.monitor.behind import proxies_of
from pingstone.apps.monitor.target import Check, Target, TargetState
from pingstone.apps.monitor.uptime import Outage
from pingstone.engine.events import Event
from pingstone.engine.events.machine import EventMachine

_UNSTABLE_AFTER_OUTAGES = 3
_STEADY_AFTER_CHECKS = 30
_MOST_NAMES = 20
_SECONDS_WORTH_MENTIONING = 60

_News = tuple[AlertKind, str]


class AlertRules(msgspec.Struct, frozen=True):
    """The flags that choose what is said."""

    after_failures: int
    players: bool = False
    remind: float | None = None
    interval: float = 30

    def apply(self, target: Target, check: Check, targets: Mapping[str, Target]) -> list[Alert]:
        memory = target.memory
        if check.outage:
            memory.alerts.lasted = _length_of(check.outage)
        if check.in_maintenance or target.muted:
            _keep_silent(target, check)
            return []
        was_alerted = memory.alerted
        machine = EventMachine(self.after_failures, memory, follows_players=self.players)
        events = machine.advance(check.report, check.time, check.is_waking)
        if check.state == "up":
            news = self._answered(memory, check, was_alerted)
        elif check.state == "down":
            news = self._failed(memory, check, was_alerted)
        else:
            news = self._unknown(memory)
        if not (news or events or machine.notice):
            return []

        sentences = [(kind, _subject(target), text) for kind, text in news]
        sentences += _player_sentences(target, events, machine.notice)
        alerts = [make_alert(kind, check.time, subject, text) for kind, subject, text in sentences]
        behind = tuple(proxy.id for proxy in reversed(proxies_of(target, targets)))
        tags = target.settings.notify
        return [replace(alert, server=target.id, behind=behind, tags=tags) for alert in alerts]

    def is_close_to(self, kind: AlertKind, memory: TargetState, time: float) -> bool:
        """Whether a server's next checks may well give an alert of this kind."""
        state = memory.alerts
        match kind:
            case "down":
                return memory.state == "down" and bool(state.failing) and not memory.alerted
            case "reminder":
                return self._is_reminder_due(state, time + self.interval)
            case "up":
                return memory.alerted
            case "unstable":
                return bool(state.failing) and state.short_outages == _UNSTABLE_AFTER_OUTAGES - 1
            case "settled":
                return _is_unstable(state) and state.steady_checks == _STEADY_AFTER_CHECKS - 1
            case "elsewhere":
                return 0 < state.checks_elsewhere < self.after_failures
            case _:
                return state.checks_elsewhere >= self.after_failures

    def _answered(self, memory: TargetState, check: Check, was_alerted: bool) -> list[_News]:
        state, is_asleep = memory.alerts, check.report.condition == "sleeping"
        news: list[_News] = []
        if was_alerted:
            text = f"is up again after {state.lasted}" if state.lasted else "is up again"
            news.append(("up", f"{text}, and sleeping" if is_asleep else text))
        elif state.checks_elsewhere >= self.after_failures:
            news.append(("reachable", "can be reached from here again"))
        # A server that is going to sleep is away for a moment, before its stand-in answers.
        elif state.failing and not is_asleep:
            news += _count_short_outage(state, check.time)
        if state.short_outages:
            news += _count_steady_check(state)
        state.failing = state.said_down_at = state.lasted = None
        state.checks_elsewhere = 0
        return news

    def _failed(self, memory: TargetState, check: Check, was_alerted: bool) -> list[_News]:
        state, error = memory.alerts, check.report.error
        if check.is_waking or error is None:
            return []
        state.failing, state.steady_checks = error.kind, 0
        if not memory.alerted:
            return []
        cause = f"({error.kind}): {error.message}"
        if not was_alerted:
            state.said_down_at, state.checks_elsewhere = check.time, 0
            return [("down", f"is down {cause}")]
        # An earlier release may have announced it, or the clock may have been set back.
        if state.said_down_at is None or state.said_down_at > check.time + self.interval:
            state.said_down_at = check.time
        if not (self.remind and self._is_reminder_due(state, check.time)):
            return []
        # Reminders keep to their schedule, so that those of one outage stay together.
        state.said_down_at += max(1, (check.time - state.said_down_at) // self.remind) * self.remind
        return [("reminder", f"is still down after {state.lasted} {cause}")]

    def _unknown(self, memory: TargetState) -> list[_News]:
        if not memory.answers_from:
            return []
        # The server is alive, so the failures before this one are no evidence of an outage.
        state = memory.alerts
        memory.failures, state.failing = 0, None
        state.checks_elsewhere += 1
        if state.checks_elsewhere != self.after_failures:
            return []
        # This alert corrects a `down`, so no `up` is owed, and a real outage is news again.
        memory.alerted, state.said_down_at = False, None
        text = f"is silent from here, but answers from {', '.join(memory.answers_from)}"
        return [("elsewhere", f"{text}; it counts as unknown, and not as down")]

    def _is_reminder_due(self, state: AlertState, time: float) -> bool:
        if not self.remind or state.said_down_at is None:
            return False
        # Checks are a little early or late, which must not put a reminder off by a whole interval.
        return time - state.said_down_at >= self.remind - min(self.interval, self.remind) / 4


def _length_of(outage: Outage) -> str:
    seen = duration(outage.seconds)
    if outage.unwatched < max(_SECONDS_WORTH_MENTIONING, outage.seconds / 10):
        return seen
    return f"{seen}, plus {duration(outage.unwatched)} unknown"


def _is_unstable(state: AlertState) -> bool:
    return state.short_outages >= _UNSTABLE_AFTER_OUTAGES


def _count_short_outage(state: AlertState, time: float) -> Iterator[_News]:
    if not state.short_outages:
        state.unsteady_since = time
    state.short_outages += 1
    if state.short_outages == _UNSTABLE_AFTER_OUTAGES:
        span = duration(max(0, time - state.unsteady_since))
        text = f"{state.short_outages} short outages in {span}"
        yield "unstable", f"is unstable ({state.failing}): {text}"


def _count_steady_check(state: AlertState) -> Iterator[_News]:
    state.steady_checks += 1
    if state.steady_checks >= _STEADY_AFTER_CHECKS:
        if _is_unstable(state):
            yield "settled", f"has settled, after {state.short_outages:,} short outages"
        state.short_outages = state.steady_checks = state.unsteady_since = 0


def _keep_silent(target: Target, check: Check) -> None:
    """Leave the state so that what is still true afterwards is announced, and nothing else."""
    memory = target.memory
    memory.failures, memory.names, memory.alerts.failing = 0, None, None
    # An end of an outage is owed when a window closes. Muting can last for months, so not then.
    if target.muted and check.state == "up":
        memory.alerted, memory.alerts = False, AlertState()


def _subject(target: Target) -> str:
    # The address as typed may hold an access token.
    address = shown_address(target.server.address)
    name = target.server.name or target.route.virtual_host
    return f"{name} ({address})" if name else address


def _player_sentences(
    target: Target, events: list[Event], notice: str | None
) -> Iterator[tuple[AlertKind, str, str]]:
    title = target.server.name or shown_address(target.server.address)
    for verb in ("joined", "left"):
        names = [event.player for event in events if event.kind == verb and event.player]
        if names:
            more = f"and {len(names) - _MOST_NAMES} more " if len(names) > _MOST_NAMES else ""
            yield "players", ", ".join(names[:_MOST_NAMES]), f"{more}{verb} {title}"
    if notice:
        yield "players", f"On {title},", notice
