"""Makes the next message for a destination from the alerts that wait for it. No I/O.

A message always fits its destination. apprise would split a longer one, and when one part failed
we could only send all of the parts again.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from pingstone._common.formatting import moment, plural
from pingstone.apps.monitor.alerts.alert import ABOUT_THE_MONITOR, Alert, AlertKind

Fits = Callable[[str], bool]
"""Whether a destination takes this text in one piece."""

_MANY = 5
_LATE = 300
_STATES: dict[AlertKind, str] = {
    "down": "down",
    "reminder": "still down",
    "up": "back",
    "unstable": "unstable",
    "settled": "steady again",
    "elsewhere": "reachable only from elsewhere",
    "reachable": "reachable from here again",
}
"""The kinds that can be summed up, each with its end for `5 servers are`."""


class Digest(NamedTuple):
    """One message."""

    text: str
    alerts: Sequence[Alert]
    """The alerts that it stands for."""


def next_digest(waiting: Sequence[Alert], fits: Fits, now: float) -> Digest:
    """`waiting` is oldest first, and not empty."""
    bursts = {kind: burst for kind in _STATES if _needs_summary(burst := _burst(waiting, kind))}
    if waiting[0].kind in bursts:
        burst = _proxies_first(bursts[waiting[0].kind])
        return Digest(_summary(burst, fits, now), burst)
    if waiting[0].kind in ABOUT_THE_MONITOR:
        waiting = waiting[:1]
    else:
        apart = {*ABOUT_THE_MONITOR, *bursts}
        waiting = list(takewhile(lambda alert: alert.kind not in apart, waiting))
    lines = [_line(alert, now) for alert in waiting]
    count = _most_that_fit(len(lines), lambda count: "\n".join(lines[:count]), fits)
    if count == 0:
        return Digest(_shortened(lines[0], fits), waiting[:1])
    return Digest("\n".join(lines[:count]), waiting[:count])


def _burst(waiting: Sequence[Alert], kind: AlertKind) -> list[Alert]:
    """The alerts of one kind that can go first, keeping each server's own order."""
    burst, seen = [], set()
    for alert in waiting:
        if alert.kind == kind and alert.server not in seen:
            burst.append(alert)
        seen.add(alert.server)
    return burst


def _needs_summary(burst: Sequence[Alert]) -> bool:
    servers = {alert.server for alert in burst}
    return len(burst) >= _MANY or any(servers.intersection(alert.behind) for alert in burst)


def _proxies_first(burst: Sequence[Alert]) -> list[Alert]:
    """Each proxy and then the rows behind it, starting with the proxy that has the most."""
    places = {alert.server: place for place, alert in enumerate(burst)}
    chains = [
        [places[server] for server in (*alert.behind, alert.server) if server in places]
        for alert in burst
    ]
    sizes = Counter(chain[0] for chain in chains)
    chains.sort(key=lambda chain: (-sizes[chain[0]], chain))
    return [burst[chain[-1]] for chain in chains]


def _heading(burst: Sequence[Alert]) -> str:
    first, state = burst[0], _STATES[burst[0].kind]
    behind = sum(first.server in alert.behind for alert in burst)
    if not behind:
        return f"{len(burst):,} servers are {state}"
    heading = f"{first.subject} is {state}, with {plural(behind, 'server')} behind it"
    others = len(burst) - behind - 1
    return f"{heading} and {plural(others, 'other')}" if others else heading


def _summary(burst: Sequence[Alert], fits: Fits, now: float) -> str:
    """One message however many they are: with each cause, or else with as many names as fit."""
    heading = _heading(burst)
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
