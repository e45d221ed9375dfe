"""A list's `maintenance` column: reads its windows, and tells when the next one is.

docs/monitor.md has the forms. Nothing here reads a clock. Time zones come from `zoneinfo`.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pingstone.apps.monitor.dates import CLOCK, DATE, read_clock, read_date, read_weekdays

_LONGEST = 1000
_DAY = timedelta(days=1)
_EXAMPLES = 'write it as "Sun 02:00-04:00 Europe/Berlin" or "2027-01-31 22:00-23:30 UTC"'

# Word processors and spreadsheets turn a typed hyphen into one of these.
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—−~", "-"))
_TO = r" ?(?:-|/|\.\.|to|until) ?"
_AT = r"(?:t|,? (?:at |from )?)"
_ONCE = re.compile(
    rf"(?:once |from )?(?P<first>{DATE})(?:{_AT}(?P<start>{CLOCK}))?"
    rf"(?:{_TO}(?:(?P<last>{DATE})(?:{_AT}(?P<last_end>{CLOCK}))?|(?P<end>{CLOCK})))?"
)
_WEEKLY = re.compile(
    rf"(?:(?P<days>[a-z][a-z ,&-]*?),? (?:at |from )?)?(?P<start>{CLOCK})"
    rf"{_TO}(?:(?P<last_day>[a-z]+) )?(?P<end>{CLOCK})"
)
_ISO_INTERVAL = re.compile(
    rf"([0-9-]{{10}}[t ][0-9:.]+(?:z|[+-][0-9:]+)){_TO}([0-9-]{{10}}[t ]\S+)"
)
_OFFSET = re.compile(r"(?:utc|gmt)?([+-])([01]?[0-9])(?::?([0-5][0-9]))?")


class Occurrence(NamedTuple):
    """A time of maintenance, in Unix seconds. It is also the window that happens only once."""

    start: float
    end: float

    def occurrences_near(self, now: float) -> Iterator["Occurrence"]:
        yield self


class WeeklyWindow(NamedTuple):
    """A window that follows the wall clock of its zone, through daylight saving too."""

    weekdays: frozenset[int]
    """The days on which it starts. Monday is 0."""
    start: timedelta
    end: timedelta
    """Both count from the midnight at which the day of its start begins."""
    zone: tzinfo

    def occurrences_near(self, now: float) -> Iterator[Occurrence]:
        today = datetime.fromtimestamp(now, self.zone).date()
        for days in range(-8, 15):
            day = today + days * _DAY
            if day.weekday() in self.weekdays:
                yield _on_day(day, self.start, self.end, self.zone)


Window = Occurrence | WeeklyWindow


def next_occurrence(windows: Iterable[Window], now: float) -> Occurrence | None:
    """The maintenance that is going on, or else the next. Those that touch count as one."""
    coming = sorted(
        occurrence
        for window in windows
        for occurrence in window.occurrences_near(now)
        if occurrence.end > now
    )
    if not coming:
        return None
    start, end = coming[0]
    for occurrence in coming:
        if occurrence.start <= end:
            end = max(end, occurrence.end)
    return Occurrence(start, end)


def parse_windows(text: str) -> tuple[Window, ...]:
    """Read windows that are separated by `;` or line breaks. A `ValueError` names the fault."""
    if len(text) > _LONGEST:
        raise ValueError(f"it is longer than {_LONGEST:,} characters")
    plain = unicodedata.normalize("NFKC", text).translate(_DASHES).lower()
    plain = re.sub(r"(utc|gmt) (?=[+-][0-9]{1,2}\b)", r"\1", plain)
    parts = (" ".join(part.split()) for part in re.split(r"[;\n]", plain))
    return tuple(_parse_window(part) for part in parts if part)


def _parse_window(text: str) -> Window:
    interval = _ISO_INTERVAL.fullmatch(text)
    if interval:
        return _checked(Occurrence(*map(_iso_moment, interval.groups())))
    window = _parse_in_zone(text, UTC)
    if window:
        return window
    times, _, zone_name = text.rpartition(" ")
    times, zone_name = times.rstrip(","), zone_name.strip("()[]")
    zone = _find_zone(zone_name)
    window = _parse_in_zone(times, zone or UTC)
    if window is None or zone_name[:1].isdigit():
        raise ValueError(_EXAMPLES)
    if zone is None:
        raise ValueError(f"{zone_name[:40]!r} is not a time zone such as Europe/Berlin or UTC+2")
    return window


def _parse_in_zone(text: str, zone: tzinfo) -> Window | None:
    """None if the text has the form of no window. If it has the form but is wrong, this raises."""
    once = _ONCE.fullmatch(text)
    if once:
        return _once(once, zone)
    weekly = _WEEKLY.fullmatch(text)
    if weekly:
        return _weekly(weekly, zone)
    whole_days = read_weekdays(text)
    return WeeklyWindow(whole_days, timedelta(), _DAY, zone) if whole_days else None


def _once(match: re.Match[str], zone: tzinfo) -> Occurrence:
    first = read_date(match["first"])
    start = read_clock(match["start"] or "0:00")
    if match["last"]:
        end = read_date(match["last"]) - first + read_clock(match["last_end"] or "24:00")
    elif match["end"] and match["start"]:
        end = _end_after(start, read_clock(match["end"]))
    elif start or match["end"]:
        raise ValueError(f"it needs both a start and an end; {_EXAMPLES}")
    else:
        # A date alone is that whole day. Some spreadsheets add 00:00:00 to it.
        end = _DAY
    return _checked(_on_day(first, start, end, zone))


def _weekly(match: re.Match[str], zone: tzinfo) -> WeeklyWindow | None:
    weekdays = read_weekdays(match["days"] or "daily")
    if not weekdays:
        return None
    start, end = read_clock(match["start"]), read_clock(match["end"])
    if match["last_day"] is None:
        return WeeklyWindow(weekdays, start, _end_after(start, end), zone)
    last_days = read_weekdays(match["last_day"])
    if len(weekdays) != 1 or len(last_days) != 1:
        return None
    end += (min(last_days) - min(weekdays)) % 7 * _DAY
    if end <= start:
        raise ValueError("it ends before it starts")
    return WeeklyWindow(weekdays, start, end, zone)


def _end_after(start: timedelta, end: timedelta) -> timedelta:
    """An end that is earlier than its start is on the next day."""
    if end == start:
        raise ValueError("it ends when it starts")
    return end if end > start else end + _DAY


def _on_day(day: date, start: timedelta, end: timedelta, zone: tzinfo) -> Occurrence:
    midnight = datetime.combine(day, time(), zone)
    # On the night that the clocks change, a time can be read in two ways. Take the longer window.
    ends = ((midnight + end).replace(fold=fold).timestamp() for fold in (0, 1))
    starts = ((midnight + start).replace(fold=fold).timestamp() for fold in (0, 1))
    return Occurrence(min(starts), max(ends))


def _checked(occurrence: Occurrence) -> Occurrence:
    if occurrence.end <= occurrence.start:
        raise ValueError("it ends before it starts")
    return occurrence


def _iso_moment(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a date and time") from None
    if moment.tzinfo is None:
        raise ValueError("its start has a time zone, but its end has none")
    read_date(text[:10])
    return moment.timestamp()


def _find_zone(name: str) -> tzinfo | None:
    if name in ("utc", "gmt", "z"):
        return UTC
    offset = _OFFSET.fullmatch(name)
    if offset:
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    key = _zone_keys().get(name)
    return ZoneInfo(key) if key else None


@cache
def _zone_keys() -> dict[str, str]:
    """The zones' names by their lower case. Typed text never reaches `ZoneInfo` as a path."""
    return {key.lower(): key for key in available_timezones()}
