"""The routes of mcstatus.io's version 2, in its shapes. docs/api.md lists where we differ."""

from html import escape
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from pingstone._common.options import EditionChoice
from pingstone.apps.lookup.cache import Answer
from pingstone.apps.lookup.questions import Question, host_and_port, parameter, read_address
from pingstone.apps.lookup.responses import JSON, PNG, View, encode_json, renderer_of, report_in
from pingstone.apps.lookup.routes import pictures
from pingstone.apps.lookup.routes.reports import dialled_ip, srv_target
from pingstone.report import Report
from pingstone.text import Style, Text, read_text
from pingstone.text.codes import COLOR_CODES, FORMAT_CODES
from pingstone.text.style import nearest_named

_MINECOIN_GOLD = "#DDD605"


async def java_status(request: Request) -> Response:
    question = _question(request, "java", query=_is_on(request, "query"))
    return await renderer_of(request).respond(request, question, _JAVA)


async def bedrock_status(request: Request) -> Response:
    question = _question(request, "bedrock", query=False)
    return await renderer_of(request).respond(request, question, _BEDROCK)


async def icon(request: Request) -> Response:
    # Query adds nothing to a picture, but this way one check serves the status and the pictures.
    question = _question(request, "java", query=True)
    return await renderer_of(request).respond(request, question, pictures.ICON)


async def widget(request: Request) -> Response:
    options = tuple(_is_on(request, name) for name in ("dark", "rounded", "border"))
    question = _question(request, "java", query=True)
    view = View(PNG, pictures.widget, options)
    return await renderer_of(request).respond(request, question, view)


def _question(request: Request, edition: EditionChoice, query: bool) -> Question:
    try:
        return Question(read_address(request.path_params["address"], edition), edition, query)
    except HTTPException:
        raise HTTPException(400, "Invalid address value") from None


def _is_on(request: Request, name: str) -> bool:
    """Their switches are on unless they are turned off."""
    return (parameter(request, name) or "").lower() not in ("false", "0")


def _always_present(answer: Answer, report: Report) -> dict[str, Any]:
    host, port = host_and_port(answer.question)
    checked_at = report.checked_at or 0
    return {
        "online": report.online,
        "host": host,
        "port": port,
        "ip_address": dialled_ip(report),
        "eula_blocked": False,
        "retrieved_at": int(checked_at * 1000),
        "expires_at": int(checked_at * 1000) + int(answer.lifetime * 1000),
    }


def _java(answer: Answer) -> bytes:
    report = report_in(answer)
    document = _always_present(answer, report)
    srv = srv_target(report)
    document["srv_record"] = srv and {"host": srv[0], "port": srv[1]}
    if not report.online:
        return encode_json(document)
    players = [{"uuid": each.id or "", **_name(each.name)} for each in report.players or ()]
    document |= {
        # Two published clients crash on a null version, so an unknown one is empty.
        "version": {**_name(report.version or ""), "protocol": report.protocol or 0},
        "players": {"online": report.players_online, "max": report.players_max, "list": players},
        "motd": _forms(report.motd_text or Text()),
        "icon": report.favicon,
        "mods": [{"name": mod.id, "version": mod.version or ""} for mod in report.mods or ()],
        "software": report.software,
        "plugins": report.plugins or (),
    }
    return encode_json(document)


def _bedrock(answer: Answer) -> bytes:
    report = report_in(answer)
    document = _always_present(answer, report)
    if not report.online:
        # The original leaves this key out, and a published client crashes without it.
        return encode_json(document | {"edition": None})
    raw = report.raw or {}
    motd = report.motd_text or Text()
    if report.map:
        motd += "\n" + read_text(report.map, [], bedrock=True)
    document |= {
        "version": {"name": report.version, "protocol": report.protocol},
        "players": {"online": report.players_online, "max": report.players_max},
        "motd": _forms(motd),
        "gamemode": report.game_type,
        "server_id": raw.get("server_id"),
        "edition": raw.get("edition"),
    }
    return encode_json(document)


def _name(name: str) -> dict[str, str]:
    return {f"name_{form}": value for form, value in _forms(Text(name)).items()}


def _forms(text: Text) -> dict[str, str]:
    spans = text.spans()
    html = "".join(f"<span{_attributes(style)}>{escape(run)}</span>" for run, style in spans)
    return {
        "raw": "".join(_codes(style) + run for run, style in spans),
        "clean": text.plain(),
        "html": f"<span>{html}</span>",
    }


def _codes(style: Style) -> str:
    """The colour and then the formats. Their `raw` never has a reset."""
    color = _color_code(style.color) if style.color else ""
    return color + "".join(f"§{code}" for code, key in FORMAT_CODES.items() if getattr(style, key))


def _color_code(color: str) -> str:
    """They know the sixteen colours, and one more of Bedrock's."""
    return "§g" if color == _MINECOIN_GOLD else f"§{COLOR_CODES[nearest_named(color)]}"


def _attributes(style: Style) -> str:
    rules = []
    if style.color:
        rules.append(f"color: {style.color.lower()};")
    if style.bold:
        rules.append("font-weight: bold;")
    if style.italic:
        rules.append("font-style: italic;")
    lines = ["underline"] * style.underlined + ["line-through"] * style.strikethrough
    if lines:
        rules.append(f"text-decoration: {' '.join(lines)};")
    attributes = ' class="minecraft-format-obfuscated"' if style.obfuscated else ""
    return attributes + (f' style="{" ".join(rules)}"' if rules else "")


_JAVA = View(JSON, _java)
_BEDROCK = View(JSON, _bedrock)

ROUTES = [
    Route("/v2/status/java/{address:path}", java_status),
    Route("/v2/status/bedrock/{address:path}", bedrock_status),
    Route("/v2/icon/{address}", icon),
    Route("/v2/icon", pictures.no_icon),
    Route("/v2/widget/java/{address:path}", widget),
    Route("/v2/ping", PlainTextResponse("OK"), methods=["GET"]),
]
