"""The flags that several commands share, each declared once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer import Argument, Option

from pingstone.errors import Error
from pingstone.options import EditionChoice, Options

Address = Annotated[str, Argument(metavar="ADDRESS", help="HOST, HOST:PORT or [IPV6]:PORT.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="The deadline of each check.")]
Dns = Annotated[str | None, Option(metavar="IP[:PORT]", help="The name server to ask.")]
Edition = Annotated[EditionChoice, Option(help="Which edition to look for.")]
Ping = Annotated[bool, Option(help="Measure latency with a ping after the status.")]
Protocol = Annotated[int | None, Option(metavar="NUMBER", help="The protocol number to send.")]
VirtualHost = Annotated[
    str | None, Option(metavar="HOST", help="The host to name in the handshake.")
]
Query = Annotated[bool, Option("--query", help="Add Query's full player list, plugins and map.")]
QueryPort = Annotated[
    int | None, Option(metavar="PORT", help="Query's UDP port, if it is not the game's.")
]
Wait = Annotated[float, Option(metavar="SECONDS", help="Keep trying this long until it is up.")]
ProxyProtocol = Annotated[int | None, Option(metavar="1|2", help="Send a PROXY header first.")]
Socks = Annotated[
    str | None, Option(metavar="URL", help="Go through socks5://[USER:PASSWORD@]HOST[:PORT].")
]
PublicOnly = Annotated[
    bool, Option("--public-only", help="Refuse loopback, private and other special addresses.")
]
Concurrency = Annotated[
    int | None, Option(metavar="N", help="Checks in flight; by default, what descriptors allow.")
]
PerServer = Annotated[
    int | None, Option(metavar="N", help="Checks in flight to one IP address and port.")
]
Rate = Annotated[float | None, Option(metavar="N", help="Checks started each second.")]


@contextmanager
def usage_errors() -> Iterator[None]:
    """An option that the library refuses is wrong usage."""
    try:
        yield
    except Error:
        raise
    except ValueError as error:
        name, _, rest = str(error).partition(" ")
        is_flag = rest.startswith(("must ", "needs "))
        raise typer.BadParameter(
            f"--{name.replace('_', '-')} {rest}" if is_flag else str(error)
        ) from None


def options_from(context: typer.Context) -> Options:
    """The options of a check, from whichever of those flags the command has."""
    given: dict[str, Any] = context.params
    with usage_errors():
        return Options(**{name: given[name] for name in Options.__struct_fields__ if name in given})
