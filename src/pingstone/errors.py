"""Every way in which asking a server can fail. A report has the same as its `error.kind`.

Each is also the standard error that a socket would raise, so existing `except` clauses catch it:

    Error                  an OSError
      AddressError         a ValueError
      DNSError             a socket.gaierror
      RefusedError         a ConnectionRefusedError
      UnreachableError     a ConnectionError
      TimedOutError        a TimeoutError
      ClosedError          a ConnectionError
      ProtocolError
      RejectedError
      ProxyError           a ConnectionError
      ForbiddenError
      LocalError
"""

from errno import ECONNREFUSED, EHOSTUNREACH, ETIMEDOUT
from socket import EAI_NONAME, gaierror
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

OUR_OWN_KINDS: frozenset[ErrorKind] = frozenset({"local", "proxy"})
"""The failures that are on our side. After one of them the server is unknown, and not down."""

ANSWERED_KINDS: frozenset[ErrorKind] = frozenset({"refused", "closed", "protocol", "rejected"})
"""The failures in which the server's machine was heard from."""

_LONGEST_QUOTE = 1000


class Error(OSError):
    """A failure, with its cause and the step at which it happened.

    Branch on the class or on `kind`. Messages may be reworded.

    Example:
        ```python
        try:
            pingstone.status("not an address")
        except pingstone.Error as error:
            print(error.kind, error.cause)
        ```
    """

    kind: ClassVar[ErrorKind]
    """One word for the class, such as `refused` or `timeout`."""
    _usual_errno: ClassVar[int | None] = None

    def __init__(
        self, cause: str, step: str = "", advice: str | None = None, errno: int | None = None
    ) -> None:
        # A cause may quote a server or a user and end up in a log, so it loses control characters.
        self.cause = one_line(cause)
        """What went wrong."""
        self.advice = advice
        """What to try, if there is anything to suggest."""
        self.message = f"{self.cause}; {advice}" if advice else self.cause
        """The cause and the advice as one line."""
        self.step = step
        """How far the check got, such as `dns`, `connect` or `status`."""
        super().__init__(self.message)
        self.errno = errno or self._usual_errno
        """The number that a socket's own error would have, if there is one."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cause, self.step, self.advice, self.errno), self.__dict__


class AddressError(Error, ValueError):
    """The address is malformed."""

    kind = "address"


class DNSError(Error, gaierror):
    """The name does not resolve."""

    kind = "dns"
    _usual_errno = EAI_NONAME


class RefusedError(Error, ConnectionRefusedError):
    """The machine answered, and nothing listens on the port."""

    kind = "refused"
    _usual_errno = ECONNREFUSED


class UnreachableError(Error, ConnectionError):
    """There is no route to the machine."""

    kind = "unreachable"
    _usual_errno = EHOSTUNREACH


class TimedOutError(Error, TimeoutError):
    """The deadline passed."""

    kind = "timeout"
    _usual_errno = ETIMEDOUT


class ClosedError(Error, ConnectionError):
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


class ProxyError(Error, ConnectionError):
    """The SOCKS proxy failed, or cannot carry this protocol, so nothing is known of the server."""

    kind = "proxy"


class ForbiddenError(Error):
    """The address is not public, and `public_only` is set."""

    kind = "forbidden"


class LocalError(Error):
    """Our own machine or its resolver failed, so nothing is known of the server."""

    kind = "local"


class ResolverTimeoutError(LocalError, TimeoutError):
    """The resolver was silent: a timeout, but one that says nothing of the server."""

    _usual_errno = ETIMEDOUT


def rejection(reason: Text, step: str) -> RejectedError:
    """The error for a server that sent the message `reason` in place of its status."""
    quote = reason.plain()[:_LONGEST_QUOTE]
    error = RejectedError(f"the server sent a message in place of its status: {quote}", step)
    error.reason = reason
    return error
