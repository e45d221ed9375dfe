"""Every way in which asking a server can fail. A report has the same as its `error.kind`.

Error                  an OSError
  AddressError         also a ValueError
  DNSError
  RefusedError
  UnreachableError
  TimedOutError        also a TimeoutError
  ClosedError
  ProtocolError
  RejectedError
  ProxyError
  ForbiddenError
  LocalError
"""

from typing import Any, ClassVar, Literal

from pingstone.text import Text, one_line

ErrorKind = Literal[
    "address",
    "dns",
    "refused",
    "unreachable",
    "timeout",
    "closed",
    "protocol",
    "rejected",
    "proxy",
    "forbidden",
    "local",
]

_LONGEST_QUOTE = 1000


class Error(OSError):
    """A failure, with its cause and the step at which it happened."""

    kind: ClassVar[ErrorKind]

    def __init__(self, message: str, step: str = "") -> None:
        # Messages quote servers and users and end up in logs, so control characters are removed.
        self.message = one_line(message)
        self.step = step
        super().__init__(self.message)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message, self.step), self.__dict__


class AddressError(Error, ValueError):
    """The address is malformed."""

    kind = "address"


class DNSError(Error):
    """The name does not resolve."""

    kind = "dns"


class RefusedError(Error):
    """The machine answered, and nothing listens on the port."""

    kind = "refused"


class UnreachableError(Error):
    """There is no route to the machine."""

    kind = "unreachable"


class TimedOutError(Error, TimeoutError):
    """The deadline passed."""

    kind = "timeout"


class ClosedError(Error):
    """The server hung up before its reply was complete."""

    kind = "closed"


class ProtocolError(Error):
    """What answered does not speak this protocol."""

    kind = "protocol"


class RejectedError(Error):
    """The server sent a message in place of its status."""

    kind = "rejected"
    reason: Text = Text()
    """The server's message, whole and with its colours."""


class ProxyError(Error):
    """The SOCKS proxy failed, or cannot carry this protocol."""

    kind = "proxy"


class ForbiddenError(Error):
    """The address is not public, and `public_only` is set."""

    kind = "forbidden"


class LocalError(Error):
    """Our own machine or its resolver failed, so nothing is known of the server."""

    kind = "local"


class ResolverTimeoutError(LocalError, TimeoutError):
    """The resolver was silent: a timeout, but one that says nothing of the server."""


def rejection(reason: Text, step: str) -> RejectedError:
    """The error for a server that sent the message `reason` in place of its status."""
    quote = reason.plain()[:_LONGEST_QUOTE]
    error = RejectedError(f"the server sent a message in place of its status: {quote}", step)
    error.reason = reason
    return error
