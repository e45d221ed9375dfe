"""What the runner needs of a game, whoever runs it."""

from collections.abc import Hashable, Set
from enum import Enum, auto
from typing import Protocol

import msgspec

from pingstone.errors import Error


class Sighting(Enum):
    """What a look at the game has found."""

    PRESENT = auto()
    RELAUNCHED = auto()
    """It has ended, and another has taken its place."""
    ONLY_SCRIPT = auto()
    """It has ended, and its start script is still at work."""
    STOP_IGNORED = auto()
    GONE = auto()


class Ending(msgspec.Struct, frozen=True):
    """How a game ended."""

    is_clean: bool
    """False if there is a sign that it did not finish saving."""
    description: str
    last_lines: tuple[str, ...] = ()


class Game(Protocol):
    """One run of a game. `start` it, or else `find` it and `attach` to it; at its end, `finish`."""

    @property
    def is_ours(self) -> bool:
        """Whether a supervisor started it, as opposed to someone by hand."""

    @property
    def can_stop(self) -> bool: ...

    def may_exist(self) -> bool:
        """A look that is cheap enough for a sleeping server. If it says so, call `find`."""

    async def find(self) -> bool:
        """Whether there is a game already. This changes nothing."""

    def attach(self) -> None: ...

    async def start(self) -> None:
        """Raises `OSError` or `ValueError` with the reason why it cannot start."""

    async def look(self) -> Sighting: ...

    async def polled(self, error: Error | None) -> None:
        """Note how a request for its status went."""

    async def connections(self) -> Set[Hashable]:
        """Its open connections, if we can see them."""

    async def ask_to_stop(self) -> bool:
        """False if it is still starting, and there is no safe way to ask yet."""

    def send(self, line: bytes) -> bool:
        """Type a line on its console. False if we have none."""

    async def kill(self) -> None: ...

    async def finish(self) -> Ending: ...

    def close(self) -> None:
        """Remove its files, once its ending is saved."""
