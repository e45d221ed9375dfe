"""Figures as people read them."""

from datetime import UTC, datetime
from math import floor


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    first = next((index for index, (count, _) in enumerate(parts) if count), 3)
    return " ".join(f"{count} {unit}" for count, unit in parts[first : first + 2] if count) or "0 s"


def percent(share: float | None) -> str:
    # Rounded down: 100% must mean that no outage was seen.
    return "–" if share is None else f"{floor(share * 10_000 + 1e-6) / 100:g}%"


def count(number: float | None) -> str:
    return "–" if number is None else f"{number:,.0f}"


def latency(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "–"
    return f"{milliseconds:.1f} ms" if milliseconds < 10 else f"{milliseconds:,.0f} ms"


def moment(time: float, pattern: str = "%Y-%m-%d %H:%M UTC") -> str:
    return datetime.fromtimestamp(time, UTC).strftime(pattern)
