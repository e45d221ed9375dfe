"""Reads `server.properties` as the game does, for `serve`, the supervisor and `Admission`.

The rule is that a file with which the game starts must not stop us either. So a bad value gives
the game's default and a warning, and only what stops the game too raises `ValueError`.
"""

import re
from collections.abc import Mapping
from pathlib import Path

import javaproperties
import msgspec
import webencodings

from pingstone.address import JAVA_PORT
from pingstone.responder.files import read_file

FILE_NAME = "server.properties"

_LARGEST_FILE = 2**20
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,20}")


class ServerProperties(msgspec.Struct, frozen=True, kw_only=True):
    """The settings that bear on the server list, and on who may join."""

    host: str
    """Empty for every address."""
    port: int
    motd: str
    players_max: int
    level_name: str
    query: bool
    query_port: int | None
    """None if the file names none."""
    status: bool
    hide_players: bool
    online_mode: bool
    whitelist: bool
    accepts_transfers: bool
    enforces_secure_chat: bool
    contact: str
    """What 26.4 puts in its status for those who want to reach the operator."""
    connection_ids: frozenset[str]
    """The ids with which one may join 26.4. Empty admits everyone."""
    values: Mapping[str, str]
    """Every key of the file, with its text."""
    warnings: tuple[str, ...]


def read_properties(directory: Path, *, missing_ok: bool = False) -> ServerProperties:
    """Read a server's folder. Raises `ValueError`, naming the file and what is wrong with it."""
    path = directory / FILE_NAME
    data = read_file(path, _LARGEST_FILE, missing_ok=missing_ok)
    try:
        properties = parse_properties(data)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    warnings = tuple(f"{path}: {warning}" for warning in properties.warnings)
    return msgspec.structs.replace(properties, warnings=warnings)


def parse_properties(data: bytes) -> ServerProperties:
    """Interpret a file's bytes. No bytes at all give the game's defaults."""
    warnings: list[str] = []
    values = _TypedValues(javaproperties.loads(_decode(data, warnings)), warnings)
    port = values.number("server-port")
    if port is not None and not 0 <= port <= 0xFFFF:
        raise ValueError(f"server-port must be from 1 to 65535, not {port}")
    query = values.flag("enable-query", False)
    query_port = values.number("query.port")
    if query_port is not None and not 0 < query_port <= 0xFFFF:
        if query:
            warnings.append(f"query.port must be from 1 to 65535, not {query_port}; Query is off")
        query, query_port = False, None
    players_max = values.number("max-players")
    online_mode = values.flag("online-mode", True)
    ids = values.texts.get("allowed-connection-ids", "").split(",")
    return ServerProperties(
        host=values.word("server-ip"),
        port=JAVA_PORT if port is None else port,
        motd=values.texts.get("motd", "A Minecraft Server"),
        players_max=20 if players_max is None else players_max,
        level_name=values.texts.get("level-name", "world"),
        query=query,
        query_port=query_port,
        status=values.flag("enable-status", True),
        hide_players=values.flag("hide-online-players", False),
        online_mode=online_mode,
        # The default is true from 26.3 on, but the game writes every key at its first start.
        whitelist=values.flag("white-list", False),
        accepts_transfers=values.flag("accepts-transfers", False),
        enforces_secure_chat=values.flag("enforce-secure-profile", True) and online_mode,
        contact=values.texts.get("status-contact-details", ""),
        connection_ids=frozenset(filter(None, map(str.strip, ids))),
        values=values.texts,
        warnings=tuple(warnings),
    )


def _decode(data: bytes, warnings: list[str]) -> str:
    """The game reads UTF-8, and if that fails it reads the whole file again as Latin-1."""
    text: str
    try:
        text, encoding = webencodings.decode(data, "utf-8", errors="strict")
    except UnicodeDecodeError:
        warnings.append("it is not UTF-8, so it is read as Latin-1")
        return data.decode("latin-1")
    if encoding.name != "utf-8" or "\0" in text:
        warnings.append("it seems to be UTF-16, which the game cannot read; save it as UTF-8")
    return text


class _TypedValues:
    """Reads a file's texts as flags and numbers, and warns of those that are neither."""

    def __init__(self, texts: Mapping[str, str], warnings: list[str]) -> None:
        self.texts = texts
        self._warnings = warnings

    def word(self, key: str) -> str:
        text = self.texts.get(key, "")
        word = text.strip()
        if word and word != text:
            self._warnings.append(f"remove the space after {key}'s value; the game keeps it")
        return word

    def flag(self, key: str, default: bool) -> bool:
        if key not in self.texts:
            return default
        word = self.word(key)
        if word.lower() not in ("true", "false"):
            self._warnings.append(f"{key} must be true or false, not {word[:40]!r}; using false")
        return word.lower() == "true"

    def number(self, key: str) -> int | None:
        """None stands for the default."""
        word = self.word(key)
        if _WHOLE_NUMBER.fullmatch(word) and -(2**31) <= int(word) < 2**31:
            return int(word)
        if word:
            problem = f"{key} must be a whole number of 32 bits, not {word[:40]!r}"
            self._warnings.append(f"{problem}; using the default")
        return None
