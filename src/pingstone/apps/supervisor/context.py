"""What the parts of a running supervisor share."""

from collections.abc import Callable
from dataclasses import dataclass

from pingstone.apps.supervisor.config import Config
from pingstone.apps.supervisor.folder import StateFolder
from pingstone.apps.supervisor.layout import Layout
from pingstone.apps.supervisor.lifecycle import Lifecycle
from pingstone.apps.supervisor.messages import Messages
from pingstone.apps.supervisor.processes import Children


@dataclass
class Context:
    """`Supervisor` makes one, and gives it to `Clients`, `Listeners` and `GameRunner`."""

    config: Config
    folder: StateFolder
    layout: Layout
    """It is replaced before each start and after each end."""
    lifecycle: Lifecycle
    messages: Messages
    children: Children
    act: Callable[[], None]
    """Carries out the life cycle's actions. Call it after reporting an event."""
