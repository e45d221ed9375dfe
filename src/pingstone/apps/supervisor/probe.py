"""Asks the game for its status, which is how we learn that it is ready and who is on."""

import errno
import socket
import sys

from pingstone.apps.supervisor.context import Context
from pingstone.apps.supervisor.layout import Layout
from pingstone.conversations import calls
from pingstone.errors import OUR_OWN_KINDS, Error, ProtocolError
from pingstone.net.asynchronous import run
from pingstone.responder.replies import DECLARATION_KEY
from pingstone.results import Status

_TIMEOUT, _QUICK_TIMEOUT = 5.0, 2.0


async def ask_game(context: Context, *, protocol: int | None = None, quick: bool = False) -> Status:
    """The status of a game that is ready. Raises `Error` for anything else.

    With a `protocol`, a game that hangs up is not asked again with another number.
    """
    layout = context.layout
    is_bedrock = layout.edition == "bedrock"
    call = calls.status(
        layout.status_address,
        bedrock=is_bedrock,
        timeout=_QUICK_TIMEOUT if quick or is_bedrock else _TIMEOUT,
        ping=False,
        protocol=None if is_bedrock else protocol,
        proxy_protocol=None if is_bedrock else context.config.proxy_protocol,
    )
    status = await run(call)
    players = status.players
    if status.via == "legacy" or (players.online is None and players.max is None):
        # Up to 1.19.3, a game that is still loading answers like this.
        raise ProtocolError("its status has no players", "status")
    # A server that is always on may be another supervisor, which wakes its own game.
    is_stand_in = DECLARATION_KEY in status.raw and status.condition != "running"
    if is_stand_in and not context.config.is_always_on:
        raise ProtocolError("a stand-in answers on its port", "status")
    return status


async def answers(context: Context) -> bool:
    """Whether a game that is ready has the port."""
    try:
        await ask_game(context, quick=True)
    except Error as error:
        # One that was ready under the last supervisor may only be lagging now.
        needs_no_status = context.config.is_always_on or context.lifecycle.memory.was_ready
        return needs_no_status and is_port_open(error)
    return True


def is_port_closed(error: Error) -> bool:
    """Whether no connection came about. A stopped container's name is often unknown, too."""
    has_failed_early = error.step in ("dns", "connect") or error.kind in ("refused", "unreachable")
    return has_failed_early and error.kind not in OUR_OWN_KINDS


def is_port_open(error: Error) -> bool:
    return error.kind not in OUR_OWN_KINDS and not is_port_closed(error)


def is_port_taken(layout: Layout) -> bool:
    """Whether anything on this machine has the game's port. This never keeps a game from it."""
    ip = layout.server_ip or "0.0.0.0"
    kinds = [socket.SOCK_STREAM, *([socket.SOCK_DGRAM] if layout.edition == "bedrock" else [])]
    try:
        for kind in kinds:
            with socket.socket(socket.AF_INET6 if ":" in ip else socket.AF_INET, kind) as sock:
                if kind == socket.SOCK_STREAM and sys.platform != "win32":
                    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                sock.bind((ip, layout.server_port))
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False


def players_online(status: Status) -> int | None:
    """The count, or None if it is missing or the status itself contradicts it."""
    online = status.players.online
    if online == 0 and status.players.names:
        return None
    return online
