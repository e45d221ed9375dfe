"""The dashboard's pages: the list, one server, and the comparison."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from pingstone.monitor.config import MonitorConfig
from pingstone.monitor.site import charts, parameters
from pingstone.monitor.site.comparison import Compared, color_of, compared
from pingstone.monitor.site.snapshot import Snapshot
from pingstone.monitor.storage.reader import RANGES, Entry, Summary
from pingstone.monitor.storage.schema import DAY
from pingstone.results import Player, Players
from pingstone.text import Text, safe_json
from pingstone.web.templating import Pages

_SERVERS_PER_PAGE = 50
_OUTAGES_PER_PAGE = 10
_MOST_NAMES = 500
_QUICKEST_REFRESH, _SLOWEST_REFRESH = 2, 10
# The other orders rank the whole list, which sections would break up.
_SORTS_WITH_SECTIONS = ("list", "name")


class Row(msgspec.Struct, frozen=True):
    """A server in the list."""

    entry: Entry
    day: Summary
    sparkline: charts.Sparkline


def dashboard_pages(config: MonitorConfig) -> Pages:
    pages = Pages(
        __package__,
        title=config.title,
        interval=config.interval,
        longest_gap=config.longest_gap,
        refresh_seconds=min(max(config.interval, _QUICKEST_REFRESH), _SLOWEST_REFRESH),
        is_demo=config.is_demo,
        is_public=config.public,
        ranges=list(RANGES),
    )
    pages.environment.filters |= {
        "color": color_of,
        "json": safe_json,
        "never_answered": _never_answered,
        "shown_condition": shown_condition,
        "styled": _styled_motd,
    }
    return pages


def server_list(request: Request, snapshot: Snapshot) -> Response:
    selection = parameters.selection(request)
    groups = {group.name: group for group in snapshot.groups()}
    has_sections = any(groups) and selection.sort in _SORTS_WITH_SECTIONS
    entries, paging = selection.page(
        snapshot, parameters.paging(request, _SERVERS_PER_PAGE), has_sections
    )
    if paging.number > paging.last:
        entries, paging = selection.page(snapshot, paging.within_range(), has_sections)

    sections: dict[str | None, list[Row]] = {}
    for entry in entries:
        sections.setdefault(entry.group if has_sections else None, []).append(_row(entry, snapshot))
    return _render(
        request,
        snapshot,
        "list.html",
        totals=snapshot.totals(),
        selection=selection,
        paging=paging,
        groups=groups,
        sections=sections,
        has_sections=has_sections,
        list_notes=snapshot.monitor.list_notes(),
    )


def server_page(request: Request, snapshot: Snapshot) -> Response:
    entry, monitor = parameters.entry(request, snapshot), snapshot.monitor
    range_name, span = parameters.span(request, snapshot, [entry], default="day")
    points = snapshot.history(entry, span)
    paging = parameters.paging(request, _OUTAGES_PER_PAGE, snapshot.outage_count(entry))
    paging = paging.within_range()
    maintenance_until, next_maintenance = monitor.maintenance(entry)
    zone = parameters.time_zone(request)
    day = snapshot.summary(entry, DAY)
    return _render(
        request,
        snapshot,
        "server.html",
        checked_at=entry.memory.checked_at,
        entry=entry,
        names=_player_names(entry),
        maintenance_until=maintenance_until,
        next_maintenance=next_maintenance,
        day=day,
        month=snapshot.summary(entry, 30 * DAY),
        quarter=snapshot.summary(entry, 90 * DAY),
        days=snapshot.daily_uptime(entry),
        range_name=range_name,
        span=span,
        # Finer sums would give the same day a second, slightly different uptime.
        in_span=day if range_name == "day" else snapshot.summary(entry, span),
        figures=charts.history_figures(points, span, monitor.interval, monitor.longest_gap),
        zone=str(zone),
        busy_hours=snapshot.busy_hours(entry, zone),
        paging=paging,
        outages=snapshot.outages(entry, paging.size, paging.offset),
    )


def compare_page(request: Request, snapshot: Snapshot) -> Response:
    comparison = compared(request, snapshot)
    measure = parameters.choice(request, "measure", ("mean", "peak"))
    return _render(
        request,
        snapshot,
        "compare.html",
        comparison=comparison,
        ticked={series.entry.id: series for series in comparison.history.series},
        selection=parameters.selection(request),
        groups={group.name: group for group in snapshot.groups()},
        measure=measure,
        range_name=comparison.range_name,
        span=comparison.span,
        figures=_comparison_figures(comparison, measure),
    )


def shown_condition(entry: Entry) -> str:
    """The word for a server's state. Inside its maintenance window, being down is no fault."""
    if entry.in_maintenance and entry.state != "unknown":
        return "maintenance"
    return entry.condition or "unknown"


def _render(request: Request, snapshot: Snapshot, template: str, **values: Any) -> Response:
    def link(**changes: object) -> str:
        """This page with other parameters. None removes one."""
        wanted = {**request.query_params, **changes}
        return "?" + urlencode({key: wanted[key] for key in wanted if wanted[key] is not None})

    if "checked_at" not in values:
        values["checked_at"] = snapshot.newest_check()
    pages: Pages = request.app.state.pages
    troubles = snapshot.monitor.troubles()
    return pages.render(request, template, now=snapshot.now, troubles=troubles, link=link, **values)


def _row(entry: Entry, snapshot: Snapshot) -> Row:
    hour, monitor = snapshot.span("hour"), snapshot.monitor
    points = snapshot.history(entry, hour)
    sparkline = charts.sparkline(points, hour, monitor.interval, monitor.longest_gap)
    return Row(entry, snapshot.summary(entry, DAY), sparkline)


def _never_answered(entry: Entry) -> bool:
    """An imported server has a record from its past, even if it has not answered us."""
    return entry.state == "down" and entry.last_up is None and entry.record_players is None


def _player_names(entry: Entry) -> Sequence[str]:
    if entry.condition not in ("running", "maintenance"):
        return ()
    sample = msgspec.convert(entry.report["players"] or [], tuple[Player, ...])
    return Players(sample=sample).names[:_MOST_NAMES]


def _comparison_figures(comparison: Compared, measure: str) -> dict[str, Any]:
    """What compare.js draws. The line without a colour is the total."""
    history, span = comparison.history, comparison.span
    lines = [
        {
            "label": series.entry.title,
            "color": color_of(series.entry),
            "values": series.peaks if measure == "peak" else series.means,
        }
        for series in history.series
    ]
    if comparison.shows_total:
        label = "Total of the means" if measure == "peak" else "Total"
        lines.insert(0, {"label": label, "color": None, "values": history.total})
    # A sum is drawn in the middle of the time that it covers.
    times = [
        (max(time, span.start) + min(time + history.step, span.end)) / 2 for time in history.times
    ]
    return {
        "start": span.start,
        "end": span.end,
        "step": history.step,
        "times": times,
        "lines": lines,
    }


@lru_cache(maxsize=1024)
def _styled_motd(component: str | None) -> Text:
    """The padding that centres a MOTD in the game is dropped, since the page has other widths."""
    return Text.from_json(component).strip() if component else Text()


ROUTES = {"/": server_list, "/servers/{id}": server_page, "/compare": compare_page}
