"""A join, and the three answers to it: refuse, hold or forward.

These are internal. `serve --exit-on-join` and the supervisor give `DecidingResponder` a function
from a `JoinAttempt` to a `Decision`; the public `on_join` can only choose the words of a refusal.
"""

import asyncio
from collections.abc import Awaitable, Callable
from uuid import UUID

import msgspec

from pingstone.protocol.status import Handshake
from pingstone.responder.request import Request
from pingstone.results import Edition
from pingstone.text import Text


class JoinAttempt(msgspec.Struct, frozen=True):
    """All that is known of a player who is joining."""

    request: Request
    handshake: Handshake | None = None
    """None for Bedrock, and for a client from before 1.7."""
    player_id: UUID | None = None
    """The id that the client claims, which versions from 1.19.1 send."""
    opening: bytes = b""
    """The Handshake and Login Start frames, byte for byte, without any PROXY header."""

    @property
    def edition(self) -> Edition:
        return self.request.edition


class DetachedConnection(msgspec.Struct, frozen=True):
    """A connection that the responder has let go of.

    It has no deadline, counts against no cap, and outlives the responder. Reading is paused: its
    new owner calls `transport.set_protocol`, and then `transport.resume_reading`.
    """

    transport: asyncio.Transport
    request: Request
    opening: bytes
    """The frames that the responder read, without any PROXY header."""
    unread: bytes
    """What arrived after `opening`. A real server must be sent both."""
    local: tuple[str, int]
    """The IP address and port that the client reached us on."""
    input_ended: bool
    """Whether the client has already closed its sending side."""
    attempt: JoinAttempt | None = None
    """None if this is a list ping and not a join."""


class Refuse(msgspec.Struct, frozen=True):
    """Tell the player this, or by default the responder's `join_message`, and hang up."""

    message: str | Text | None = None


class Detach(msgspec.Struct, frozen=True):
    """Give the connection to `take`, which is not called if the connection is lost first.

    A Bedrock join cannot be detached, and is refused instead.
    """

    take: Callable[[DetachedConnection], None]


class Hold(Detach, frozen=True):
    """Keep the player waiting for a server that is not ready."""


class Forward(Detach, frozen=True):
    """Pass the client on to a running server. A listing function may also answer a ping so."""


Decision = Refuse | Hold | Forward
JoinDecider = Callable[[JoinAttempt], Decision | Awaitable[Decision]]
