"""Reads the TOML file of `supervise --config`. Each error names its table and key."""

import asyncio
import re
import tomllib
from collections.abc import AsyncIterator, Callable, Collection, Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from pingstone._common.file_changes import edits
from pingstone.address import JAVA_PORT, parse_address
from pingstone.apps.supervisor.config import Config, Setup
from pingstone.apps.supervisor.controls import CONTROL_WORDS
from pingstone.apps.supervisor.layout import Layout, read_layout
from pingstone.apps.supervisor.routing import clean_pattern
from pingstone.responder.files import read_file
from pingstone.responder.logs import logger
from pingstone.text import one_line

_LARGEST_FILE = 2**20
# A name is typed on the console and names a folder, so it is kept plain.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")
_TYPES = {
    field.name: field.type for each in (Config, Setup) for field in msgspec.structs.fields(each)
} | {"directory": str, "servers": dict[str, dict[str, Any]]}

LISTENING_KEYS = ("host", "port", "require_proxy_protocol")
_TOP_KEYS = (*LISTENING_KEYS, "max_held", "max_running", "servers")
_ALWAYS_ON_KEYS = ("hosts", "address", "directory", "proxy_protocol", "max_held")
_SLEEPER_KEYS = (
    *("hosts", "directory", "proxy_protocol", "max_held", "idle", "on_start", "on_stop"),
    *("bedrock", "bedrock_port", "sleeping_message", "starting_message"),
)
_EXTERNAL_KEYS = (*_SLEEPER_KEYS, "address", "start", "stop", "start_grace")
_LOCAL_KEYS = (*_SLEEPER_KEYS, "command", "server_port", "stop_command", "kill_after")


def follow(path: Path, defaults: Mapping[str, Any]) -> tuple[Setup, AsyncIterator[Setup]]:
    """The file's setup now, or else a `ValueError`; and its setup after each good edit."""
    changes = edits([path])  # This comes first, so that no edit can fall before it.

    def load() -> Setup:
        setup = read_setup(path, defaults)
        _check_setup(setup)
        return setup

    async def later_setups() -> AsyncIterator[Setup]:
        async for _ in changes:
            try:
                yield await asyncio.to_thread(load)
            except ValueError as error:
                logger.error("keeping the last good settings: %s", one_line(str(error)))

    return load(), later_setups()


def read_setup(path: Path, defaults: Mapping[str, Any]) -> Setup:
    """The file's servers, with `defaults` for the keys that they lack. Raises `ValueError`."""
    data = read_file(path, _LARGEST_FILE)
    try:
        top = _read_keys(tomllib.loads(data.decode("utf-8-sig")), _TOP_KEYS, "at the top")
        tables, max_running = top.pop("servers", None), top.pop("max_running", None)
        if not tables:
            raise ValueError("it names no server; add a table such as [servers.survival]")
        shared = {**defaults, **top, "file": path.absolute()}
        if shared.get("port") is None:
            shared["port"] = JAVA_PORT
        servers = tuple(_read_server(name, table, shared) for name, table in tables.items())
    except UnicodeDecodeError:
        raise ValueError(f"{path}: it is not UTF-8; save it as that") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return Setup(servers, max_running)


def claims(config: Config, layout: Layout) -> Iterable[tuple[str, str]]:
    """What no other server may have, in words, each with the key that sets it."""
    for host in config.hosts:
        yield "hosts", f"the host {host}"
    if config.directory:
        yield "directory", f"the folder {config.directory.resolve()}"
    machine = "" if layout.is_local else f" of {layout.game_host.lower()}"
    yield "address" if config.address else "server_port", f"port {layout.server_port}{machine}"
    if layout.edition == "java" and layout.bedrock_port not in (None, 0, layout.server_port):
        yield "bedrock_port", f"port {layout.bedrock_port}"


def _check_setup(setup: Setup) -> None:
    """Read the servers' folders, and raise `ValueError` if one is unfit or two servers clash."""
    owners: dict[Hashable, str] = {}
    for config in setup.servers:
        where = f"{config.file}: [servers.{config.name}]"
        try:
            layout = read_layout(config)
        except ValueError as error:
            raise ValueError(f"{where} directory: {error}") from None
        if layout.edition == "java" and not config.hosts:
            raise ValueError(f'{where} hosts: give the names that players type, or ["*"]')
        if layout.edition == "bedrock" and config.hosts:
            raise ValueError(f"{where} hosts: Bedrock sends no host name, so leave this key out")
        if layout.edition == "bedrock" and (config.is_always_on or not layout.is_local):
            raise ValueError(f"{where} address: Bedrock cannot be relayed")
        can_hand_over = len(setup.servers) == 1 and config.command
        if layout.edition == "java" and not (layout.relays or can_hand_over):
            key = "address" if config.address else "server_port"
            raise ValueError(f"{where} {key}: {config.port} is our port; give the game another")
        for key, claim in claims(config, layout):
            if claim in owners:
                raise ValueError(f"{where} {key}: {claim} is taken by [servers.{owners[claim]}]")
            owners[claim] = config.name


def _read_server(name: str, table: dict[str, Any], shared: dict[str, Any]) -> Config:
    try:
        if not _NAME.fullmatch(name) or name in CONTROL_WORDS:
            raise ValueError("needs a name of letters, digits, - and _ that is no console word")
        if "command" in table:
            keys = _read_keys(table, _LOCAL_KEYS, "beside command")
            _require(keys, "command", "directory")
        elif "start" in table or "stop" in table:
            keys = _read_keys(table, _EXTERNAL_KEYS, "beside start and stop")
            _require(keys, "address", "start", "stop")
        else:
            keys = _read_keys(table, _ALWAYS_ON_KEYS, "without command, or start and stop")
            if "address" not in keys:
                raise ValueError("needs a command, or else an address")
        _interpret(keys, "hosts", lambda hosts: tuple(map(clean_pattern, hosts)))
        _interpret(keys, "address", lambda text: parse_address(text) and text)
        _interpret(keys, "directory", lambda text: shared["file"].parent / Path(text).expanduser())
    except ValueError as error:
        raise ValueError(f"[servers.{name}] {error}") from None
    return Config(**{**shared, "name": name, "hosts": (), **keys})


def _read_keys(table: dict[str, Any], known: Collection[str], place: str) -> dict[str, Any]:
    for key in table:
        if key not in known:
            problem = f"this key has no meaning {place}" if key in _TYPES else "unknown key"
            raise ValueError(f"{key}: {problem}; the keys here are {', '.join(sorted(known))}")
        _interpret(table, key, lambda value: msgspec.convert(value, _TYPES[key]))  # noqa: B023
    return table


def _interpret(keys: dict[str, Any], key: str, convert: Callable[[Any], Any]) -> None:
    if key in keys:
        try:
            keys[key] = convert(keys[key])
        except (ValueError, RuntimeError) as error:  # The second is for an unknown `~user`.
            raise ValueError(f"{key}: {error}") from None


def _require(keys: dict[str, Any], *names: str) -> None:
    for name in names:
        if not keys.get(name):
            raise ValueError(f"{name}: this kind of server needs it")
