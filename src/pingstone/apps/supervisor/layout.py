"""Where the game listens and where we do, from the server's folder and the operator's flags."""

import re
from pathlib import Path
from urllib.parse import urlencode

import msgspec

from pingstone.address import join_address
from pingstone.apps.supervisor.config import Config
from pingstone.responder.listing import Listing
from pingstone.responder.properties import FILE_NAME, read_properties
from pingstone.responder.settings import Ports, Source

_LOOPBACK_FOR = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
_PORT_ARGUMENT = re.compile(r" --port[ =](\d{1,5})\b")


class Layout(msgspec.Struct, frozen=True, kw_only=True):
    """One reading of the folder. It is read again before each start, as the game reads it."""

    our_ports: Ports
    server_ip: str
    """The address that the game binds. Empty is every address."""
    server_port: int
    world: Path
    listing: Listing
    """What to show until the game has given a status of its own."""
    connection_id: str | None
    """One that the game accepts, if it demands any."""
    warnings: tuple[str, ...]

    @property
    def relays(self) -> bool:
        """Whether we stay in front of the game, as opposed to handing the port over."""
        return self.our_ports.port != self.server_port

    @property
    def game_host(self) -> str:
        """Where to reach the game."""
        return _LOOPBACK_FOR.get(self.server_ip, self.server_ip)

    @property
    def status_address(self) -> str:
        address = join_address(self.game_host, self.server_port)
        if self.connection_id is None:
            return address
        return f"{address}?{urlencode({'_id': self.connection_id})}"


def read_layout(config: Config) -> Layout:
    """Raises `ValueError` for a folder with whose settings the game cannot be supervised."""
    directory = config.directory
    if not directory.is_dir():
        raise ValueError(f"{directory} is not a folder")
    properties = read_properties(directory, missing_ok=True)
    server_port = config.server_port or _port_in_command(config.command) or properties.port
    if not properties.status:
        raise ValueError(
            f"set enable-status=true in {directory / FILE_NAME}: "
            "only the game's status tells when it is ready, and who is on"
        )
    if not server_port:
        raise ValueError(f"set a server-port other than 0 in {directory / FILE_NAME}")

    port = server_port if config.port is None else config.port
    # Behind a relay, server-ip is often 127.0.0.1 to hide the game. That must not hide us too.
    default_host = properties.host if port == server_port else ""
    host = default_host if config.host is None else config.host
    settings = Source(directory, {"host": host, "port": port}).load(missing_ok=True)
    warnings = settings.warnings
    if settings.is_blank and config.server_port:
        warnings = ()  # A proxy has no server.properties, and we were told all that we need.
    return Layout(
        our_ports=settings.ports,
        server_ip=properties.host.strip("[]"),
        server_port=server_port,
        world=directory / properties.level_name,
        listing=settings.listing,
        connection_id=min(properties.connection_ids, default=None),
        warnings=warnings,
    )


def _port_in_command(command: tuple[str, ...]) -> int | None:
    """The game's own `--port N`, which overrides server.properties."""
    match = _PORT_ARGUMENT.search(" ".join(command))
    return int(match[1]) if match and int(match[1]) <= 0xFFFF else None
