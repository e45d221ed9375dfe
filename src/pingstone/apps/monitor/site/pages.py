"""The dashboard's pages: the list, one server, and the comparison."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from pingstone.apps.monitor.board import WORDS, Totals
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.site import charts, parameters
from pingstone.apps.monitor.site.comparison import compared
from pingstone.apps.monitor.site.list_page import list_values
from pingstone.apps.monitor.site.server_history import history_values
from pingstone.apps.monitor.site.snapshot import ShownEntry, Snapshot
from pingstone.apps.monitor.storage.reader import RANGES
from pingstone.apps.web.templating import Pages
from pingstone.results import Player, Players
from pingstone.text import Text, safe_json

_MOST_NAMES = 500
_QUICKEST_REFRESH, _SLOWEST_REFRESH = 2, 10


def dashboard_pages(config: MonitorConfig, *, public: bool) -> Pages:
    pages = Pages(
        __package__,
        title=config.title,
        interval=config.interval,
        longest_gap=config.longest_gap,
        is_demo=config.is_demo,
        is_public=public,
        has_public_site=config.has_public_site,
        public_port=config.public_port,
        ranges=list(RANGES),
        words=WORDS,
    )
    pages.environment.filters |= {
        "json": safe_json,
        "never_answered": _never_answered,
        "styled": _styled_motd,
    }
    return pages


def server_list(request: Request, snapshot: Snapshot) -> Response:
    values = list_values(request, snapshot) | _whole_list_values(snapshot)
    return _render(request, snapshot, "list.html", **values)


def server_page(request: Request, snapshot: Snapshot) -> Response:
    entry = parameters.entry(request, snapshot)
    return _render(
        request,
        snapshot,
        "server.html",
        checked_at=entry.row.checked_at,
        entry=entry,
        names=_player_names(entry),
        site_url=str(request.base_url),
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
        players_now=Totals([series.entry.row for series in comparison.history.series]).players,
        measure=measure,
        range_name=comparison.range_name,
        span=comparison.span,
        figures=charts.comparison_figures(comparison, measure),
        **_whole_list_values(snapshot),
    )


def _whole_list_values(snapshot: Snapshot) -> dict[str, Any]:
    rows = snapshot.board.listed
    return {
        "groups": list(filter(None, dict.fromkeys([row.group for row in rows]))),
        "checked_at": max(filter(None, [row.checked_at for row in rows]), default=None),
    }


def _render(request: Request, snapshot: Snapshot, template: str, **values: Any) -> Response:
    def link(**changes: object) -> str:
        """This page with other parameters. None removes one."""
        wanted = {**request.query_params, **changes}
        return "?" + urlencode({key: wanted[key] for key in wanted if wanted[key] is not None})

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


def _never_answered(entry: ShownEntry) -> bool:
    """An imported server has a record from its past, even if it has not answered us."""
    return entry.row.online is False and entry.last_up is None and entry.record_players is None


def _player_names(entry: ShownEntry) -> Sequence[str]:
    if not entry.row.answers or entry.row.status == "sleeping":
        return ()
    sample = msgspec.convert(entry.report["players"] or [], tuple[Player, ...])
    return Players(sample=sample).names[:_MOST_NAMES]


@lru_cache(maxsize=1024)
def _styled_motd(component: str | None) -> Text:
    """The padding that centres a MOTD in the game is dropped, since the page has other widths."""
    return Text.from_json(component).strip() if component else Text()


ROUTES = {"/": server_list, "/servers/{id}": server_page, "/compare": compare_page}
