"""The dashboard's two pages, rendered on the server."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from pingstone._common import formatting
from pingstone.monitor.site.views import View, choice, requested_entry, requested_page
from pingstone.monitor.storage.reader import RANGES, HistoryReader, Point
from pingstone.monitor.storage.schema import DAY
from pingstone.results import Player, Players
from pingstone.text import Span, Text, one_line

_SPARK_WIDTH, _SPARK_HEIGHT, _SPARK_POINTS = 120, 32, 60
_MOST_NAMES = 500


def _spans(component: str | None) -> Sequence[Span]:
    return Text.from_json(component).spans() if component else ()


def _sparkline(points: Sequence[Point]) -> dict[str, str]:
    """SVG paths for the player count, and for the checks that failed."""
    if not points:
        return {"line": "", "down": ""}
    stride = -(-len(points) // _SPARK_POINTS)
    first, span = points[0].time, max(points[-1].time - points[0].time, 1)
    top = max([1, *(point.players_online or 0 for point in points)])

    def x(point: Point) -> str:
        return f"{(point.time - first) / span * _SPARK_WIDTH:.1f}"

    def y(point: Point) -> str:
        return f"{2 + (1 - max(point.players_online or 0, 0) / top) * (_SPARK_HEIGHT - 4):.1f}"

    paths = {"line": "", "down": ""}
    for online, group in groupby(points, lambda point: point.online):
        run = list(group)
        if online:
            paths["line"] += "M" + "L".join(f"{x(p)} {y(p)}" for p in (*run[::stride], run[-1]))
        elif online is not None:
            paths["down"] += f"M{x(run[0])} {_SPARK_HEIGHT - 2}H{x(run[-1])}"
    return paths


templates = Environment(
    loader=PackageLoader("pingstone.monitor.site"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {
    "count": formatting.count,
    "duration": formatting.duration,
    "latency": formatting.latency,
    "moment": formatting.moment,
    "percent": formatting.percent,
    "plain": lambda text: one_line(Text(text[:500]).plain()),
    "spans": _spans,
    "sparkline": _sparkline,
}


def _render(request: Request, name: str, **values: Any) -> Response:
    return HTMLResponse(templates.get_template(name).render(site=request.app.state.site, **values))


def server_list(request: Request, archive: HistoryReader) -> Response:
    page = requested_page(request, archive, default_size=50)
    rows = [(e, archive.summary(e, DAY), archive.history(e, "hour")) for e in page.entries]
    states, players = archive.totals()
    return _render(
        request, "list.html", root="./", page=page, rows=rows, states=states, players=players
    )


def server_page(request: Request, archive: HistoryReader) -> Response:
    entry = requested_entry(request, archive)
    listed = msgspec.convert(entry.report["players"] or [], tuple[Player, ...])
    return _render(
        request,
        "server.html",
        root="../",
        entry=entry,
        names=Players(sample=listed).names[:_MOST_NAMES],
        day=archive.summary(entry, DAY),
        month=archive.summary(entry, 30 * DAY),
        outages=archive.outages(entry),
        ranges=RANGES,
        chosen=choice(request, "range", RANGES),
    )


ROUTES: dict[str, View] = {"/": server_list, "/servers/{id}": server_page}
