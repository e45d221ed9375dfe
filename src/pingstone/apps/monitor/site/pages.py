"""The dashboard's pages: the list, one server, and the comparison."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.site import charts, parameters
from pingstone.apps.monitor.site.comparison import compared
from pingstone.apps.monitor.site.server_history import history_values
from pingstone.apps.monitor.site.snapshot import Snapshot
from pingstone.apps.monitor.site.sparklines import Sparkline, sparkline
from pingstone.apps.monitor.storage.reader import RANGES, Entry, Summary
from pingstone.apps.web.templating import Pages
from pingstone.results import Player, Players
from pingstone.text import Text, safe_json

_SERVERS_PER_PAGE = 50
_MOST_NAMES = 500
_QUICKEST_REFRESH, _SLOWEST_REFRESH = 2, 10
# The other orders rank the whole list, which sections would break up.
_SORTS_WITH_SECTIONS = ("list", "name")


class Row(msgspec.Struct, frozen=True):
    """A server in the list."""

    entry: Entry
    day: Summary
    sparkline: Sparkline


def dashboard_pages(config: MonitorConfig) -> Pages:
    pages = Pages(
        __package__,
        title=config.title,
        interval=config.interval,
        longest_gap=config.longest_gap,
        is_demo=config.is_demo,
        is_public=config.public,
        ranges=list(RANGES),
    )
    pages.environment.filters |= {
        "json": safe_json,
        "never_answered": _never_answered,
        "shown_condition": lambda entry: entry.shown_condition or "unknown",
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
    maintenance_until, next_maintenance = monitor.maintenance(entry)
    return _render(
        request,
        snapshot,
        "server.html",
        checked_at=entry.memory.checked_at,
        entry=entry,
        names=_player_names(entry),
        maintenance_until=maintenance_until,
        next_maintenance=next_maintenance,
        **history_values(request, snapshot, entry),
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
        figures=charts.comparison_figures(comparison, measure),
    )


def _render(request: Request, snapshot: Snapshot, template: str, **values: Any) -> Response:
    def link(**changes: object) -> str:
        """This page with other parameters. None removes one."""
        wanted = {**request.query_params, **changes}
        return "?" + urlencode({key: wanted[key] for key in wanted if wanted[key] is not None})

    if "checked_at" not in values:
        values["checked_at"] = snapshot.newest_check()
    pages: Pages = request.app.state.pages
    return pages.render(
        request,
        template,
        now=snapshot.now,
        troubles=snapshot.monitor.troubles(),
        refresh_seconds=_refresh_seconds(snapshot),
        link=link,
        **values,
    )


def _refresh_seconds(snapshot: Snapshot) -> float:
    """Updates are quick just after a start, when the first checks are about to arrive."""
    monitor = snapshot.monitor
    if snapshot.now - monitor.watching_since < _SLOWEST_REFRESH:
        return _QUICKEST_REFRESH
    return min(max(monitor.interval, _QUICKEST_REFRESH), _SLOWEST_REFRESH)


def _row(entry: Entry, snapshot: Snapshot) -> Row:
    hour = snapshot.span("hour")
    chart = sparkline(snapshot.history(entry, hour), hour)
    return Row(entry, snapshot.summary(entry, "day"), chart)


def _never_answered(entry: Entry) -> bool:
    """An imported server has a record from its past, even if it has not answered us."""
    return entry.state == "down" and entry.last_up is None and entry.record_players is None


def _player_names(entry: Entry) -> Sequence[str]:
    if entry.condition not in ("running", "maintenance"):
        return ()
    sample = msgspec.convert(entry.report["players"] or [], tuple[Player, ...])
    return Players(sample=sample).names[:_MOST_NAMES]


@lru_cache(maxsize=1024)
def _styled_motd(component: str | None) -> Text:
    """The padding that centres a MOTD in the game is dropped, since the page has other widths."""
    return Text.from_json(component).strip() if component else Text()


ROUTES = {"/": server_list, "/servers/{id}": server_page, "/compare": compare_page}
