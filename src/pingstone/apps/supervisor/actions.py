"""What the life cycle asks its server to do."""

from collections.abc import Hashable
from enum import Enum, auto

import msgspec


class Reason(Enum):
    """Why a player is turned away."""

    TOO_MANY_HELD = auto()
    CANNOT_BE_HELD = auto()
    KEPT_DOWN = auto()
    PAUSED = auto()
    BACKING_OFF = auto()
    GAME_FAILED = auto()
    STOP_HOOK_FAILED = auto()
    HUNG = auto()
    NO_ROOM = auto()
    AWAY = auto()
    SHUTTING_DOWN = auto()


class RunStartHook(msgspec.Struct, frozen=True):
    """Run the operator's `--on-start` command, and then call `hook_ended`."""

    woken_by: str
    """The name of the player who woke the server, or empty."""


class StartGame(msgspec.Struct, frozen=True):
    """Start the game. Call `game_ended` when it has ended, or if it cannot start."""


class AskGameToStop(msgspec.Struct, frozen=True):
    """Ask the game to save and end. Call `stop_not_delivered` if it cannot be asked yet."""

    why: str


class KillGame(msgspec.Struct, frozen=True):
    """End the game by force. This happens only if the operator has set a time for it."""


class RunStopHook(msgspec.Struct, frozen=True):
    """Run the operator's `--on-stop` command, and then call `hook_ended`."""

    failed: bool
    """Whether the game ended without being asked to, or died while it saved."""


class Admit(msgspec.Struct, frozen=True):
    """Connect this player to the game."""

    player: Hashable


class TurnAway(msgspec.Struct, frozen=True):
    """Tell this player why they cannot play, and close their connection."""

    player: Hashable
    reason: Reason


class ReportDelay(msgspec.Struct, frozen=True):
    """Log that the current phase is taking long."""

    seconds: float


Action = (
    RunStartHook
    | StartGame
    | AskGameToStop
    | KillGame
    | RunStopHook
    | Admit
    | TurnAway
    | ReportDelay
)
