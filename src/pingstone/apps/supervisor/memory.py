"""The part of a server's state that outlasts its supervisor, as `state.json`."""

import secrets
from enum import StrEnum, auto

import msgspec


class Phase(StrEnum):
    """Where the game is in its cycle. The top of `lifecycle` describes each phase."""

    ASLEEP = auto()
    PREPARING = auto()
    STARTING = auto()
    RUNNING = auto()
    STOPPING = auto()
    FINISHING = auto()
    EXITED = auto()


WITH_GAME = (Phase.STARTING, Phase.RUNNING, Phase.STOPPING)


class Mode(StrEnum):
    """The operator's standing order. The values are the words that they type."""

    AUTO = "auto"
    KEEP_UP = "keep-up"
    KEEP_DOWN = "keep-down"


class Setback(StrEnum):
    """Why a server that is not running may not be woken by a join."""

    START_FAILED = auto()
    START_HOOK_FAILED = auto()
    STOP_HOOK_FAILED = auto()
    SLOW_STOP = auto()


class Memory(msgspec.Struct, kw_only=True):
    """What a new supervisor needs to know, and `--send` watches. 1.1 wrote the first three."""

    mode: Mode = Mode.AUTO
    phase: Phase = Phase.ASLEEP
    start_seconds: float | None = None
    """How long the last start took."""
    step: int = 0
    """Counts the changes of phase. It names a phase's command, so that none is run twice."""
    was_ready: bool = False
    """Whether the present game has ever given a status with `players`."""
    is_paused: bool = False
    """Whether `--while-down` has asked for the game to stay down."""
    trouble: Setback | None = None
    has_failed: bool = False
    """Whether the last game's outcome was `failed`."""
    is_unsaved: bool = False
    """Whether the last game that opened the world may not have finished saving it."""
    game_command: tuple[str, ...] = ()
    """The command line of the game itself, as our last start script ran it."""
    source_key: str = msgspec.field(default_factory=secrets.token_hex)
    """The secret from which `sources` makes its addresses."""

    def __post_init__(self) -> None:
        if self.step == 0:  # 1.1 did not record this, and nearly every game that it stopped was.
            self.was_ready = self.phase in (Phase.RUNNING, Phase.STOPPING)
