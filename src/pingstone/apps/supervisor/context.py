"""What the parts of one running server share."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.folder import StateFolder
from pingstone.apps.supervisor.layout import Layout
from pingstone.apps.supervisor.lifecycle import Lifecycle
from pingstone.results import Status


@dataclass
class Context:
    """`SupervisedServer` makes one, and gives it to its parts."""

    lifecycle: Lifecycle
    folder: StateFolder
    layout: Layout
    """It is replaced before each start and after each end."""
    last_status: Status | None
    log: logging.Logger
    """Its lines name the server."""
    act: Callable[[], None]
    """Carries out the life cycle's actions. Call it after reporting an event."""
    adjust_ports: Callable[[], Awaitable[None]]
    """Takes or frees our ports, as the phase calls for."""
    has_game_port: Callable[[], bool]
    """Whether a connection to the game's own port would reach us."""

    @property
    def config(self) -> Config:
        return self.lifecycle.config
