"""Reads a request's parameters, for the pages and the API alike. A bad one is a 400."""

from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime, tzinfo
from math import ceil
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request

from pingstone.apps.monitor.site.selection import SORTS, Selection
from pingstone.apps.monitor.site.snapshot import ShownEntry, Snapshot
from pingstone.apps.monitor.storage.reader import RANGES, Entry, Timespan
from pingstone.apps.monitor.storage.schema import DAY

_LARGEST_PAGE = 500
_LAST_PAGE_NUMBER = 10**6
_LONGEST_SEARCH = 200
_LATEST_TIME = datetime(3000, 1, 1, tzinfo=UTC).timestamp()
_MOST_COMPARED = 100


class Paging(msgspec.Struct, frozen=True):
    """Which page of a long list is shown."""

    number: int
    size: int
    total: int

    @property
    def last(self) -> int:
        return max(1, ceil(self.total / self.size))

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    def within_range(self) -> "Paging":
        """A list can shrink under a reader who is on its last page."""
        return Paging(min(self.number, self.last), self.size, self.total)


def selection(request: Request) -> Selection:
    search = request.query_params.get("search", "").strip()[:_LONGEST_SEARCH]
    group = request.query_params.get("group") or None
    return Selection(search, choice(request, "sort", SORTS), group)


def page(request: Request, snapshot: Snapshot, paging: Paging) -> tuple[list[ShownEntry], Paging]:
    """Some of the servers that a request selects. The paging comes back with their total."""
    rows = selection(request).rows(snapshot)
    entries = [snapshot.entry_of(row) for row in rows[paging.offset : paging.offset + paging.size]]
    return entries, Paging(paging.number, paging.size, len(rows))


def paging(request: Request, default_size: int, total: int = 0) -> Paging:
    number = _number(request, "page", 1, _LAST_PAGE_NUMBER)
    return Paging(number, _number(request, "per_page", default_size, _LARGEST_PAGE), total)


def entry(request: Request, snapshot: Snapshot) -> ShownEntry:
    wanted = request.path_params["id"]
    found = snapshot.entry(wanted)
    if found is not None:
        return found
    if snapshot.was_listed(wanted):
        raise HTTPException(404, "this server has been removed from the list")
    raise HTTPException(404, "no server in the list has this id")


def shown_entries(request: Request, snapshot: Snapshot) -> list[ShownEntry] | None:
    """The servers in `show`, or None if the request leaves the choice to us."""
    if "show" not in request.query_params:
        return None
    ids = [key for key in _shown_words(request) if key != "total"]
    if len(ids) > _MOST_COMPARED:
        raise HTTPException(400, f"show may name at most {_MOST_COMPARED} servers")
    # A server that has left the list is skipped, so that an old link still works.
    return [found for found in map(snapshot.entry, ids) if found]


def shows_total(request: Request) -> bool:
    return "total" in _shown_words(request)


def span(
    request: Request, snapshot: Snapshot, entries: Sequence[Entry], default: str
) -> tuple[str | None, Timespan]:
    """The name of the range, or None for one given by `from` and `to`, and its span."""
    name = choice(request, "range", RANGES, default)
    start, end = _time(request, "from", 0), _time(request, "to", DAY)
    if start is None and end is None:
        return name, snapshot.span(name, entries)
    if start is None:
        start = snapshot.span("all", entries).start
    if end is None or end > snapshot.now:
        end = snapshot.now
    if start >= end:
        raise HTTPException(400, "from must be in the past, and before to")
    return None, snapshot.span_between(start, end)


def choice(request: Request, name: str, choices: Collection[str], default: str = "") -> str:
    """Unless one is given, the default is the first choice."""
    value = request.query_params.get(name) or default or next(iter(choices))
    if value not in choices:
        raise HTTPException(400, f"{name} must be one of {', '.join(choices)}")
    return value


def time_zone(request: Request) -> tzinfo:
    """The reader's zone, which the page's script sends. One that we do not know counts as UTC."""
    try:
        return ZoneInfo(request.headers.get("Time-Zone", "UTC"))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC


def _shown_words(request: Request) -> list[str]:
    words = ",".join(request.query_params.getlist("show")).split(",")
    return list(dict.fromkeys(filter(None, words)))


def _number(request: Request, name: str, default: int, highest: int) -> int:
    text = request.query_params.get(name) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 9 and 1 <= int(text) <= highest):
        raise HTTPException(400, f"{name} must be a number from 1 to {highest}")
    return int(text)


def _time(request: Request, name: str, seconds_into_day: int) -> float | None:
    """Read Unix seconds or a UTC date. As `to`, a date includes the whole of its day."""
    text = request.query_params.get(name)
    if not text:
        return None
    problem = HTTPException(400, f"{name} must be a date such as 2026-01-31, or Unix seconds")
    try:
        if "-" in text[1:]:
            moment = (date.fromisoformat(text) - date(1970, 1, 1)).days * DAY + seconds_into_day
            return min(max(moment, 0), _LATEST_TIME)
        seconds = float(text)
    except ValueError:
        raise problem from None
    if not -_LATEST_TIME < seconds < _LATEST_TIME:
        raise problem
    return max(seconds, 0)
