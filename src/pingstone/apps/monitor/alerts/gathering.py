"""Holds alerts back while more of the same outage are on their way, so that they go as one.

Checks are spread over the interval, so the servers of a rack that dies are confirmed down one by
one. An alert for a server that failed alone waits for nothing. No I/O.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pingstone.apps.monitor.alerts.alert import Alert, AlertKind
from pingstone.apps.monitor.alerts.rules import AlertRules
from pingstone.apps.monitor.behind import proxies_of
from pingstone.apps.monitor.target import Check, Target

_LONGEST_LULL = 2.0


class Gathering:
    """The recorder tells it of each check, and delivers nothing while `is_waiting`."""

    def __init__(self, rules: AlertRules, longest_check: float) -> None:
        self._rules, self._longest_check = rules, longest_check
        self._round = rules.interval + longest_check + _LONGEST_LULL
        self._lull = min(rules.interval, _LONGEST_LULL)
        self._opened_at = self._quiet_at = 0.0
        self._awaited: dict[AlertKind, set[str]] = {}
        """For each kind of alert that is held, the servers whose next check may add another."""
        self._targets: Mapping[str, Target] = {}
        self._relatives: dict[str, list[Target]] = {}

    def note(
        self,
        target: Target,
        check: Check,
        alerts: Sequence[Alert],
        targets: Mapping[str, Target],
        now: float,
    ) -> None:
        for kind, awaited in self._awaited.items():
            # One check may not settle it: `down` takes several failures, and a check that was
            # already waiting when the others came back still ends in a timeout.
            is_open = kind == "down" or now < self._opened_at + self._longest_check
            if not (is_open and self._rules.is_close_to(kind, target.memory, check.time)):
                awaited.discard(target.id)
        for alert in alerts:
            if alert.kind == "players" or len(targets) == 1:
                continue
            # Servers that have not been checked since they failed show only by arriving.
            self._quiet_at = now + self._lull
            if not self._awaited:
                self._opened_at = now
            if targets is not self._targets:
                self._targets, self._relatives = targets, _relatives(targets)
            if alert.kind not in self._awaited:
                self._awaited[alert.kind] = self._likely_to_follow(alert, check, targets)
            if alert.kind == "down" and check.outage:
                self._awaited["down"].update(
                    relative.id
                    for relative in self._relatives.get(target.id, ())
                    if (relative.memory.checked_at or 0) < check.outage.start
                )

    def is_waiting(self, now: float) -> bool:
        expects_more = any(self._awaited.values()) or now < self._quiet_at
        if expects_more and now < self._opened_at + self._round:
            return True
        self._awaited = {}
        return False

    def _likely_to_follow(
        self, alert: Alert, check: Check, targets: Mapping[str, Target]
    ) -> set[str]:
        close = {
            key: target.memory.outage
            for key, target in targets.items()
            if self._rules.is_close_to(alert.kind, target.memory, alert.time)
        }
        if alert.kind != "up":
            return set(close)
        # Of all that are down, those that went down together may well come back together.
        return {
            key
            for key, outage in close.items()
            if outage and check.outage and abs(outage.start - check.outage.start) <= self._round
        }


def _relatives(targets: Mapping[str, Target]) -> dict[str, list[Target]]:
    """For each row, the proxies that it is behind and the rows that are behind it."""
    relatives = defaultdict(list)
    for target in targets.values():
        for proxy in proxies_of(target, targets):
            relatives[target.id].append(proxy)
            relatives[proxy.id].append(target)
    return relatives
