"""Works out the figures of a server's page that come from its history, for server_cards.html."""

from typing import Any

from starlette.requests import Request

from pingstone.apps.monitor.site import charts, parameters
from pingstone.apps.monitor.site.snapshot import Snapshot
from pingstone.apps.monitor.storage import spans
from pingstone.apps.monitor.storage.reader import Entry, Point, Summary
from pingstone.apps.monitor.storage.schema import DAY

_OUTAGES_PER_PAGE = 10
_DAYS_IN_STRIP = 90


def history_values(request: Request, snapshot: Snapshot, entry: Entry) -> dict[str, Any]:
    """Each caption is made from the very points that its chart draws."""
    range_name, span = parameters.span(request, snapshot, [entry], default="day")
    points = snapshot.history(entry, span)
    checked_at, now = entry.memory.checked_at, snapshot.now
    is_current = checked_at and 0 <= now - checked_at <= snapshot.monitor.longest_gap
    recorded_until = checked_at if checked_at and is_current else now

    quarter = spans.last(_DAYS_IN_STRIP * DAY, DAY, now)
    known_days = {point.time: point for point in snapshot.history(entry, quarter)}
    days = [known_days.get(start) or Point(start) for start in spans.starts(quarter)]
    paging = parameters.paging(request, _OUTAGES_PER_PAGE, snapshot.outage_count(entry))
    paging = paging.within_range()
    zone = parameters.time_zone(request)
    return {
        "day": snapshot.summary(entry, "day"),
        "month": snapshot.summary(entry, "month"),
        "range_name": range_name,
        "span": span,
        "in_span": Summary.of(points),
        "figures": charts.history_figures(points, span, recorded_until),
        "quarter": Summary.of(days),
        "days": [(day, charts.bar_of(day, quarter, recorded_until)) for day in days],
        "zone": str(zone),
        "busy_hours": snapshot.busy_hours(entry, zone),
        "paging": paging,
        "outages": snapshot.outages(entry, paging.size, paging.offset),
    }
