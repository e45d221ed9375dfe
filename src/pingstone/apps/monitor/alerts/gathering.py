"""Holds alerts back while more of the same outage are on their way, so that they go as one.

Checks are spread over the interval, so the servers of a rack that dies are confirmed down one by
one. An alert for a server that failed alone waits for nothing. No I/O.
"""

from collections.abc import Mapping, Sequence

from pingstone.apps.monitor.alerts.rules import Alert
from pingstone.apps.monitor.target import Check, Target

_LONGEST_LULL = 2.0


class Gathering:
    """The recorder tells it of each check, and delivers nothing while `is_waiting`."""

    def __init__(self, interval: float, timeout: float) -> None:
        self._round = interval + timeout + _LONGEST_LULL
        self._lull = min(interval, _LONGEST_LULL)
        self._kinds: set[str] = set()
        self._opened_at = self._quiet_at = 0.0
        self._may_go_down: set[str] = set()
        self._may_come_up: set[str] = set()

    def note(
        self,
        target: Target,
        check: Check,
        alerts: Sequence[Alert],
        targets: Mapping[str, Target],
        now: float,
    ) -> None:
        if self._kinds:
            self._may_come_up.discard(target.id)
            if not _is_failing(target):
                self._may_go_down.discard(target.id)
        for alert in alerts:
            if alert.kind not in ("down", "up") or len(targets) == 1:
                continue
            # Servers that have not been checked since they failed show only by arriving.
            self._quiet_at = now + self._lull
            if not self._kinds:
                self._opened_at = now
            if alert.kind not in self._kinds:
                self._kinds.add(alert.kind)
                if alert.kind == "down":
                    self._may_go_down = {key for key in targets if _is_failing(targets[key])}
                elif check.outage:
                    self._may_come_up = self._down_since(check.outage.start, targets)

    def is_waiting(self, now: float) -> bool:
        expects_more = self._may_go_down or self._may_come_up or now < self._quiet_at
        if expects_more and now < self._opened_at + self._round:
            return True
        self._kinds, self._may_go_down, self._may_come_up = set(), set(), set()
        return False

    def _down_since(self, start: float, targets: Mapping[str, Target]) -> set[str]:
        """The servers that went down at about that time, and so may well come back together."""
        return {
            key
            for key, target in targets.items()
            if target.memory.alerted
            and target.memory.outage
            and abs(target.memory.outage.start - start) <= self._round
        }


def _is_failing(target: Target) -> bool:
    return target.memory.failures > 0 and not target.memory.alerted
