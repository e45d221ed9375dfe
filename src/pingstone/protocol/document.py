"""Reads the JSON of a status response. A bad field costs that field, never the result."""

from typing import Any

import msgspec

from pingstone.errors import ProtocolError, RejectedError, rejection
from pingstone.favicon import clean_uri
from pingstone.protocol import lenient
from pingstone.protocol.forge import read_mods
from pingstone.protocol.framing import Buffer, MalformedError
from pingstone.protocol.status import decode_json_packet
from pingstone.results import Player, Players, Status
from pingstone.text import read_text

_STATUS_KEYS = frozenset({"description", "players", "version", "favicon"})
_MESSAGE_KEYS = frozenset({"text", "translate", "extra"})


def decode_status(body: Buffer) -> Status:
    """Read a status response, given what follows its packet id."""
    warnings: list[str] = []
    document = _load_document(body, warnings)
    version = document.get("version")
    if isinstance(version, str):
        warnings.append("version is a string, not an object")
        version = {"name": version}
    version = lenient.mapping(version, "version", warnings)
    secure_chat = document.get("enforcesSecureChat")
    mods, mods_truncated = read_mods(document, warnings)
    return Status(
        edition="java",
        via="status",
        motd=read_text(document.get("description", ""), warnings),
        players=_players(document.get("players"), warnings),
        version=lenient.string(version.get("name"), "version.name", warnings),
        protocol=lenient.integer(version.get("protocol"), "version.protocol", warnings),
        favicon=_favicon(document.get("favicon"), warnings),
        enforces_secure_chat=bool(lenient.boolean(secure_chat, "enforcesSecureChat", warnings)),
        mods=mods,
        mods_truncated=mods_truncated,
        raw=document,
        warnings=tuple(dict.fromkeys(warnings)) if warnings else (),
    )


def _load_document(body: Buffer, warnings: list[str]) -> dict[str, Any]:
    try:
        encoded = decode_json_packet(body, warnings)
        if encoded[:1] != b"{" and (message := _bare_message(encoded)):
            raise message
        document = lenient.load_json(encoded, warnings)
    except MalformedError as error:
        raise ProtocolError(f"the reply is not a status: {error}", "status") from None
    if isinstance(document, dict):
        if not _STATUS_KEYS.isdisjoint(document) or _MESSAGE_KEYS.isdisjoint(document):
            return document
    elif not (isinstance(document, str | list) and read_text(document, [])):
        raise ProtocolError("the reply is not a status: its JSON is not an object", "status")
    # A login's disconnect has the same packet id, and servers that are starting up send it.
    raise rejection(read_text(document, []), "status")


def _bare_message(encoded: Buffer) -> RejectedError | ProtocolError | None:
    """The error for a reply that does not even try to be JSON."""
    text = encoded.decode(errors="replace").strip("\ufeff\0 \t\r\n")
    if text.startswith(("{", "[", '"', "'", "/", "#")):
        return None
    is_prose = text.replace("\n", "").isprintable() and "\ufffd" not in text
    if is_prose and any(map(str.isalpha, text)) and text not in ("null", "true", "false"):
        return rejection(read_text(text, []), "status")
    return ProtocolError("the reply is not a status: it is not a JSON object", "status")


def _players(value: object, warnings: list[str]) -> Players:
    players = lenient.mapping(value, "players", warnings)
    return Players(
        lenient.integer(players.get("online"), "players.online", warnings),
        lenient.integer(players.get("max"), "players.max", warnings),
        _sample(players.get("sample"), warnings),
    )


def _sample(value: object, warnings: list[str]) -> tuple[Player, ...] | None:
    if (entries := lenient.sequence(value, "players.sample", warnings)) is None:
        return None
    try:
        return msgspec.convert(entries, tuple[Player, ...])
    except msgspec.ValidationError:
        warnings.append("players.sample has malformed entries")
    sample = []
    for entry in entries:
        fields = entry if isinstance(entry, dict) else {"name": entry}
        name, uuid = fields.get("name"), fields.get("id")
        if isinstance(name, str):
            sample.append(Player(name, uuid if isinstance(uuid, str) else None))
    return tuple(sample)


def _favicon(value: object, warnings: list[str]) -> str | None:
    if value is None or value == "":
        return None
    uri = clean_uri(value) if isinstance(value, str) else None
    if uri is None:
        warnings.append("favicon is not a PNG")
    return uri
