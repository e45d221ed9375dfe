"""Where the game listens and where we do, from the server's folder and the operator's settings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self
from urllib.parse import urlencode

import msgspec

from pingstone.address import BEDROCK_PORT, JAVA_PORT, join_address, parse_address
from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.script_text import port_in_arguments, port_in_script, read_script
from pingstone.responder.listing import Listing
from pingstone.responder.properties import (
    FILE_NAME,
    ServerProperties,
    parse_properties,
    read_properties,
)
from pingstone.responder.settings import Ports, Source
from pingstone.results import Edition

_LOOPBACK_FOR = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "localhost": "127.0.0.1", "::": "::1"}
_BEDROCK_PROGRAMS = ("bedrock_server", "bedrock_server.exe")
_BEDROCK_IPV6_PORT = 19133


class Layout(msgspec.Struct, frozen=True, kw_only=True):
    """One reading of the folder. It is read again before each start, as the game reads it."""

    edition: Edition
    our_ports: Ports
    bedrock_port: int | None
    bedrock_ipv6_port: int | None = None
    """Bedrock Dedicated Server has a second port, for IPv6."""
    server_ip: str
    """The address that the game binds, or the host in its `address`. Empty is every address."""
    server_port: int
    is_local: bool
    """Whether the game shares this machine's ports with us."""
    world: Path
    listing: Listing
    """What to show until the game has given a status of its own."""
    connection_id: str | None
    """One that the game accepts, if it demands any."""
    warnings: tuple[str, ...]

    @property
    def relays(self) -> bool:
        """Whether we stay in front of the game, as opposed to handing the port over."""
        is_elsewhere = self.our_ports.port != self.server_port or not self.is_local
        return is_elsewhere and self.edition == "java"

    @property
    def shares_port(self) -> bool:
        """Whether NetherNet's requests come to Java's TCP port."""
        return self.edition == "java" and self.bedrock_port == self.our_ports.port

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

    def with_game_on(self, port: int) -> Self:
        return msgspec.structs.replace(self, server_port=port)


def read_layout(config: Config, game_command: Sequence[str] = ()) -> Layout:
    """Raises `ValueError` for a folder with whose settings the game cannot be supervised.

    `game_command` is how a start script last ran the game, if we have seen that.
    """
    directory = config.directory
    if directory and not directory.is_dir():
        raise ValueError(f"{directory} is not a folder")
    properties = read_properties(directory, missing_ok=True) if directory else parse_properties(b"")
    is_bedrock = _is_bedrock(directory, properties)
    server_ip, server_port = _where_game_listens(config, properties, is_bedrock, game_command)
    if not (properties.status or config.is_always_on):
        raise ValueError(
            f"set enable-status=true in {config.working_directory / FILE_NAME}: "
            "only the game's status tells when it is ready, and who is on"
        )
    if not server_port:
        raise ValueError(
            f"set a server-port other than 0 in {config.working_directory / FILE_NAME}"
        )
    if is_bedrock and not config.file and config.port not in (None, server_port):
        raise ValueError("Bedrock cannot be relayed; leave out --port, and set its server-port")

    is_local = config.address is None or _is_loopback(server_ip)
    port = server_port if config.port is None else config.port
    # Behind a relay, server-ip is often 127.0.0.1 to hide the game. That must not hide us too.
    hands_over = config.address is None and (port == server_port or is_bedrock)
    host = (server_ip if hands_over else "") if config.host is None else config.host
    settings = Source(directory, {"host": host, "port": port}).load(missing_ok=True)
    ports, listing, warnings = settings.ports, settings.listing, settings.warnings
    if settings.is_blank and (config.server_port or config.address):
        warnings = ()  # A proxy has no server.properties, and we were told all that we need.
    if config.address:
        ports = msgspec.structs.replace(ports, query=False, query_port=None)
        listing = listing if directory else replace(listing, motd=config.name)
    elif config.file and ports.query:
        # The shared port's number cannot serve every game's Query.
        ports = msgspec.structs.replace(ports, query_port=ports.query_port or server_port)

    bedrock_port = config.bedrock_port
    if bedrock_port is None and config.bedrock:
        bedrock_port = BEDROCK_PORT
    layout = Layout(
        edition="java",
        our_ports=ports,
        bedrock_port=None if config.is_always_on else bedrock_port,
        server_ip=server_ip,
        server_port=server_port,
        is_local=is_local,
        world=config.working_directory / properties.level_name,
        listing=listing,
        connection_id=min(properties.connection_ids, default=None),
        warnings=(*warnings, *_warn_of_proxy_check(config, properties)),
    )
    return _as_bedrock(layout, properties) if is_bedrock else layout


def _is_loopback(host: str) -> bool:
    return host in _LOOPBACK_FOR or host == "::1" or host.startswith("127.")


def _is_bedrock(directory: Path | None, properties: ServerProperties) -> bool:
    has_program = directory and any((directory / name).exists() for name in _BEDROCK_PROGRAMS)
    return bool(has_program) or "server-portv6" in properties.values


def _where_game_listens(
    config: Config, properties: ServerProperties, is_bedrock: bool, game_command: Sequence[str]
) -> tuple[str, int]:
    default_port = BEDROCK_PORT if is_bedrock else JAVA_PORT
    if config.address:
        address = parse_address(config.address)
        return address.host, address.port or default_port
    script = read_script(config.command, config.working_directory)
    port = config.server_port or port_in_arguments(config.command) or port_in_script(script)
    # A script can compute its port. Once it no longer names the option, the old one is stale.
    if not port and any(option in script for option in (" -p", "-port")):
        port = port_in_arguments(game_command)
    in_file = properties.port if "server-port" in properties.values else default_port
    return properties.host.strip("[]"), port or in_file


def _as_bedrock(layout: Layout, properties: ServerProperties) -> Layout:
    name = properties.values.get("server-name", "Dedicated Server")
    ipv6_port = properties.values.get("server-portv6", "").strip()
    return msgspec.structs.replace(
        layout,
        edition="bedrock",
        bedrock_port=layout.server_port,
        bedrock_ipv6_port=int(ipv6_port) & 0xFFFF if ipv6_port.isdecimal() else _BEDROCK_IPV6_PORT,
        world=layout.world.parent / "worlds" / layout.world.name,
        listing=replace(layout.listing, motd=name[:256]),
    )


def _warn_of_proxy_check(config: Config, properties: ServerProperties) -> list[str]:
    is_on = properties.values.get("prevent-proxy-connections", "").strip().lower() == "true"
    if not (is_on and properties.online_mode) or config.proxy_protocol:
        return []
    return [
        "prevent-proxy-connections is on, so the game may refuse a player who comes through us; "
        f"set it to false in {config.working_directory / FILE_NAME}"
    ]
