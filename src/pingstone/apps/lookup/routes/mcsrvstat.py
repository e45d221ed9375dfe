"""The routes of mcsrvstat.us's versions 2 and 3. docs/api.md lists where we differ."""

import re
from collections.abc import Sequence
from functools import partial
from html import escape
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pingstone._common.options import EditionChoice
from pingstone.address import is_ip
from pingstone.apps.lookup.cache import Answer
from pingstone.apps.lookup.questions import Question, host_and_port, read_address
from pingstone.apps.lookup.responses import JSON, View, encode_json, renderer_of, report_in
from pingstone.apps.lookup.routes import pictures
from pingstone.apps.lookup.routes.reports import dialled_ip, has_query, srv_target
from pingstone.report import Report
from pingstone.text import Span, Text, read_text

_ONLINE, _OFFLINE = b"online", b"offline"
_FORMAT_RULES = {
    "bold": "font-weight: bold",
    "italic": "font-style: italic",
    "underlined": "text-decoration: underline",
    "strikethrough": "text-decoration: line-through",
}
# The last Java release with each protocol number, as the minecraft-data project lists them.
_RELEASES = {
    4: "1.7.5",
    5: "1.7.10",
    47: "1.8.9",
    110: "1.9.4",
    210: "1.10.2",
    316: "1.11.2",
    340: "1.12.2",
    404: "1.13.2",
    498: "1.14.4",
    578: "1.15.2",
    754: "1.16.5",
    756: "1.17.1",
    757: "1.18.1",
    758: "1.18.2",
    759: "1.19",
    760: "1.19.2",
    761: "1.19.3",
    762: "1.19.4",
    763: "1.20.1",
    764: "1.20.2",
    765: "1.20.4",
    766: "1.20.6",
    767: "1.21.1",
    768: "1.21.3",
    769: "1.21.4",
    770: "1.21.5",
    771: "1.21.6",
    772: "1.21.8",
    773: "1.21.10",
    774: "1.21.11",
    775: "26.1.2",
    776: "26.2",
    777: "26.3",
    778: "26.4",  # going by its snapshots
}


async def status(view: View, edition: EditionChoice, request: Request) -> Response:
    response = await renderer_of(request).respond(request, _question(request, edition), view)
    if not response.is_hit and response.body:
        # A server's own text cannot match this, because JSON escapes the quotes in it.
        response.body = bytes(response.body).replace(b'"cachehit":true', b'"cachehit":false', 1)
        response.headers["Content-Length"] = str(len(response.body))
    return response


async def simple(edition: EditionChoice, request: Request) -> Response:
    """The status code is the answer, so a conditional request must not turn it into a 304."""
    question = _question(request, edition)
    response = await renderer_of(request).respond(request, question, _SIMPLE, conditional=False)
    if response.body == _OFFLINE:
        response.status_code = 404
    return response


async def icon(request: Request) -> Response:
    return await renderer_of(request).respond(request, _question(request, "java"), pictures.ICON)


def _question(request: Request, edition: EditionChoice) -> Question:
    address = read_address(request.path_params["address"], edition)
    return Question(address, edition, query=edition == "java")


def _simple(answer: Answer) -> bytes:
    return _ONLINE if report_in(answer).online else _OFFLINE


def _status(answer: Answer, api_version: int) -> bytes:
    report = report_in(answer)
    host, port = host_and_port(answer.question)
    srv = srv_target(report)
    document: dict[str, Any] = {
        "online": report.online,
        "ip": dialled_ip(report) or (host if is_ip(host) else ""),
        "port": srv[1] if srv else port,
        "hostname": None if is_ip(host) else host,
        "debug": _debug(answer, report, api_version),
    }
    if report.online:
        document |= _both_editions(report)
        document |= _bedrock(report) if report.edition == "bedrock" else _java(report)
        if api_version == 2:
            document |= _changes_for_version_2(document)
    return encode_json(_without_unknowns(document))


def _changes_for_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Version 2 has plain values and lists of names, where version 3 has objects."""
    protocol, listed = document["protocol"] or {}, document["players"].get("list", ())
    players = document["players"] | {
        "list": [each["name"] for each in listed] or None,
        "uuid": {each["name"]: each["uuid"] for each in listed if each["uuid"]} or None,
    }
    changes = {
        "players": _without_unknowns(players),
        "protocol": protocol.get("version"),
        "protocol_name": protocol.get("name"),
        "map": document["map"] and document["map"]["clean"],
    }
    for key in ("plugins", "mods"):
        if entries := document.get(key):
            raw = [f"{each['name']} {each['version']}".rstrip() for each in entries]
            changes[key] = {"names": [each["name"] for each in entries], "raw": raw}
    return changes


def _debug(answer: Answer, report: Report, api_version: int) -> dict[str, Any]:
    srv, checked_at = srv_target(report), int(report.checked_at or 0)
    errors = {"ping": report.error.message} if report.error else {}
    if answer.question.query and report.via and not has_query(report):
        errors["query"] = "Query gave no stat; check enable-query and query.port"
    debug = {
        "ping": bool(report.online) and report.via != "query",
        "query": has_query(report),
        "bedrock": answer.question.edition == "bedrock",
        "srv": srv is not None,
        "querymismatch": report.host_port not in (None, report.port),
        "ipinsrv": srv is not None and is_ip(srv[0]),
        "cnameinsrv": False,
        "animatedmotd": False,
        "cachehit": True,
        "cachetime": checked_at,
        "cacheexpire": checked_at + int(answer.lifetime),
        "apiversion": api_version,
        "error": errors or None,
    }
    return _without_unknowns(debug)


def _both_editions(report: Report) -> dict[str, Any]:
    listed = [each for each in report.players or () if each.kind != "advert"]
    players = {
        # Their clients require both numbers.
        "online": report.players_online or 0,
        "max": report.players_max or 0,
        "list": [{"name": each.name, "uuid": each.id or ""} for each in listed] or None,
    }
    level = read_text(report.map or "", [], bedrock=report.edition == "bedrock")
    return {
        "version": report.version,
        "protocol": _protocol(report),
        "motd": _line_forms((report.motd_text or Text()).lines() or [Text()]),
        "players": _without_unknowns(players),
        "map": _forms(level) if level else None,
    }


def _java(report: Report) -> dict[str, Any]:
    adverts = [Text(each.name) for each in report.players or () if each.kind == "advert"]
    plugins = [{"name": each.name, "version": each.version or ""} for each in report.plugins or ()]
    mods = [{"name": each.id, "version": each.version or ""} for each in report.mods or ()]
    return {
        "icon": report.favicon,
        "software": report.software,
        "plugins": plugins or None,
        "mods": mods or None,
        "info": _line_forms(adverts) if adverts else None,
        "eula_blocked": False,
    }


def _bedrock(report: Report) -> dict[str, Any]:
    return {"gamemode": report.game_type, "serverid": (report.raw or {}).get("server_id")}


def _protocol(report: Report) -> dict[str, Any] | None:
    if report.protocol is None:
        return None
    # Bedrock and the legacy ping number their protocols in other ways.
    name = _RELEASES.get(report.protocol) if report.via == "status" else None
    # A Bedrock server gives the release that goes with its protocol as its version.
    if report.edition == "bedrock" and re.fullmatch(r"[0-9]+(\.[0-9]+)+", report.version or ""):
        name = report.version
    return _without_unknowns({"version": report.protocol, "name": name})


def _forms(text: Text) -> dict[str, str]:
    return {"raw": text.legacy(), "clean": text.plain(), "html": "".join(map(_html, text.spans()))}


def _line_forms(lines: Sequence[Text]) -> dict[str, list[str]]:
    forms = [_forms(line) for line in lines]
    return {name: [each[name] for each in forms] for name in ("raw", "clean", "html")}


def _html(span: Span) -> str:
    """A span for the colour, and inside it one for each format."""
    html = escape(span.text)
    for name, rule in _FORMAT_RULES.items():
        if getattr(span.style, name):
            html = f'<span style="{rule}">{html}</span>'
    if span.style.color:
        html = f'<span style="color: {span.style.color}">{html}</span>'
    return html


def _without_unknowns(document: dict[str, Any]) -> dict[str, Any]:
    """This service leaves out what it does not know, and never says null."""
    return {key: value for key, value in document.items() if value is not None}


_VERSION_2 = View(JSON, _status, (2,))
_VERSION_3 = View(JSON, _status, (3,))
_SIMPLE = View(b"text/plain; charset=utf-8", _simple)

ROUTES = [
    Route("/3/{address:path}", partial(status, _VERSION_3, "java")),
    Route("/bedrock/3/{address:path}", partial(status, _VERSION_3, "bedrock")),
    Route("/2/{address:path}", partial(status, _VERSION_2, "java")),
    Route("/bedrock/2/{address:path}", partial(status, _VERSION_2, "bedrock")),
    Route("/simple/{address:path}", partial(simple, "java")),
    Route("/bedrock/simple/{address:path}", partial(simple, "bedrock")),
    Route("/icon/{address}", icon),
    Route("/icon", pictures.no_icon),
]
