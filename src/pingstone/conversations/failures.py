"""Turns what the operating system reports into errors that name a cause."""

import errno
from collections.abc import Iterable

from pingstone.errors import Error, LocalError, RefusedError, UnreachableError

# Windows has a second code for each of these.
_SHORTAGES = {
    getattr(errno, prefix + name)
    for name in ("EMFILE", "ENFILE", "ENOBUFS", "ENOMEM", "EADDRINUSE", "EADDRNOTAVAIL", "EAGAIN")
    for prefix in ("", "WSA")
    if hasattr(errno, prefix + name)
}
_MOST_TELLING_FIRST = (
    *("local", "rejected", "protocol", "closed", "proxy", "forbidden"),
    *("refused", "timeout", "unreachable", "dns", "address"),
)


# Timers are not exact, so only a request that is later than this shows that we were held up.
_HARMLESS_LATENESS = 0.05


class HeldUpError(LocalError):
    """This process was suspended or starved while it should have been talking to the server."""

    def __init__(self, *_: object) -> None:
        super().__init__("this process was too busy to give the server time to answer", "connect")


def held_up(asked_at: float, deadline: float) -> LocalError | None:
    """The error for a request that we could not even make before its deadline, if it was one."""
    return HeldUpError() if asked_at > deadline + _HARMLESS_LATENESS else None


def is_shortage(error: OSError) -> bool:
    """Whether this machine has run out of something, such as descriptors, ports or memory."""
    return error.errno in _SHORTAGES


def local_failure(error: OSError, step: str) -> LocalError:
    cause = f"this machine could not make the check: {error.strerror or error}"
    return LocalError(cause, step, errno=error.errno)


def socket_failure(error: OSError, where: str, step: str, advice: str) -> Error:
    """`advice` says what to try if the port is closed."""
    if isinstance(error, Error):
        return error  # The engine's caller forbade the dial, and has already said why.
    # Windows reports a closed UDP port as a reset.
    if isinstance(error, ConnectionRefusedError | ConnectionResetError):
        return RefusedError(f"nothing listens on {where}", step, advice)
    # On a machine without IPv6 there is no source address, which is no shortage of ours.
    lacks_ipv6 = error.errno == errno.EADDRNOTAVAIL and where.startswith("[")
    if is_shortage(error) and not lacks_ipv6:
        return local_failure(error, step)
    cause = f"cannot reach {where} ({error.strerror or error})"
    return UnreachableError(cause, step, "check the address", error.errno)


def most_telling(errors: Iterable[Error]) -> Error:
    """Of several tries at one protocol, the failure that says the most."""
    return min(errors, key=lambda error: _MOST_TELLING_FIRST.index(error.kind))


def unless_outdone(favourite: Error, other: Error) -> Error:
    """Of two protocols, the failure of the one we expected, unless only the other was answered."""
    if isinstance(other, HeldUpError) and favourite.step == "status":
        return favourite  # The server had our request in time, so a late fallback changes nothing.
    unanswered = favourite.kind in ("refused", "timeout", "unreachable", "dns")
    heard_something = other.kind in ("rejected", "protocol") and favourite.step != "status"
    return other if other.kind == "local" or (unanswered and heard_something) else favourite
