"""Reads the JSON of a status response into a `Status`, for `conversations.status`.

A bad field costs that field and adds a warning; it never costs the result. Nearly every document is
well formed, and msgspec decodes it straight into a `_Document`. Any other is loaded leniently and
mended into a `_Document` one field at a time, which is far slower.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, TypedDict

import msgspec

from pingstone._common.favicon import PREFIX, clean_uri
from pingstone.conditions import with_condition
from pingstone.errors import ProtocolError, rejection
from pingstone.protocol import lenient
from pingstone.protocol.forge import read_mods
from pingstone.protocol.framing import Buffer, MalformedError
from pingstone.protocol.status import decode_json_packet
from pingstone.results import Player, Players, Status
from pingstone.text import Text, read_text
from pingstone.text.components import Component

PARTLY_READ = "the status is very long, so only part of it was read"

_STATUS_KEYS = frozenset({"description", "players", "version", "favicon"})
_MESSAGE_KEYS = frozenset({"text", "translate", "extra"})

_FAVICON_START = PREFIX.encode()

_Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]


class _Version(msgspec.Struct, frozen=True, gc=False):
    """The `version` of a well-formed status."""

    name: str | None = None
    protocol: _Int32 | None = None


class _Players(msgspec.Struct, frozen=True, gc=False):
    """The `players` of a well-formed status."""

    online: _Int32 | None = None
    max: _Int32 | None = None
    sample: tuple[Player, ...] | None = None


class _Declaration(msgspec.Struct, frozen=True, gc=False):
    """The key `pingstone`, in which our own responder states its condition."""

    condition: Any = None


class _Document(msgspec.Struct, frozen=True, gc=False, rename="camel"):
    """The keys of a status that we read, with the types that the game requires of them."""

    description: Component | str
    version: _Version = _Version()
    players: _Players = _Players()
    favicon: str | None = None
    enforces_secure_chat: bool | None = None
    forge_data: Any = None
    modinfo: Any = None
    contact: str | None = None
    pingstone: _Declaration = _Declaration()


_decode_well_formed = msgspec.json.Decoder(_Document).decode

# The keys that are kept of an overlong status, at any level.
_KEPT = (*_Document.__struct_encode_fields__, *_Players.__struct_fields__, *_MESSAGE_KEYS)
_KEPT += (*_Version.__struct_fields__, "condition", "mods", "modList")
_KeptKeys = TypedDict("_KeptKeys", dict.fromkeys(_KEPT, msgspec.Raw), total=False)  # type: ignore[misc]
_MOST_CUTS = 16


class _Raw(msgspec.Struct, frozen=True, gc=False):
    """Decodes the whole document for `Status.raw`, which few callers ask for."""

    encoded: Buffer
    favicon: str = ""
    favicon_at: int = 0
    """Where `_without_padding(favicon)` has been cut from `encoded`."""

    def __call__(self) -> dict[str, Any]:
        rest, start = self.encoded, self.favicon_at
        encoded = rest[:start] + _without_padding(self.favicon) + rest[start:]
        try:
            return lenient.mapping(lenient.load_json(encoded, []), "", [])
        except MalformedError:
            # The JSON is nested so deeply that it fitted the decoder's stack, but not the caller's.
            return {}


def sharing_icon(raw: object, favicon: str) -> Any:
    """The same `_raw` without its own copy of the icon, which is most of a reply."""
    if not isinstance(raw, _Raw) or raw.favicon:
        return raw
    start, cut = raw.encoded.find(_FAVICON_START), _without_padding(favicon)
    if start < 0 or not raw.encoded.startswith(cut, start):
        return raw
    return _Raw(raw.encoded[:start] + raw.encoded[start + len(cut) :], favicon, start)


def _without_padding(favicon: str) -> bytes:
    """The game escapes each `=` in its JSON, so only what comes before them is there as it is."""
    return favicon.encode().rstrip(b"=")


def decode_status(body: Buffer, most_values: int = 0) -> Status:
    """Read a status response, given what follows its packet id.

    Reading takes time for each JSON value. Above `most_values`, unless it is 0, lists are cut.
    Commas are counted in place of values, because that needs no decoding.
    """
    warnings: list[str] = []
    try:
        encoded = decode_json_packet(body, warnings)
        if most_values and encoded.count(b",") >= most_values:
            encoded = _shortened(encoded, most_values)
            warnings.append(PARTLY_READ)
        try:
            document = _decode_well_formed(encoded)
        except (ValueError, RecursionError):
            loaded = _load_object(encoded, warnings)
            if all(value is None for value in loaded.values()):
                return _still_loading(encoded, warnings)
            document = _mend(loaded, warnings)
    except MalformedError as error:
        raise ProtocolError(f"the reply is not a status: {error}", "status") from None
    favicon = clean_uri(document.favicon) if document.favicon else None
    if document.favicon and not favicon:
        warnings.append("favicon is not a PNG")
    mods, mods_truncated = read_mods(document.forge_data, document.modinfo, warnings)
    players = document.players
    status = Status(
        edition="java",
        via="status",
        motd=read_text(document.description, warnings),
        players=Players(players.online, players.max, players.sample),
        version=document.version.name,
        protocol=document.version.protocol,
        favicon=favicon,
        enforces_secure_chat=bool(document.enforces_secure_chat),
        mods=mods,
        mods_truncated=mods_truncated,
        warnings=tuple(dict.fromkeys(warnings)) if warnings else (),
        contact=document.contact or None,
        _raw=_Raw(encoded),
    )
    return with_condition(status, document.pingstone.condition)


def _shortened(encoded: Buffer, most: int) -> Buffer:
    """A JSON value with its long lists cut. What is left out is skipped, and never decoded."""
    start = encoded.lstrip()[:1]
    if start == b'"' or encoded.count(b",") < most:
        return encoded
    if start == b"[" or not most:
        # Only a cut between two entries leaves valid JSON, so the last few commas are tried.
        pieces = encoded.split(b",", most)
        for end in range(most, 0, -1)[:_MOST_CUTS]:
            with suppress(ValueError, RecursionError):
                return bytes(msgspec.json.decode(b",".join(pieces[:end]) + b"]", type=msgspec.Raw))
        return b"[]"
    try:
        fields: Mapping[str, Any] = msgspec.json.decode(encoded, type=_KeptKeys)
    except (ValueError, RecursionError):
        raise MalformedError("it is very long, and is not well-formed JSON") from None
    cut = {key: msgspec.Raw(_shortened(bytes(raw), most // 2)) for key, raw in fields.items()}
    return msgspec.json.encode(cut)


def _still_loading(encoded: Buffer, warnings: list[str]) -> Status:
    """The status for `{}`, which older servers send until they have filled their status in."""
    return Status(
        edition="java",
        via="status",
        motd=Text(),
        enforces_secure_chat=False,
        warnings=tuple(warnings),
        condition="starting",
        evidence=("the status is an empty object",),
        _raw=_Raw(encoded),
    )


def _load_object(encoded: Buffer, warnings: list[str]) -> dict[str, Any]:
    """The JSON object. Raises `RejectedError` if the server sent a message in its place."""
    if encoded[:1] != b"{":
        _refuse_bare_text(encoded)
    document = lenient.load_json(encoded, warnings)
    if isinstance(document, dict):
        if not _STATUS_KEYS.isdisjoint(document) or _MESSAGE_KEYS.isdisjoint(document):
            return document
    elif not (isinstance(document, str | list) and read_text(document, [])):
        raise MalformedError("its JSON is not an object")
    # A login's disconnect has the same packet id, and servers that are starting up send it.
    raise rejection(read_text(document, []), "status")


def _refuse_bare_text(encoded: Buffer) -> None:
    """Raise unless the reply starts as JSON does. Readable text counts as the server's message."""
    text = encoded.decode(errors="replace").strip("\ufeff\0 \t\r\n")
    if text.startswith(("{", "[", '"', "'", "/", "#")):
        return
    is_prose = text.replace("\n", "").isprintable() and "\ufffd" not in text
    if is_prose and any(map(str.isalpha, text)) and text not in ("null", "true", "false"):
        raise rejection(read_text(text, []), "status")
    raise MalformedError("it is not a JSON object")


def _mend(document: dict[str, Any], warnings: list[str]) -> _Document:
    """Take what is usable from each field of a document that is not well formed."""
    version = document.get("version")
    if isinstance(version, str):
        warnings.append("version is a string, not an object")
        version = {"name": version}
    version = lenient.mapping(version, "version", warnings)
    players = lenient.mapping(document.get("players"), "players", warnings)
    description = document.get("description")
    if not isinstance(description, str | list | dict | None):
        warnings.append("description is not text")
    contact = document.get("contact")
    if not isinstance(contact, str | None):
        warnings.append("contact is not a string")
    declaration = document.get("pingstone")
    return _Document(
        "" if description is None else description,  # `read_text` accepts any JSON value.
        _Version(
            lenient.string(version.get("name"), "version.name", warnings),
            lenient.integer(version.get("protocol"), "version.protocol", warnings),
        ),
        _Players(
            lenient.integer(players.get("online"), "players.online", warnings),
            lenient.integer(players.get("max"), "players.max", warnings),
            _mend_sample(players.get("sample"), warnings),
        ),
        lenient.string(document.get("favicon"), "favicon", warnings),
        lenient.boolean(document.get("enforcesSecureChat"), "enforcesSecureChat", warnings),
        document.get("forgeData"),
        document.get("modinfo"),
        contact if isinstance(contact, str) else None,
        _Declaration(lenient.mapping(declaration, "pingstone", warnings).get("condition")),
    )


def _mend_sample(value: object, warnings: list[str]) -> tuple[Player, ...] | None:
    entries = lenient.sequence(value, "players.sample", warnings)
    if entries is None:
        return None
    sample = []
    is_sound = True
    for entry in entries:
        fields = entry if isinstance(entry, dict) else {"name": entry}
        name, uuid = fields.get("name"), fields.get("id")
        is_sound &= fields is entry and isinstance(name, str) and isinstance(uuid, str | None)
        if isinstance(name, str):
            sample.append(Player(name, uuid if isinstance(uuid, str) else None))
    if not is_sound:
        warnings.append("players.sample has malformed entries")
    return tuple(sample)
