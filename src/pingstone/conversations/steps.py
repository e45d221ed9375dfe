"""What a conversation can ask of its driver.

Times are seconds on the driver's clock. A step that fails throws its `OSError` into the
conversation. Links and children end with the conversation that made them, except that a child
which returns leaves its links to its parent.
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Literal, NewType, Protocol, TypeVar

import msgspec

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

Link = NewType("Link", object)
"""A socket, which a conversation can only hand back in a step."""


class Step(msgspec.Struct, frozen=True):
    """One request from a conversation. Each kind says what the driver gives back for it.

    The frequent kinds have `gc=False`, which makes them cheaper. A kind that holds a task, a
    conversation or a callback must not, because a cycle through it would never be freed.
    """


Conversation = Generator[Step, Any, T]


class Child(Protocol[T_co]):
    """A conversation that runs beside the one that started it."""

    done: bool

    def result(self) -> T_co:
        """What it returned or raised, once it has finished."""


class Now(Step, frozen=True):
    """Gives the time at which the last step ended: just before a send, or just after a read."""


NOW = Now()


class UnixTime(Step, frozen=True):
    """Gives the time that people read, to the millisecond."""


UNIX_TIME = UnixTime()


class Records(msgspec.Struct, frozen=True, gc=False):
    """The outcome of a look-up."""

    outcome: Literal["found", "missing", "failed", "unavailable"]
    """`failed` is the domain's fault, `unavailable` our resolver's."""
    found: tuple[tuple[str, int], ...] = ()
    """(target, port) for SRV; (IP address, 0) for a host."""
    detail: str = ""


OnAnswer = Callable[[Records | None, float], None]
"""In a resolver, takes the records or None for silence, and for how many seconds they hold."""


class LookUp(Step, frozen=True, gc=False):
    """Gives `Records`, or None if the resolver is still silent at `until`."""

    kind: Literal["srv", "host"]
    name: str
    name_server: str | None
    until: float


class Connect(Step, frozen=True, gc=False):
    """Connects over TCP, and at once sends `request` if there is one.

    Gives the `Link` and the time of sending, or None if there is no answer by `until`.
    """

    ip: str
    port: int
    until: float
    request: bytes = b""


class OpenDatagrams(Step, frozen=True):
    """Gives a UDP `Link` that hears this peer alone, and sends from `source` if that is set."""

    ip: str
    port: int
    source: str | None = None


class JoinGroup(Step, frozen=True):
    """Gives a UDP `Link` that hears a multicast group."""

    group: str
    port: int
    interface: str


class Send(Step, frozen=True, gc=False):
    """Writes in one piece, and gives the time. Our requests are small, so this never waits."""

    link: Link
    data: bytes


class Receive(Step, frozen=True, gc=False):
    """Gives the next bytes or datagram, b"" at the end of a stream, or None at `until`."""

    link: Link
    until: float


class ReceiveFrom(Step, frozen=True):
    """Gives (datagram, sender), or None at `until`."""

    link: Link
    until: float


class Discard(Step, frozen=True):
    """Drops the datagrams that have already arrived."""

    link: Link


class LocalEndpoint(Step, frozen=True):
    """Gives the (IP address, port) of our end."""

    link: Link


class Keep(Step, frozen=True):
    """Lets a link outlive the conversation. Whoever holds it must close it."""

    link: Link


class Close(Step, frozen=True):
    """Closes a link before the conversation ends."""

    link: Link


class CloseAll(Step, frozen=True):
    """Closes every link and cancels every child so far, for a fresh start."""


class LoadTrust(Step, frozen=True):
    """Gives an `ssl.SSLContext` with the system's certificates, or None at `until`."""

    until: float


class Start(Step, frozen=True):
    """Gives a `Child`.

    With `head_start`, the driver may keep the parent waiting until that time, or until the child
    has finished if that is sooner.
    """

    conversation: Conversation[Any]
    head_start: float | None = None


class Wait(Step, frozen=True):
    """Gives one of the children that has finished, or None at `until`. With none, it is a sleep."""

    children: Sequence[Child[Any]]
    until: float


class Cancel(Step, frozen=True):
    """Ends a child, and closes its links."""

    child: Child[Any]


class Park(Step, frozen=True):
    """Hands a function to `enlist`, waits until it is called, and gives that call's argument."""

    enlist: Callable[[Callable[[object], None]], object]
