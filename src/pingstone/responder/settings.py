"""What `serve` and the supervisor say, and where: a server's folder, overridden by flags."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from pingstone.responder.files import read_file
from pingstone.responder.icon import LARGEST_FILE, fit_icon
from pingstone.responder.listing import Listing
from pingstone.responder.properties import (
    FILE_NAME,
    ServerProperties,
    parse_properties,
    read_properties,
)
from pingstone.text import well_formed

_SERVER_ICON, _WORLD_ICON = "server-icon.png", "icon.png"
_LISTING_FLAGS = (
    *("motd", "players", "players_online", "players_max", "version", "protocol"),
    *("map", "condition"),
)
# Far more than the list shows, and short enough to fit in a status however it is styled.
_CUT_LENGTH = 256


class Ports(msgspec.Struct, frozen=True):
    """Where to listen, by the names of `Responder`'s arguments."""

    host: str
    port: int
    query: bool
    query_port: int | None


class Settings(msgspec.Struct, frozen=True):
    """The result of one reading of a `Source`."""

    ports: Ports
    listing: Listing
    status: bool
    """Whether to answer the server list at all."""
    hide_players: bool
    warnings: tuple[str, ...] = ()
    """What was wrong in the folder, and what is used instead."""
    is_blank: bool = False
    """Whether `server.properties` holds no settings, as when it is being rewritten."""


class Source(msgspec.Struct, frozen=True):
    """A server's folder, if there is one, and the flags that override it."""

    directory: Path | None
    flags: Mapping[str, Any]
    """Those that were given, by the names of `Listing` and `Ports`."""

    def files(self) -> list[Path]:
        """The files whose edits call for a new `load`."""
        files = []
        if self.directory:
            files += [self.directory / FILE_NAME, self.directory / _SERVER_ICON]
        if "icon" in self.flags:
            files.append(self.flags["icon"])
        return files

    def load(self, *, missing_ok: bool = False) -> Settings:
        """Raises `ValueError` for a bad flag, or for a folder with which the game cannot start."""
        if self.directory:
            properties = read_properties(self.directory, missing_ok=missing_ok)
        else:
            properties = parse_properties(b"")
        warnings = list(properties.warnings)
        is_blank = self.directory is not None and not properties.values
        if is_blank:
            warnings.append(f"{self.files()[0]}: it has no settings; using the game's defaults")
        listing = self._listing(properties, warnings)
        return Settings(
            ports=self._ports(properties),
            listing=listing,
            status=self.flags.get("status", properties.status),
            hide_players=properties.hide_players,
            warnings=tuple(warnings),
            is_blank=is_blank,
        )

    def _ports(self, properties: ServerProperties) -> Ports:
        flags = self.flags
        query = flags.get("query", properties.query or "query_port" in flags)
        return Ports(
            host=flags.get("host", properties.host),
            port=flags.get("port", properties.port),
            query=query,
            query_port=flags.get("query_port", properties.query_port) if query else None,
        )

    def _listing(self, properties: ServerProperties, warnings: list[str]) -> Listing:
        if "icon" in self.flags:
            icon: bytes | None = _read_icon(self.flags["icon"])
        else:
            icon = self._folder_icon(properties, warnings)
        from_folder: dict[str, Any] = {
            "players_max": properties.players_max,
            "map": properties.level_name,
            "enforces_secure_chat": bool(self.directory) and properties.enforces_secure_chat,
        }
        if properties.contact:
            from_folder["extra"] = {"contact": well_formed(properties.contact[:_CUT_LENGTH])}
        from_flags = {name: self.flags[name] for name in _LISTING_FLAGS if name in self.flags}
        listing = Listing(**(from_folder | from_flags), icon=icon)
        if "motd" in from_flags:
            return listing
        try:
            return replace(listing, motd=properties.motd)
        except ValueError as error:
            warnings.append(f"{self.files()[0]}: {error}; using the start of the MOTD")
            return replace(listing, motd=properties.motd[:_CUT_LENGTH])

    def _folder_icon(self, properties: ServerProperties, warnings: list[str]) -> bytes | None:
        """As in the game: `server-icon.png`, or else the world's icon, and none if it is broken."""
        if self.directory is None:
            return None
        paths = self.directory / _SERVER_ICON, self.directory / properties.level_name / _WORLD_ICON
        try:
            path = next(filter(Path.is_file, paths), None)
            return _read_icon(path) if path else None
        except (OSError, ValueError) as error:
            warnings.append(f"{error}; using no icon")
            return None


def _read_icon(path: Path) -> bytes:
    data = read_file(path, LARGEST_FILE)
    try:
        return fit_icon(data)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
