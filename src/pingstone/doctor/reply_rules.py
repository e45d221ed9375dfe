"""Judges a Java status as the current game would, which is more strictly than our client does.

`judge_reply` is for `java`. Each rule below it looks at one part of an exchange.
"""

import base64
from collections.abc import Mapping
from typing import Any

import msgspec

from pingstone._common import favicon
from pingstone._common.player_names import is_dashed_uuid
from pingstone.doctor.exchange import StatusExchange
from pingstone.doctor.findings import Finding, error, info, warning
from pingstone.doctor.motd_rules import judge_description
from pingstone.protocol.document import PARTLY_READ
from pingstone.protocol.framing import MAX_STRING_UNITS, read_varint, utf16_units

_SOURCE = "The plugin or proxy that sets it is at fault."


def judge_reply(exchange: StatusExchange) -> list[Finding]:
    """A finding for each part of the reply that is at fault."""
    document = exchange.status.raw
    findings = [_length(exchange, document)]
    # The game reads no further in a status of the wrong length, and a long MOTD is slow to judge.
    if findings == [None] and document.get("description") is not None:
        findings += judge_description(document["description"], exchange.status.motd)
    findings += [_players(document.get("players")), _version(document.get("version"))]
    findings += [_icon(document.get("favicon")), _pong(exchange)]
    return [finding for finding in findings if finding]


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _length(exchange: StatusExchange, document: Mapping[str, Any]) -> Finding | None:
    size, start = read_varint(exchange.body)
    encoded = exchange.body[start:]
    if size != len(encoded):
        return error(
            "status-malformed",
            f"The status claims {size:,} bytes of JSON, but its packet holds {len(encoded):,}.",
            "The server's software must count UTF-8 bytes, and send nothing after the JSON.",
        )
    units = utf16_units(encoded.decode(errors="replace"))
    if units <= MAX_STRING_UNITS:
        return None

    def share(*keys: str) -> str:
        parts = (msgspec.json.encode(document[key]).decode() for key in keys if key in document)
        taken = sum(map(utf16_units, parts))
        return f"{taken:,} ({taken / units:.0%})"

    message = f"The status has {units:,} characters; the game refuses over {MAX_STRING_UNITS:,}."
    if PARTLY_READ not in exchange.status.warnings:
        message += f" The icon takes {share('favicon')}, mods {share('forgeData', 'modinfo')}"
        message += f" and the MOTD {share('description')}."
    return error(
        "status-too-long",
        message,
        "Shrink the largest part: save server-icon.png with fewer colours and no metadata, or "
        "shorten the mod list or the MOTD.",
    )


def _players(value: object) -> Finding | None:
    if value is None:
        return info(
            "players-missing",
            "The status has no player counts, so the game shows ???.",
            "If that is not meant, look for a plugin that hides them.",
        )
    fields = value if isinstance(value, dict) else {}
    bad = [key for key in ("online", "max") if not _is_number(fields.get(key))]
    if bad:
        return warning(
            "players-invalid",
            f"The game shows no counts, because players.{bad[0]} is missing or not a number.",
            f"Send players.online and players.max as numbers, without quotes. {_SOURCE}",
        )
    fault = _sample_fault(fields.get("sample"))
    if fault is None:
        return None
    return warning(
        "sample-invalid",
        f"The game drops the whole player list, because players.sample{fault}.",
        f"Give every entry a name and a dashed UUID; all zeros will do for plain text. {_SOURCE}",
    )


def _sample_fault(sample: object) -> str | None:
    if not isinstance(sample, list):
        return None if sample is None else " is not a list"
    for index, entry in enumerate(sample):
        if not (isinstance(entry, dict) and isinstance(entry.get("name"), str)):
            return f"[{index}].name is missing or not a string"
        uuid = entry.get("id")
        if not (isinstance(uuid, str) and is_dashed_uuid(uuid)):
            return f"[{index}].id is not a UUID with dashes"
    return None


def _version(value: object) -> Finding | None:
    if value is None:
        fault = "version is missing"
    elif not (isinstance(value, dict) and isinstance(value.get("name"), str)):
        fault = "version.name is missing or not a string"
    elif not _is_number(value.get("protocol")):
        fault = "version.protocol is missing or not a number"
    else:
        return None
    return warning(
        "version-invalid",
        f"The game marks the server as old, because {fault}.",
        f"Send version.name as a string and version.protocol as a number. {_SOURCE}",
    )


def _icon(value: object) -> Finding | None:
    if value is None:
        return None
    fix = "Save server-icon.png as a real 64×64 PNG, and restart the server."
    try:
        size = _icon_size(value)
    except ValueError as fault:
        return warning("favicon-invalid", f"The game shows no icon, because favicon {fault}.", fix)
    if size == (favicon.SIDE, favicon.SIDE):
        return None
    message = f"The icon in favicon is {size[0]}×{size[1]}, and the game draws only 64×64."
    return warning("favicon-size", message, fix)


def _icon_size(value: object) -> tuple[int, int]:
    """Raises `ValueError`, with the end of a sentence, if the game could not read the icon."""
    if not (isinstance(value, str) and value.startswith(favicon.PREFIX)):
        raise ValueError(f"does not start with {favicon.PREFIX!r}")
    encoded = value.removeprefix(favicon.PREFIX).replace("\n", "")
    try:
        png = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        raise ValueError("is not valid base64") from None
    size = favicon.png_size(png)
    if size is None:
        raise ValueError("does not hold a whole PNG")
    if size == (favicon.SIDE, favicon.SIDE) and not favicon.pixels(png, 1):
        raise ValueError("holds a damaged PNG")
    return size


def _pong(exchange: StatusExchange) -> Finding | None:
    if exchange.pong_came_first:
        return error(
            "pong-early",
            "The server sends a pong before its status. The game hangs up at the first pong, and "
            "shows that it cannot connect.",
            "The server's software must send a pong only in answer to a ping.",
        )
    if exchange.pong == "missing":
        return warning(
            "pong-missing",
            "The server sends its status but no pong, so the game shows no signal bars.",
            "The server, or a proxy or filter in front of it, must answer the ping.",
        )
    if exchange.pong == "after-junk":
        return warning(
            "status-spare",
            "The server sends more bytes between its status and the pong. The game hangs up on "
            "them, and may show the server as offline.",
            "The server's software must send the status once, with no padding.",
        )
    if exchange.pong == "wrong":
        return warning(
            "pong-mismatch",
            "The pong does not repeat the ping's eight bytes. The game does not mind, but many "
            "tools and server lists report the server as offline.",
            "The server's software must echo the payload unchanged.",
        )
    return None
