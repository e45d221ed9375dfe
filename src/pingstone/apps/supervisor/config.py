"""What the operator asked for on the command line."""

from pathlib import Path

import msgspec

DEFAULT_IDLE = 600.0
DEFAULT_MAX_HELD = 100
SLEEPING_MESSAGE = "§7Sleeping. Join to wake it up."
STARTING_MESSAGE = "§eStarting up"


class Config(msgspec.Struct, frozen=True, kw_only=True):
    """The arguments of `pingstone supervise`, under the names of its flags."""

    directory: Path
    command: tuple[str, ...]
    idle: float = DEFAULT_IDLE
    host: str | None = None
    port: int | None = None
    server_port: int | None = None
    proxy_protocol: int | None = None
    require_proxy_protocol: bool = False
    bedrock: bool = False
    bedrock_port: int | None = None
    max_held: int = DEFAULT_MAX_HELD
    stop_command: str = "stop"
    kill_after: float | None = None
    on_start: str | None = None
    on_stop: str | None = None
    sleeping_message: str = SLEEPING_MESSAGE
    starting_message: str = STARTING_MESSAGE
