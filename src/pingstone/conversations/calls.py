"""The library's calls, as conversations.

`pingstone` and `pingstone.aio` each wrap these in a driver, so that their names, arguments and
defaults cannot drift apart. docs/library.md describes the options.
"""

from typing import Unpack

from pingstone._common.options import (
    CheckOptions,
    EditionChoice,
    Options,
    QueryOptions,
    StatusOptions,
    takes_options,
)
from pingstone.address import BEDROCK_PORT, JAVA_PORT, parse_address
from pingstone.conversations import check as checking
from pingstone.conversations.bedrock import bedrock_status
from pingstone.conversations.editions import find_status
from pingstone.conversations.legacy import legacy_status
from pingstone.conversations.query import QuerySession, open_session
from pingstone.conversations.route import Route, Trail, locate, on_route
from pingstone.conversations.status import status as modern_status
from pingstone.conversations.steps import NOW, Conversation, Discard, Keep, Link
from pingstone.report import Report
from pingstone.results import Status


@takes_options(CheckOptions)
def check(address: str, **options: Unpack[CheckOptions]) -> Conversation[Report]:
    """Find out what is at an address, of any edition or age. A failure is in the report."""
    return checking.check(address, Options(**options))


@takes_options(StatusOptions)
def status(
    address: str,
    *,
    legacy: bool = False,
    bedrock: bool = False,
    edition: EditionChoice | None = None,
    **options: Unpack[StatusOptions],
) -> Conversation[Status]:
    """Ask a server for its status, as the game's server list does. Raises `Error` on failure.

    It asks as Java Edition, unless `edition` is `bedrock` (or `bedrock=True`) or `auto`, which
    finds either as `check` does. `legacy` uses the Java pings from before 1.7.
    """
    settings = Options(edition=edition or ("bedrock" if bedrock else "java"), **options)
    if bedrock and settings.edition != "bedrock":
        raise ValueError(f"bedrock and edition {edition} exclude each other")
    if legacy and settings.edition != "java":
        raise ValueError(f"legacy and {settings.edition} exclude each other")
    parsed = parse_address(address)
    if settings.edition == "auto":
        return (yield from find_status(parsed, settings, Trail()))
    deadline = (yield NOW) + settings.timeout
    if settings.edition == "bedrock":
        route = yield from locate(parsed, BEDROCK_PORT, settings, deadline)
        return (yield from bedrock_status(route, deadline))
    route = yield from locate(parsed, JAVA_PORT, settings, deadline)
    return (yield from on_route(route, legacy_status if legacy else modern_status, deadline))


@takes_options(QueryOptions)
def query(
    address: str, *, full: bool = True, **options: Unpack[QueryOptions]
) -> Conversation[Status]:
    """Ask a server through Query. Raises `Error` on failure.

    A port in the address is the Query port. `full=False` asks for the basic stat, which has no
    version, plugins or player names.
    """
    stat, _ = yield from _first_stat(address, Options(**options), full)
    return stat


def _first_stat(
    typed: str, options: Options, full: bool
) -> Conversation[tuple[Status, QuerySession]]:
    deadline = (yield NOW) + options.timeout
    address = parse_address(typed)

    def ask(route: Route, deadline: float) -> Conversation[tuple[Status, QuerySession]]:
        return open_session(route.via(None, address.port), full, deadline)

    route = yield from locate(address, JAVA_PORT, options, deadline)
    return (yield from on_route(route, ask, deadline))


class QueryPoller:
    """The part of a `QueryClient` that does not depend on the driver."""

    def __init__(self, address: str, options: Options) -> None:
        parse_address(address)
        self._address = address
        self._options = options
        self._session: QuerySession | None = None

    def poll(self, full: bool) -> Conversation[Status]:
        if self._session is None:
            stat, session = yield from _first_stat(self._address, self._options, full)
            yield Keep(session.peer.link)
            self._session = session
            return stat
        deadline = (yield NOW) + self._options.timeout
        yield Discard(self._session.peer.link)  # A late copy of the last reply would be stale.
        return (yield from self._session.stat(full, deadline))

    def release(self) -> Link | None:
        """Give up the socket, so that the next poll looks the server up afresh."""
        session, self._session = self._session, None
        return session.peer.link if session else None
