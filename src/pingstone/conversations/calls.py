"""The library's calls, as conversations.

`pingstone` and `pingstone.aio` each wrap these in a driver, so that their names, arguments and
defaults cannot drift apart. docs/library.md describes the options.
"""

from pingstone._common.options import DEFAULT_TIMEOUT, EditionChoice, Options
from pingstone.address import BEDROCK_PORT, JAVA_PORT, parse_address
from pingstone.conversations import check as checking
from pingstone.conversations.bedrock import bedrock_status
from pingstone.conversations.legacy import legacy_status
from pingstone.conversations.query import QuerySession, open_session
from pingstone.conversations.route import locate
from pingstone.conversations.status import status as modern_status
from pingstone.conversations.steps import NOW, Conversation, Discard, Keep, Link
from pingstone.report import Report
from pingstone.results import Status


def status(
    address: str,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    legacy: bool = False,
    bedrock: bool = False,
    ping: bool = True,
    protocol: int | None = None,
    virtual_host: str | None = None,
    dns: str | None = None,
    proxy_protocol: int | None = None,
    socks: str | None = None,
    public_only: bool = False,
) -> Conversation[Status]:
    """Ask a server for its status, as the game's server list does. Raises `Error` on failure.

    `legacy` uses the pings from before 1.7, and `bedrock` those of Bedrock Edition.
    """
    if legacy and bedrock:
        raise ValueError("legacy and bedrock exclude each other")
    options = Options(
        timeout=timeout,
        ping=ping,
        protocol=protocol,
        virtual_host=virtual_host,
        dns=dns,
        proxy_protocol=proxy_protocol,
        socks=socks,
        public_only=public_only,
    )
    deadline = (yield NOW) + timeout
    default_port = BEDROCK_PORT if bedrock else JAVA_PORT
    route = yield from locate(parse_address(address), default_port, options, deadline)
    ask = bedrock_status if bedrock else legacy_status if legacy else modern_status
    return (yield from ask(route, deadline))


def query(
    address: str,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    full: bool = True,
    dns: str | None = None,
    socks: str | None = None,
    public_only: bool = False,
) -> Conversation[Status]:
    """Ask a server through Query. Raises `Error` on failure.

    A port in the address is the Query port. `full=False` asks for the basic stat, which has no
    version, plugins or player names.
    """
    options = Options(timeout=timeout, dns=dns, socks=socks, public_only=public_only)
    return (yield from _first_stat(address, options, full))[0]


def _first_stat(
    typed: str, options: Options, full: bool
) -> Conversation[tuple[Status, QuerySession]]:
    deadline = (yield NOW) + options.timeout
    address = parse_address(typed)
    route = yield from locate(address, JAVA_PORT, options, deadline)
    return (yield from open_session(route.via(None, address.port), full, deadline))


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
        yield Discard(self._session.peer.link)  # a late copy of the last reply is not news
        return (yield from self._session.stat(full, deadline))

    def release(self) -> Link | None:
        """Give up the socket, so that the next poll looks the server up afresh."""
        session, self._session = self._session, None
        return session.peer.link if session else None


def check(
    address: str,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    edition: EditionChoice = "auto",
    ping: bool = True,
    protocol: int | None = None,
    virtual_host: str | None = None,
    query: bool = False,
    query_port: int | None = None,
    wait: float = 0.0,
    dns: str | None = None,
    proxy_protocol: int | None = None,
    socks: str | None = None,
    public_only: bool = False,
) -> Conversation[Report]:
    """Find out what is at an address, of any edition or age. A failure is in the report."""
    options = Options(
        timeout=timeout,
        edition=edition,
        ping=ping,
        protocol=protocol,
        virtual_host=virtual_host,
        query=query,
        query_port=query_port,
        wait=wait,
        dns=dns,
        proxy_protocol=proxy_protocol,
        socks=socks,
        public_only=public_only,
    )
    return checking.check(address, options)
