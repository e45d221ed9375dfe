"""What `pingstone serve` is to say and where: a server's folder, overridden by flags."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import javaproperties
import msgspec

from pingstone.address import JAVA_PORT
from pingstone.responder.icon import LARGEST_FILE, fit_icon
from pingstone.responder.listing import Listing

PROPERTIES, ICON = "server.properties", "server-icon.png"
_LARGEST_PROPERTIES = 2**20
_LISTING_FIELDS = (
    *("motd", "players", "players_online", "players_max", "version", "protocol"),
    *("map", "enforces_secure_chat"),
)


class Ports(msgspec.Struct, frozen=True):
    host: str
    port: int
    query: bool
    query_port: int | None


class Settings(msgspec.Struct, frozen=True):
    ports: Ports
    listing: Listing
    status: bool
    hide_players: bool


class Source(msgspec.Struct, frozen=True):
    directory: Path | None
    flags: Mapping[str, Any]
    """Those that were given, by the names of `Listing` and `Ports`."""

    def files(self) -> list[Path]:
        files = [self.directory / PROPERTIES, self.directory / ICON] if self.directory else []
        return [*files, self.flags["icon"]] if "icon" in self.flags else files

    def load(self) -> Settings:
        """Raises `ValueError`, naming the file and what is wrong with it."""
        values = _read_folder(self.directory) if self.directory else {}
        if "query_port" in self.flags:
            values["query"] = True
        values |= self.flags
        fields = {name: values[name] for name in _LISTING_FIELDS if name in values}
        query = values.get("query", False)
        return Settings(
            Ports(
                values.get("host", ""),
                values.get("port", JAVA_PORT),
                query,
                values.get("query_port") if query else None,
            ),
            Listing(**fields, icon=_read_icon(values["icon"]) if "icon" in values else None),
            values.get("status", True),
            values.get("hide_players", False),
        )


def _read(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limit:
        raise ValueError(f"{path} is larger than {limit // 2**20} MB")
    return data


def _read_icon(path: Path) -> bytes:
    data = _read(path, LARGEST_FILE)
    try:
        return fit_icon(data)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _read_folder(directory: Path) -> dict[str, Any]:
    path = directory / PROPERTIES
    data = _read(path, _LARGEST_PROPERTIES)
    try:
        values = _interpret(javaproperties.loads(data.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not in the UTF-8 encoding; save it as UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if (directory / ICON).exists():
        values["icon"] = directory / ICON
    return values


def _interpret(properties: Mapping[str, str]) -> dict[str, Any]:
    if not properties:
        raise ValueError("it has no settings")
    if any("\0" in key for key in properties):
        raise ValueError("it is not in the UTF-8 encoding; save it as UTF-8")

    def flag(key: str, default: bool) -> bool:
        return properties.get(key, str(default)).strip().lower() == "true"

    def number(key: str) -> int | None:
        text = properties.get(key, "").strip()
        try:
            return int(text) if text else None
        except ValueError:
            raise ValueError(f"{key} must be a whole number, not {text[:40]!r}") from None

    port, query_port = number("server-port"), number("query.port")
    if port is not None and not 0 <= port <= 0xFFFF:
        raise ValueError(f"server-port must be from 1 to 65535, not {port}")
    # As in the game, a Query port that is out of range turns Query off.
    query_port_is_usable = query_port is None or 0 < query_port <= 0xFFFF
    values = {
        "host": properties.get("server-ip", "").strip(),
        "port": port,
        "motd": properties.get("motd"),
        "players_max": number("max-players"),
        "map": properties.get("level-name"),
        "query": flag("enable-query", False) and query_port_is_usable,
        "query_port": query_port if query_port_is_usable else None,
        "status": flag("enable-status", True),
        "hide_players": flag("hide-online-players", False),
        "enforces_secure_chat": flag("enforce-secure-profile", True) and flag("online-mode", True),
    }
    return {name: value for name, value in values.items() if value is not None}
