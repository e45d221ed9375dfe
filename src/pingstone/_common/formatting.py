"""Writes figures as people read them, for the pages, the alerts and the terminal.

Where a figure may be unknown, None is written as a dash.
"""

from datetime import UTC, datetime
from math import floor

_UNKNOWN = "–"
_BAR_LIMITS_MS = (150, 300, 600, 1000)


def duration(seconds: float) -> str:
    """The largest unit and the one after it, as in `2 h 5 min`."""
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    for index, (amount, _) in enumerate(parts):
        if amount:
            shown = parts[index : index + 2]
            return " ".join(f"{amount} {unit}" for amount, unit in shown if amount)
    return "0 s"


def percent(share: float | None) -> str:
    if share is None:
        return _UNKNOWN
    # It is rounded down, because 100% must mean that no outage was seen.
    return f"{floor(share * 10_000 + 1e-6) / 100:g}%"


def count(number: float | None) -> str:
    return _UNKNOWN if number is None else f"{number:,.0f}"


def plural(number: int, noun: str) -> str:
    """The number with its noun, as in `1 player` and `1,200 players`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def latency(milliseconds: float | None) -> str:
    if milliseconds is None:
        return _UNKNOWN
    return f"{milliseconds:.1f} ms" if milliseconds < 10 else f"{milliseconds:,.0f} ms"


def signal_bars(milliseconds: float) -> int:
    """How many of its five bars the game lights for a latency."""
    return 1 + sum(milliseconds < limit for limit in _BAR_LIMITS_MS)


def moment(time: float, pattern: str = "%Y-%m-%d %H:%M UTC") -> str:
    return datetime.fromtimestamp(time, UTC).strftime(pattern)
