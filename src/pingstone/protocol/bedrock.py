"""Reads Bedrock Edition's two kinds of status: RakNet's pong, and NetherNet's JSON."""

import re

from pingstone.conditions import with_condition
from pingstone.protocol import lenient
from pingstone.protocol.framing import MalformedError
from pingstone.protocol.services import OtherServiceError
from pingstone.results import NO_MOTD, Players, Status
from pingstone.text import read_text

MAGIC = bytes.fromhex("00ffff00fefefefefdfdfdfd12345678")
NETHERNET_PATH = "/v1/join"

_PONG_HEADER_SIZE = 33
_FIELDS = (
    *("edition", "motd", "protocol", "version", "online", "max"),
    *("server_id", "level", "game_mode", "game_mode_id", "port_v4", "port_v6"),
)
_SEPARATOR = re.compile(r"(?<!\\);")
# Our own responder declares its condition in one more field, after those that the game reads.
_DECLARATION = re.compile(r";pingstone=([a-z]+);?\Z")
_NUMBER = re.compile(r"-?[0-9]+")
_GAME_MODES = ("Survival", "Creative", "Adventure")
_NETHERNET_KEYS = frozenset({"protocol", "level", "players", "maxPlayers", "gameType"})


def encode_ping(serial: int, client_id: int) -> bytes:
    return b"\x01" + serial.to_bytes(8) + MAGIC + client_id.to_bytes(8)


def pong_serial(datagram: bytes) -> int | None:
    """The number that a pong echoes, or None if this is no pong."""
    if datagram[:1] == b"\x1c" and datagram[17:_PONG_HEADER_SIZE] == MAGIC:
        return int.from_bytes(datagram[1:9])
    return None


def decode_pong(datagram: bytes) -> Status:
    """Read a datagram that `pong_serial` has recognised. Its text is fields between semicolons."""
    size = int.from_bytes(datagram[_PONG_HEADER_SIZE : _PONG_HEADER_SIZE + 2])
    encoded = datagram[_PONG_HEADER_SIZE + 2 :]
    warnings = [] if size == len(encoded) else ["the pong's length is wrong"]
    if size > len(encoded):
        encoded = encoded[: encoded.rfind(b";") + 1]  # The last field may have lost digits.
    elif warnings and size not in (0, *lenient.character_counts(encoded.decode(errors="replace"))):
        encoded = encoded[:size]
    text = lenient.utf8(encoded.rstrip(b"\0"), warnings)
    if not text:
        warning = "the pong is empty: the server is up, but LAN visibility is probably off"
        return Status(edition="bedrock", via="raknet", warnings=(warning,))
    fields = [field.replace("\\;", ";") for field in _SEPARATOR.split(text)]
    raw = dict(zip(_FIELDS, _rejoin(fields, warnings), strict=False))
    status = Status(
        edition="bedrock",
        via="raknet",
        motd=read_text(raw["motd"], warnings, bedrock=True) if "motd" in raw else NO_MOTD,
        players=Players(
            lenient.digits(raw.get("online"), "the player count", warnings),
            lenient.digits(raw.get("max"), "the player limit", warnings),
        ),
        version=raw.get("version") or None,
        protocol=lenient.digits(raw.get("protocol"), "the protocol number", warnings),
        map=raw.get("level") or None,
        game_type=raw.get("game_mode") or None,
        _raw=raw,
        warnings=tuple(warnings),
    )
    declaration = _DECLARATION.search(text)
    return with_condition(status, declaration[1] if declaration else None)


def _rejoin(fields: list[str], warnings: list[str]) -> list[str]:
    """Undo the splits at semicolons that were part of the MOTD or of the level's name."""
    count = len(fields)
    # The MOTD ends where a protocol number, a version and two counts follow.
    ends = [
        index
        for index in range(2, len(fields) - 3)
        if all(_NUMBER.fullmatch(fields[index + offset]) for offset in (0, 2, 3))
    ]
    dotted = [index for index in ends if "." in fields[index + 1]]
    if dotted or (ends and not _NUMBER.fullmatch(fields[2])):
        end = (dotted or ends)[0]
        fields[1:end] = [";".join(fields[1:end])]
    modes = (index for index in range(8, len(fields)) if fields[index].title() in _GAME_MODES)
    # The level's name ends where a game mode follows.
    end = next(modes, 0)
    if end:
        fields[7:end] = [";".join(fields[7:end])]
    if len(fields) < count:
        warnings.append("the pong has an unescaped semicolon in a name")
    return fields


def decode_nethernet(body: bytes) -> Status:
    """Read the body of a 2xx response to `NETHERNET_PATH`."""
    if not body.strip():
        warning = "the reply is empty: the server is up, and says no more"
        return Status(edition="bedrock", via="nethernet", warnings=(warning,))
    warnings: list[str] = []
    try:
        document = lenient.load_json(body, warnings)
    except MalformedError:
        document = None
    if not isinstance(document, dict) or not _has_the_games_keys(document):
        raise OtherServiceError(
            "an HTTP server answered, but not with Bedrock's status", "nethernet"
        )
    name = lenient.string(document.get("name"), "name", warnings)
    mode = lenient.integer(document.get("gameType"), "gameType", warnings)
    declaration = lenient.mapping(document.get("pingstone"), "pingstone", warnings)
    status = Status(
        edition="bedrock",
        via="nethernet",
        motd=NO_MOTD if name is None else read_text(name, warnings, bedrock=True),
        players=Players(
            lenient.integer(document.get("players"), "players", warnings),
            lenient.integer(document.get("maxPlayers"), "maxPlayers", warnings),
        ),
        version=lenient.string(document.get("version"), "version", warnings),
        protocol=lenient.integer(document.get("protocol"), "protocol", warnings),
        map=lenient.string(document.get("level"), "level", warnings),
        game_type=_GAME_MODES[mode] if mode in (0, 1, 2) else None,
        _raw=document,
        warnings=tuple(warnings),
    )
    return with_condition(status, declaration.get("condition"))


def _has_the_games_keys(document: dict[str, object]) -> bool:
    """Any web service may have a `name` and a `version`, so those two together are not enough."""
    return not _NETHERNET_KEYS.isdisjoint(document) or document.keys() == {"name"}
