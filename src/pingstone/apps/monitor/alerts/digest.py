"""Makes the next message for a destination from the alerts that wait for it. No I/O.

A message always fits its destination. apprise would split a longer one, and when one part failed
we could only send all of the parts again.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from pingstone._common.formatting import moment
from pingstone.apps.monitor.alerts.rules import Alert

Fits = Callable[[str], bool]
"""Whether a destination takes this text in one piece."""

_MANY = 5
_LATE = 300
_HEADINGS = {"down": "{:,} servers are down", "up": "{:,} servers are back"}
_ABOUT_THE_MONITOR = ("trouble", "recovered")


class Digest(NamedTuple):
    """One message."""

    text: str
    alerts: Sequence[Alert]
    """The alerts that it stands for."""


def next_digest(waiting: Sequence[Alert], fits: Fits, now: float) -> Digest:
    """`waiting` is oldest first, and not empty."""
    burst = _burst(waiting)
    if len(burst) >= _MANY:
        return Digest(_summary(burst, fits, now), burst)
    if waiting[0].kind in _ABOUT_THE_MONITOR:
        waiting = waiting[:1]
    else:
        waiting = list(takewhile(lambda alert: alert.kind not in _ABOUT_THE_MONITOR, waiting))
    lines = [_line(alert, now) for alert in waiting]
    count = _most_that_fit(len(lines), lambda count: "\n".join(lines[:count]), fits)
    if count == 0:
        return Digest(_shortened(lines[0], fits), waiting[:1])
    return Digest("\n".join(lines[:count]), waiting[:count])


def _burst(waiting: Sequence[Alert]) -> list[Alert]:
    """The outages or recoveries that can go with the oldest, keeping each server's own order."""
    kind = waiting[0].kind
    if kind not in _HEADINGS:
        return []
    burst, seen = [], set()
    for alert in waiting:
        if alert.kind == kind and alert.subject not in seen:
            burst.append(alert)
        seen.add(alert.subject)
    return burst


def _summary(burst: Sequence[Alert], fits: Fits, now: float) -> str:
    """One message however many they are: with each cause, or else with as many names as fit."""
    heading = _HEADINGS[burst[0].kind].format(len(burst))
    in_full = "\n".join([f"{heading}:", *(_line(alert, now) for alert in burst)])
    if fits(in_full):
        return in_full
    heading += _when(burst[0], now)

    def with_names(count: int) -> str:
        names = ", ".join(alert.subject for alert in burst[:count])
        more = f" and {len(burst) - count:,} more" if count < len(burst) else ""
        return f"{heading}: {names}{more}"

    if fits(with_names(len(burst))):
        return with_names(len(burst))
    count = _most_that_fit(len(burst) - 1, with_names, fits)
    return with_names(count) if count else _shortened(heading, fits)


def _line(alert: Alert, now: float) -> str:
    return alert.text + _when(alert, now)


def _when(alert: Alert, now: float) -> str:
    """An alert that had to wait says when it was true."""
    return f" (at {moment(alert.time)})" if now - alert.time > _LATE else ""


def _shortened(text: str, fits: Fits) -> str:
    length = _most_that_fit(len(text), lambda length: f"{text[:length]}...", fits)
    return text if fits(text) else f"{text[:length]}..."


def _most_that_fit(limit: int, text_of: Callable[[int], str], fits: Fits) -> int:
    """The largest count up to `limit` whose text fits, or 0."""
    return bisect_left(range(1, limit + 1), True, key=lambda count: not fits(text_of(count)))
