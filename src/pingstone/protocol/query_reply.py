"""Reads Query's basic and full stat replies, for `conversations.query`.

A basic stat is seven fields in a fixed order. A full stat is a padding, pairs of key and value, an
empty key, a second padding, and the players' names. Every string ends in a NUL.
"""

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
    | {"server_engine", "whitelist", "game type", "pingstone"}
)
_KNOWN_KEY = re.compile(f"(?<![a-z_])(?:{'|'.join(sorted(_KNOWN_KEYS))})(?=\0)".encode())
# A basic stat has two fields of free text, the MOTD and the map, which could each be a key's name.
_KEYS_OF_A_FULL_STAT = 3
# Ten bytes that end in two NULs, or some word that does, or bytes that no name starts with.
_SECOND_PADDING = re.compile(
    rb"(?:.{8}\0\0|[^\0]{1,16}\0\0|\x01?player_\0)?[\0-\x20\xff]*", re.DOTALL
)
_KEY = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
# What follows the MOTD is more likely the rest of it, so it must look more like a key.
_KEY_AFTER_MOTD = re.compile(r"[a-z][a-z0-9_]{2,}")
_BASIC_STAT = re.compile(rb"(.*)\0(-?[0-9]++)\0(-?[0-9]++)\0(..)([^\0]*+)\0*+\Z", re.DOTALL)
_PLUGIN_VERSION = re.compile(r" (?=[vVb#]?[0-9])")


def decode_stat(body: bytes) -> Status:
    """Read what follows a reply's header. Some servers send the full stat whatever was asked."""
    warnings: list[str] = []
    if _is_full(body):
        values, sample = _read_full(body, warnings)
    else:
        values, sample = _read_basic(body, warnings), None
    software, plugins = _read_plugins(values.get("plugins"))
    is_bedrock = values.get("game_id") == "MINECRAFTPE"
    motd = values.get("hostname")
    status = Status(
        edition="bedrock" if is_bedrock else "java",
        via="query",
        motd=NO_MOTD if motd is None else read_text(motd, warnings, bedrock=is_bedrock),
        players=Players(
            lenient.digits(values.get("numplayers"), "numplayers", warnings),
            lenient.digits(values.get("maxplayers"), "maxplayers", warnings),
            sample,
        ),
        version=values.get("version") or None,
        software=software or values.get("server_engine") or None,
        plugins=plugins,
        map=values.get("map") or None,
        game_type=values.get("gametype") or values.get("game type") or None,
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
    # The fields are counted from the right, because the MOTD may hold NULs.
    match = _BASIC_STAT.match(body)
    if match and match[1].count(0) >= 2:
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


def _is_full(body: bytes) -> bool:
    """Servers put anything in a full stat's two paddings, so its keys are what tell it apart."""
    if body.startswith(FULL_START):
        return True
    return len(set(_KNOWN_KEY.findall(body))) >= _KEYS_OF_A_FULL_STAT


def _read_full(
    body: bytes, warnings: list[str]
) -> tuple[dict[str, str], tuple[Player, ...] | None]:
    pairs, names = _split_sections(body[_start_of_pairs(body) :])
    sample = None
    if names is None:
        warnings.append("the full stat has no player list")
    else:
        *terminated, unfinished = _strings(names)
        if unfinished:
            warnings.append("the player list is cut short")
        sample = tuple([Player(name) for name in terminated if name])
    fields = _strings(pairs)[:-1]
    values = dict(zip(fields[::2], fields[1::2], strict=False))
    if len(values) * 2 != len(fields) or not _KNOWN_KEYS.issuperset(values):
        values = _realign(fields, warnings)
    return values, sample


def _start_of_pairs(body: bytes) -> int:
    """Where the first padding ends. It usually has 11 bytes, whatever they are."""
    usual = len(FULL_START)
    first_known = _KNOWN_KEY.search(body)
    if body.startswith(FULL_START) or first_known is None:
        return usual
    starts_a_word = body[usual : usual + 1].isalpha() and not body[usual - 1 : usual].isalpha()
    starts_a_key = body[usual:].partition(b"\0")[0].decode("latin-1") in _KNOWN_KEYS
    return min(usual, first_known.start()) if starts_a_word or starts_a_key else first_known.start()


def _split_sections(body: bytes) -> tuple[bytes, bytes | None]:
    """The keys and values, and the players' names if there is such a section."""
    pairs, found, names = body.rpartition(PLAYERS_START)
    if found:
        return pairs, names
    # Without the usual padding to go by, the pairs end at the first empty key.
    fields = body.split(b"\0")
    end = _end_of_pairs(fields)
    pairs = b"".join(field + b"\0" for field in fields[: min(end, len(fields) - 1)])
    rest = b"\0".join(fields[end + 1 :])
    if not rest:
        return pairs, None
    return pairs, _SECOND_PADDING.sub(b"", rest.removesuffix(b"\0"), count=1)


def _end_of_pairs(fields: list[bytes]) -> int:
    # A NUL in the MOTD shifts the pairs after it, so counting starts at a key that is past it.
    places = [
        fields.index(key) for key in (b"hostname", b"numplayers", b"maxplayers") if key in fields
    ]
    end = max(places, default=0)
    while end < len(fields) and fields[end]:
        end += 2
    return end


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
    garbled = [key for key, value in values.items() if "\0" in value and key in _KNOWN_KEYS]
    if garbled:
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
    match = _PLUGIN_VERSION.search(entry)
    if match:
        return Plugin(entry[: match.start()], entry[match.end() :])
    name, _, last = entry.rpartition(" ")
    is_version = name and not (last.isalpha() and last.istitle())
    return Plugin(name, last) if is_version else Plugin(entry)
