"""The routes under `/api`."""

from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from pingstone.monitor.site.pages import templates
from pingstone.monitor.site.views import View, choice, requested_entry, requested_page
from pingstone.monitor.storage.reader import RANGES, Entry, HistoryReader
from pingstone.monitor.storage.schema import DAY
from pingstone.text import safe_json


def _json(value: object) -> Response:
    return Response(safe_json(value), media_type="application/json")


def _describe(entry: Entry, archive: HistoryReader) -> dict[str, Any]:
    day = archive.summary(entry, DAY)
    return {
        "id": entry.id,
        **entry.report,
        "state": entry.state,
        "checked_at": entry.memory.checked_at,
        "uptime": day.uptime,
        "players_peak": day.players_peak,
        "players_record": entry.memory.record_players,
    }


def servers(request: Request, archive: HistoryReader) -> Response:
    page = requested_page(request, archive, default_size=100)
    described = [_describe(entry, archive) for entry in page.entries]
    return _json(
        {"servers": described, "total": page.total, "page": page.number, "pages": page.last}
    )


def server(request: Request, archive: HistoryReader) -> Response:
    return _json(_describe(requested_entry(request, archive), archive))


def history(request: Request, archive: HistoryReader) -> Response:
    range_name = choice(request, "range", RANGES)
    return _json({"points": archive.history(requested_entry(request, archive), range_name)})


def outages(request: Request, archive: HistoryReader) -> Response:
    return _json({"outages": archive.outages(requested_entry(request, archive))})


def icon(request: Request, archive: HistoryReader) -> Response:
    if (png := archive.icon(requested_entry(request, archive))) is None:
        raise HTTPException(404, "this server has no icon")
    return Response(png, media_type="image/png", headers={"Cache-Control": "max-age=3600"})


def badge(request: Request, archive: HistoryReader) -> Response:
    svg = templates.get_template("badge.svg").render(entry=requested_entry(request, archive))
    return Response(svg, media_type="image/svg+xml", headers={"Cache-Control": "max-age=30"})


ROUTES: dict[str, View] = {
    "/api/servers": servers,
    "/api/servers/{id}": server,
    "/api/servers/{id}/history": history,
    "/api/servers/{id}/outages": outages,
    "/api/servers/{id}/icon.png": icon,
    "/api/servers/{id}/badge.svg": badge,
}
