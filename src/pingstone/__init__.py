"""Minecraft's Status and Query protocols, from both ends.

What this module, `pingstone.aio` and `pingstone.testing` list in `__all__` is public and stays.
Every other module is internal.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from pingstone._common.version import __version__ as __version__
from pingstone.address import Address, parse_address
from pingstone.conversations import calls as _calls
from pingstone.errors import (
    AddressError,
    ClosedError,
    DNSError,
    Error,
    ForbiddenError,
    LocalError,
    ProtocolError,
    ProxyError,
    RefusedError,
    RejectedError,
    TimedOutError,
    UnreachableError,
)
from pingstone.net.blocking import QueryClient
from pingstone.net.blocking import blocking as _blocking
from pingstone.report import Failure, Report
from pingstone.results import Mod, Player, Players, Plugin, Status
from pingstone.server import Server
from pingstone.text import Span, Style, Text

__all__ = [
    "Address",
    "AddressError",
    "ClosedError",
    "DNSError",
    "Diagnosis",
    "Error",
    "Event",
    "Failure",
    "Finding",
    "ForbiddenError",
    "Listing",
    "LocalError",
    "Mod",
    "Player",
    "Players",
    "Plugin",
    "ProtocolError",
    "ProxyError",
    "QueryClient",
    "RefusedError",
    "RejectedError",
    "Report",
    "Request",
    "Responder",
    "Server",
    "Span",
    "Status",
    "Style",
    "Text",
    "TimedOutError",
    "UnreachableError",
    "Watcher",
    "aio",
    "card",
    "check",
    "check_many",
    "diagnose",
    "parse_address",
    "query",
    "status",
    "watch",
]

status = _blocking(_calls.status)
query = _blocking(_calls.query)
check = _blocking(_calls.check)

if TYPE_CHECKING:
    from pingstone import aio
    from pingstone.doctor import Diagnosis, Finding, diagnose
    from pingstone.drawing import card
    from pingstone.engine.events import Event
    from pingstone.engine.many import check_many
    from pingstone.engine.watcher import Watcher, watch
    from pingstone.responder import Listing, Request, Responder
else:
    # Loaded on first use, so that a plain check does not pay for the engine, asyncio or Pillow.
    _LAZY = {
        **dict.fromkeys(("Diagnosis", "Finding", "diagnose"), "pingstone.doctor"),
        **dict.fromkeys(("Listing", "Request", "Responder"), "pingstone.responder"),
        "check_many": "pingstone.engine.many",
        "card": "pingstone.drawing",
        "Event": "pingstone.engine.events",
        **dict.fromkeys(("Watcher", "watch"), "pingstone.engine.watcher"),
    }

    def __getattr__(name: str) -> object:
        if name in ("aio", "testing"):
            return _import_module(f"pingstone.{name}")
        if name in _LAZY:
            return getattr(_import_module(_LAZY[name]), name)
        raise AttributeError(f"module 'pingstone' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
