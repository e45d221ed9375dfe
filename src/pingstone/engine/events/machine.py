"""The state machine that makes one server's events, for `watch` and the monitor's alerts alike.

                 `confirm` failures in a row: down
      online  ---------------------------------------->  confirmed down
              <----------------------------------------
                          any answer: up

A report of our own trouble changes nothing: it neither counts as a failure nor ends a run of them.

`condition` is for the changes that `up` and `down` do not cover, such as falling asleep. The
condition `down` is only silence, so it waits for confirmation; a reply is believed at once.

Players are compared between two reports in which the server was online. A confirmed outage
forgets them, so that it is not taken for everyone leaving, nor its end for everyone joining. If
nobody was on, there is nothing to forget: whoever wakes a slow server is announced when it is up.
"""

import msgspec
from msgspec.structs import replace

from pingstone.engine.events.event import Event
from pingstone.engine.events.names import everyone_on, why_no_names
from pingstone.report import Report, players_on
from pingstone.results import Condition


class EventState(msgspec.Struct):
    """What has been announced of one server. The monitor stores it, so fields need defaults."""

    introduced: bool = False
    """Whether `first` has been given."""
    announced_condition: Condition | None = None
    failures: int = 0
    """Failed checks in a row."""
    alerted: bool = False
    """Whether `down` has been given, and no `up` since."""
    owes_up: bool = False
    """Whether `first` showed a failure, which an `up` must correct even without a `down`."""
    count: int | None = None
    names: list[str] | None = None
    """Who was on, if that was everyone."""
    explained_names: bool = False
    """Whether it has been said why joins and leaves cannot be named."""


class EventMachine:
    """Takes one server's reports in order, and gives their events."""

    __slots__ = ("_confirm", "_follows_players", "_last_online", "notice", "previous", "state")

    def __init__(
        self, confirm: int, state: EventState | None = None, *, follows_players: bool = True
    ) -> None:
        self.state = state or EventState()
        self.notice: str | None = None
        """Why names have stopped, just after the one report for which that is to be said."""
        self._confirm = confirm
        self._follows_players = follows_players
        self.previous: Report | None = None
        """The last report that was not unknown."""
        self._last_online: Report | None = None

    def advance(self, report: Report, time: float, is_waking: bool = False) -> list[Event]:
        """The events that this report causes, in the order in which to tell them.

        A failure of a server that `is_waking` is counted, but gives no `down` yet.
        """
        state = self.state
        self.notice = None
        names = None
        if report.online and self._follows_players:
            names = everyone_on(report)
            if names is None and not state.explained_names:
                state.explained_names = True
                self.notice = why_no_names(report)
                report = replace(report, warnings=(*report.warnings, self.notice))

        events = []
        if not state.introduced:
            state.introduced = True
            state.announced_condition = report.condition
            state.owes_up = report.online is False
            events.append(Event("first", time, report))
        if report.online is None:
            return events
        if report.online:
            events += self._answered(report, time)
            events += self._compare_players(report, names, time)
            self._last_online = report
        else:
            events += self._failed(report, time, is_waking)
        self.previous = report
        return events

    def _answered(self, report: Report, time: float) -> list[Event]:
        state = self.state
        was_down = state.alerted or state.owes_up
        state.failures, state.alerted, state.owes_up = 0, False, False
        if was_down:
            state.announced_condition = report.condition
            return [Event("up", time, report, self.previous)]
        return self._compare_condition(report, time)

    def _failed(self, report: Report, time: float, is_waking: bool) -> list[Event]:
        state = self.state
        state.failures += 1
        is_confirmed = state.failures >= self._confirm and not is_waking
        if is_confirmed and not state.alerted:
            state.alerted = True
            state.announced_condition = report.condition
            if state.count != 0:
                state.count = state.names = None
            return [Event("down", time, report, self.previous)]
        if report.condition == "down" and not is_confirmed:
            return []
        return self._compare_condition(report, time)

    def _compare_condition(self, report: Report, time: float) -> list[Event]:
        if report.condition == self.state.announced_condition:
            return []
        self.state.announced_condition = report.condition
        return [Event("condition", time, report, self.previous)]

    def _compare_players(self, report: Report, names: list[str] | None, time: float) -> list[Event]:
        state, before = self.state, self._last_online
        events = []
        count = players_on(report)
        if count is not None:
            if self._follows_players and state.count not in (None, count):
                events.append(Event("players", time, report, before))
            state.count = count
        if names is not None and state.names is not None and names != state.names:
            joined = sorted(set(names).difference(state.names))
            left = sorted(set(state.names).difference(names))
            events += [Event("joined", time, report, before, name) for name in joined]
            events += [Event("left", time, report, before, name) for name in left]
        state.names = names
        return events
