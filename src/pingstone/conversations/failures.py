"""Turns what the operating system reports into errors that name a cause."""

import errno
from collections.abc import Iterable

from pingstone.errors import Error, LocalError, RefusedError, UnreachableError

# These say that this machine has run out of something. Windows has a second code for each.
_OUR_OWN = {
    getattr(errno, prefix + name)
    for name in ("EMFILE", "ENFILE", "ENOBUFS", "ENOMEM", "EADDRINUSE", "EADDRNOTAVAIL", "EAGAIN")
    for prefix in ("", "WSA")
    if hasattr(errno, prefix + name)
}
_MOST_TELLING_FIRST = (
    *("local", "rejected", "protocol", "closed", "proxy", "forbidden"),
    *("refused", "timeout", "unreachable", "dns", "address"),
)


HELD_UP = "this process was too busy to give the server time to answer"
# Timers are not exact, so only a request that is later than this shows that we were held up.
_HARMLESS_LATENESS = 0.05


def held_up(asked_at: float, deadline: float) -> LocalError | None:
    """The error for a request that we could not even make before its deadline, if it was one."""
    return LocalError(HELD_UP, "connect") if asked_at > deadline + _HARMLESS_LATENESS else None


def local_failure(error: OSError, step: str) -> LocalError:
    return LocalError(f"this machine could not make the check: {error.strerror or error}", step)


def socket_failure(error: OSError, where: str, step: str, advice: str) -> Error:
    """`advice` says what to try if the port is closed."""
    if isinstance(error, Error):
        return error  # The engine's caller forbade the dial, and has already said why.
    # Windows reports a closed UDP port as a reset.
    if isinstance(error, ConnectionRefusedError | ConnectionResetError):
        return RefusedError(f"nothing listens on {where}; {advice}", step)
    # On a machine without IPv6 there is no source address, which is no shortage of ours.
    lacks_ipv6 = error.errno == errno.EADDRNOTAVAIL and where.startswith("[")
    if error.errno in _OUR_OWN and not lacks_ipv6:
        return local_failure(error, step)
    reason = error.strerror or error
    return UnreachableError(f"cannot reach {where} ({reason}); check the address", step)


def most_telling(errors: Iterable[Error]) -> Error:
    """Of several tries at one protocol, the failure that says the most."""
    return min(errors, key=lambda error: _MOST_TELLING_FIRST.index(error.kind))


def unless_outdone(favourite: Error, other: Error) -> Error:
    """Of two protocols, the failure of the one we expected, unless only the other was answered."""
    if other.message == HELD_UP and favourite.step == "status":
        return favourite  # The server had our request in time, so a late fallback changes nothing.
    unanswered = favourite.kind in ("refused", "timeout", "unreachable", "dns")
    heard_something = other.kind in ("rejected", "protocol") and favourite.step != "status"
    return other if other.kind == "local" or (unanswered and heard_something) else favourite
