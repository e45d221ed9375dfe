"""Asks the game for its status, which is how we learn that it is ready and who is on."""

from pingstone.apps.supervisor.layout import Layout
from pingstone.conversations import calls
from pingstone.errors import ProtocolError
from pingstone.net.asynchronous import run
from pingstone.results import Status

_TIMEOUT = 5.0


async def ask_game(layout: Layout, proxy_protocol: int | None) -> Status:
    """The status of a game that is ready. Raises `Error` for anything else."""
    status = await run(
        calls.status(
            layout.status_address, timeout=_TIMEOUT, ping=False, proxy_protocol=proxy_protocol
        )
    )
    players = status.players
    if status.via != "status" or (players.online is None and players.max is None):
        # Up to 1.19.3, a game that is still loading answers like this.
        raise ProtocolError("its status has no players", "status")
    return status


def players_online(status: Status) -> int | None:
    """The count, or None if it is missing or the status itself contradicts it."""
    online = status.players.online
    if online == 0 and status.players.names:
        return None
    return online
