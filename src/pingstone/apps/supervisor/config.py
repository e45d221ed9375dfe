"""What the operator asked for, with flags or in a file."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

DEFAULT_IDLE = 600.0
DEFAULT_MAX_HELD = 100
SLEEPING_MESSAGE = "§7Sleeping. Join to wake it up."
STARTING_MESSAGE = "§eStarting up"

Duration = Annotated[float, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(ge=1)]
Port = Annotated[int, msgspec.Meta(ge=0, le=0xFFFF)]


class Pace(msgspec.Struct, frozen=True, kw_only=True):
    """The waits, in seconds, that the operator cannot set. Tests shorten them."""

    tick: float = 0.5
    """Between looks at the clock, the ports and the lines from `--send`."""
    process_poll: float = 0.1
    quick_poll: float = 0.25
    """The least time between requests for the status, while they cost the game nothing."""
    loading_poll: float = 2.0
    """The same while the game turns them away, because Forge logs each."""
    slow_poll: float = 5.0
    """The most time between them. The game brings its status up to date this often."""
    first_back_off: float = 2.0
    repeat_stop: float = 10.0
    """A game that still answers this long after it was asked to stop is asked again."""
    patience: float = 30.0
    """A step that takes longer than this is reported."""
    login: float = 35.0
    """The game ends a login after 30 s, so an older connection is a player's."""
    throttle: float = 4.5
    """Paper allows one login from an address in 4 s, and Velocity one in 3 s."""
    keep_alive: float = 5.0
    """Between the requests that keep a held client waiting."""
    longest_silence: float = 25.0
    """A client gives up after 30 s without a byte, so one that we cannot write to is told now."""
    stall: float = 120.0
    """How long one side of a relay may refuse to read."""


class Config(msgspec.Struct, frozen=True, kw_only=True):
    """One server's settings, under the names of the flags and of the file's keys."""

    name: str = ""
    """The name of its table. It is empty without a file."""
    hosts: tuple[str, ...] = ("*",)
    directory: Path | None = None
    command: tuple[str, ...] = ()
    address: str | None = None
    start: str | None = None
    stop: str | None = None
    start_grace: Duration = 300.0
    """How long a game that something else runs may give no status before we count it as gone."""
    idle: Duration = DEFAULT_IDLE
    host: str | None = None
    port: Port | None = None
    server_port: Annotated[int, msgspec.Meta(ge=1, le=0xFFFF)] | None = None
    proxy_protocol: Literal[1, 2] | None = None
    require_proxy_protocol: bool = False
    bedrock: bool = False
    bedrock_port: Port | None = None
    max_held: Count = DEFAULT_MAX_HELD
    stop_command: str = "stop"
    kill_after: Duration | None = None
    on_start: str | None = None
    on_stop: str | None = None
    sleeping_message: str = SLEEPING_MESSAGE
    starting_message: str = STARTING_MESSAGE
    file: Path | None = None
    """The file that these settings came from."""
    pace: Pace = Pace()

    @property
    def is_always_on(self) -> bool:
        return self.address is not None and self.start is None

    @property
    def working_directory(self) -> Path:
        """Where its commands run."""
        return self.directory or (self.file.parent if self.file else Path())

    @property
    def state_path(self) -> Path:
        """Our folder. The folder of a game that something else runs may be closed to us."""
        if self.file and self.address:
            return self.file.parent / ".pingstone" / self.file.stem / self.name
        return self.working_directory / ".pingstone"


class Setup(msgspec.Struct, frozen=True):
    """All the servers of one supervisor. They agree on `host`, `port` and the PROXY header."""

    servers: tuple[Config, ...]
    max_running: Count | None = None
