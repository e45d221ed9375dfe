"""Dates, times of day and weekdays as people type them and spreadsheets save them.

These are the parts of a maintenance window. All text is expected in lower case.
"""

import re
from datetime import date, timedelta

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAYS = ("mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays")
_GROUPS_OF_DAYS = {
    **dict.fromkeys(("daily", "day", "everyday", "nightly"), range(7)),
    **dict.fromkeys(("weekday", "weekdays"), range(5)),
    **dict.fromkeys(("weekend", "weekends"), range(5, 7)),
}
_FILLERS = ("every", "each", "weekly", "on", "and")
# Spreadsheets count days from here. The count shows when a cell loses its format.
_SERIAL_ZERO = date(1899, 12, 30)

_MONTH = f"(?:{'|'.join(month[:3] for month in _MONTHS)})[a-z]*"
_YEAR = r"(?:[0-9]{4}|[0-9]{2})"
DATE = (
    r"(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}"
    rf"|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{_YEAR}"
    rf"|(?:[a-z]+day, )?[0-9]{{1,2}}\.?[- ]{_MONTH}\.?[- ]{_YEAR}"
    rf"|(?:[a-z]+day, )?{_MONTH}\.? [0-9]{{1,2}},? [0-9]{{4}}"
    r"|[4-6][0-9]{4}(?:[.,]0+)?)"
)
CLOCK = r"[0-9]{1,2}(?:(?::[0-9]{2}){1,2}(?: ?[ap]m)?| ?[ap]m)"


def read_date(text: str) -> date:
    """Read text that matches `DATE`."""
    numbers = [int(digits) for digits in re.findall("[0-9]+", text)]
    if text[:5].isdigit():
        return _SERIAL_ZERO + timedelta(days=numbers[0])
    month_name = re.search(_MONTH, text)
    if month_name:
        (day, year), month = numbers, _position(month_name[0][:3], _MONTHS) + 1
    elif text[:4].isdigit():
        year, month, day = numbers
    else:
        day, month, year = numbers
        # Only day-first countries write dots. Elsewhere the order depends on who saved the file.
        if "." not in text and day <= 12:
            if month <= 12 and month != day:
                raise ValueError(f"{text} could be day/month or month/day; write it as YYYY-MM-DD")
            day, month = month, day
    year += 2000 if year < 100 else 0
    if not 2000 <= year < 3000:
        raise ValueError(f"the year of {text} is out of range")
    try:
        return date(year, month, day)
    except ValueError:
        raise ValueError(f"there is no date {text}") from None


def read_clock(text: str) -> timedelta:
    """Read text that matches `CLOCK`, as the time since midnight."""
    hours, minutes, seconds, *_ = [*map(int, re.findall("[0-9]+", text)), 0, 0]
    is_valid = minutes < 60 and seconds < 60
    if text.endswith("m"):
        is_valid = is_valid and 1 <= hours <= 12
        hours = hours % 12 + (12 if text.endswith("pm") else 0)
    since_midnight = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    if not is_valid or since_midnight > timedelta(days=1):
        raise ValueError(f"there is no time {text}")
    return since_midnight


def read_weekdays(text: str) -> frozenset[int]:
    """The days in such text as `mon-fri` or `every sat and sun`. Empty if it is anything else."""
    days: set[int] = set()
    for word in re.split(r"[ ,&]+", re.sub(r" ?- ?| to ", "-", text)):
        if word in _GROUPS_OF_DAYS:
            days.update(_GROUPS_OF_DAYS[word])
        elif word not in _FILLERS:
            first_name, _, last_name = word.partition("-")
            first = _position(first_name, _WEEKDAYS)
            last = _position(last_name or first_name, _WEEKDAYS)
            if first < 0 or last < 0:
                return frozenset()
            days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return frozenset(days)


def _position(word: str, names: tuple[str, ...]) -> int:
    """Which name the word abbreviates with at least three letters, or -1."""
    matches = (index for index, name in enumerate(names) if name.startswith(word))
    return next(matches, -1) if len(word) >= 3 else -1
