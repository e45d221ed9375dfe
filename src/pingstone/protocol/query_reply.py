"""Reads Query's basic and full stat replies."""

import re

from pingstone.conditions import with_condition
from pingstone.errors import ProtocolError
from pingstone.protocol import lenient
from pingstone.protocol.query import FULL_START, PLAYERS_START
from pingstone.results import NO_MOTD, Player, Players, Plugin, Status
from pingstone.text import read_text

_BASIC_KEYS = ("hostname", "gametype", "map", "numplayers", "maxplayers")
_KNOWN_KEYS = frozenset(
    {*_BASIC_KEYS, "game_id", "version", "plugins", "hostport", "hostip"}
    | {"server_engine", "whitelist", "pingstone"}
)
_KEY = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
# What follows the MOTD is more likely the rest of it, so it must look more like a key.
_KEY_AFTER_MOTD = re.compile(r"[a-z][a-z0-9_]{2,}")
_BASIC_STAT = re.compile(rb"(.*)\0(-?[0-9]++)\0(-?[0-9]++)\0(..)([^\0]*+)\0*+\Z", re.DOTALL)
_PLUGIN_VERSION = re.compile(r" (?=[vVb#]?[0-9])")


def decode_stat(body: bytes) -> Status:
    """Read what follows a reply's header. Some servers send the full stat whatever was asked."""
    warnings: list[str] = []
    # Geyser wrote its own name in place of `splitnum`.
    if body.startswith((b"splitnum\0", b"GeyserMC\0")) and body[9:10] in (b"\x80", b"\x00"):
        values, sample = _read_full(body[len(FULL_START) :], warnings)
    else:
        values, sample = _read_basic(body, warnings), None
    software, plugins = _read_plugins(values.get("plugins"))
    status = Status(
        edition="bedrock" if values.get("game_id") == "MINECRAFTPE" else "java",
        via="query",
        motd=read_text(values["hostname"], warnings, bedrock=values.get("game_id") == "MINECRAFTPE")
        if "hostname" in values
        else NO_MOTD,
        players=Players(
            lenient.digits(values.get("numplayers"), "numplayers", warnings),
            lenient.digits(values.get("maxplayers"), "maxplayers", warnings),
            sample,
        ),
        version=values.get("version") or None,
        software=software or values.get("server_engine") or None,
        plugins=plugins,
        map=values.get("map") or None,
        game_type=values.get("gametype") or None,
        game_id=values.get("game_id") or None,
        host_ip=values.get("hostip") or None,
        host_port=lenient.digits(values.get("hostport"), "hostport", warnings),
        _raw=values,
        warnings=tuple(warnings),
    )
    return with_condition(status, values.get("pingstone"))


def _strings(data: bytes) -> list[str]:
    try:
        return data.decode().split("\0")
    except UnicodeDecodeError:
        return [lenient.utf8_or_latin1(part) for part in data.split(b"\0")]


def _read_basic(body: bytes, warnings: list[str]) -> dict[str, str]:
    # From the right, since the MOTD may hold NULs.
    if (match := _BASIC_STAT.match(body)) and match[1].count(0) >= 2:
        start, online, maximum, port, ip = match.groups()
        fields = [*start.rsplit(b"\0", 2), online, maximum]
        values = dict(zip(_BASIC_KEYS, map(lenient.utf8_or_latin1, fields), strict=True))
        port_number = int.from_bytes(port, "little")
        return values | {"hostport": str(port_number), "hostip": lenient.utf8_or_latin1(ip)}
    *terminated, _ = _strings(body)
    if len(terminated) < len(_BASIC_KEYS):
        raise ProtocolError("the reply to Query is neither a basic nor a full stat", "query")
    warnings.append("the basic stat is malformed")
    return dict(zip(_BASIC_KEYS, terminated, strict=False))


def _read_full(
    body: bytes, warnings: list[str]
) -> tuple[dict[str, str], tuple[Player, ...] | None]:
    pairs, found, names = body.rpartition(PLAYERS_START)
    if found:
        *terminated, unfinished = _strings(names)
        if unfinished:
            warnings.append("the player list is cut short")
        sample = tuple([Player(name) for name in terminated if name])
    else:
        warnings.append("the full stat has no player list")
        pairs, sample = re.sub(rb"(?<=\0)\0\Z", b"", body), None
    fields = _strings(pairs)[:-1]
    values = dict(zip(fields[::2], fields[1::2], strict=False))
    if len(values) * 2 != len(fields) or not _KNOWN_KEYS.issuperset(values):
        values = _realign(fields, warnings)
    return values, sample


def _realign(fields: list[str], warnings: list[str]) -> dict[str, str]:
    """Pair up keys and values when there are unknown keys, repeated ones, or NULs in values.

    Many servers keep only the low byte of each character, so that `─` (U+2500) ends a value early.
    """
    if fields[:1] == ["hostname"] and "gametype" in fields[2:]:
        # The usual order. Words in the MOTD that look like keys do not end it if the keys follow.
        end = fields.index("gametype", 2)
        inside = _KNOWN_KEYS.intersection(fields[2:end])
        if inside and inside.issubset(fields[end:]):
            fields = ["hostname", "\0".join(fields[1:end]), *fields[end:]]
    values: dict[str, str] = {}
    start = 0
    while start + 1 < len(fields):
        end = start + 2
        while end < len(fields) and fields[end] not in _KNOWN_KEYS:
            end += 1
        key, value, between = fields[start], fields[start + 1], fields[start + 2 : end]
        looks_like_key = (_KEY_AFTER_MOTD if key == "hostname" else _KEY).fullmatch
        if len(between) % 2 == 0 and all(map(looks_like_key, between[::2])):
            pairs = [(key, value), *zip(between[::2], between[1::2], strict=True)]
        else:
            pairs = [(key, "\0".join([value, *between]))]
        for key, value in pairs:
            # The first Query servers called their address `hostname` too.
            values.setdefault("hostip" if key == "hostname" and key in values else key, value)
        start = end
    if garbled := [key for key, value in values.items() if "\0" in value and key in _KNOWN_KEYS]:
        warnings.append(f"the server garbled characters in {', '.join(garbled)}")
    return values


def _read_plugins(text: str | None) -> tuple[str | None, tuple[Plugin, ...] | None]:
    """Read `software: name version; name version`, of which any end may be missing."""
    if text is None:
        return None, None
    software, _, listed = (text + " ").partition(": ")
    entries = filter(None, (entry.strip() for entry in listed.split("; ")))
    return software.strip(), tuple([_read_plugin(entry) for entry in entries])


def _read_plugin(entry: str) -> Plugin:
    # Names and versions may both hold spaces. A version usually starts with a digit.
    if match := _PLUGIN_VERSION.search(entry):
        return Plugin(entry[: match.start()], entry[match.end() :])
    name, _, last = entry.rpartition(" ")
    is_version = name and not (last.isalpha() and last.istitle())
    return Plugin(name, last) if is_version else Plugin(entry)
