"""The library's calls, as conversations.

`pingstone` and `pingstone.aio` each wrap these in a driver, so that their names, arguments and
defaults cannot drift apart.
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
    """Find out what is at an address, of any edition or age. A failure is in the report.

    Args:
        address: `host` or `host:port`, in any form that `parse_address` reads.
        timeout: The seconds for the whole check: DNS, connecting, retries and reading.
        edition: `java` or `bedrock` to look for only that one.
        ping: Whether to measure the latency with a ping after the status.
        protocol: The handshake's protocol number. By default it is the newest game's, and then 47
            if the server hangs up on that.
        virtual_host: The handshake's host. By default it is the one in the address.
        query: Whether to merge in Query's player list, plugins and map. If the server has no
            Query, that costs a warning and about a second.
        query_port: Query's port, if it is not the game's. It implies `query`.
        wait: The seconds for which to try again, twice a second, until the server is online.
            `timeout` applies to each try.
        dns: A name server, as `IP` or `IP:PORT`, for every look-up. The hosts file still wins.
        proxy_protocol: 1 or 2, to send a PROXY header of that version first.
        socks: A proxy, as `socks5://[USER:PASSWORD@]HOST[:PORT]`, or `socks5h://` if it is to
            resolve names too. This needs the extra `socks`.
        public_only: Whether to refuse loopback, private and other special addresses, judged after
            SRV and DNS. Set it wherever strangers type the address.

    Returns:
        The report, whether the server answered or not.

    Raises:
        ValueError: An option has a value that it cannot have.
        TypeError: An option is unknown, or the address is not a string.

    Example:
        ```python
        report = pingstone.check("mc.example.org", timeout=3)
        if report.online:
            print(report.players_online, "playing:", report.motd)
        else:
            print(report.error.message)
        ```
    """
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
    """Ask a server for its status, as the game's server list does.

    A stand-in's reply is returned like any other, so look at its `condition`.

    Args:
        address: `host` or `host:port`, in any form that `parse_address` reads.
        legacy: Whether to use the Java pings from before 1.7.
        bedrock: The same as `edition="bedrock"`.
        edition: `java`, which is the default, `bedrock`, or `auto` to find either as `check` does.
        **options: The others are as for `check`.

    Returns:
        What the server said.

    Raises:
        Error: There was no status. Its subclass says why.
        ValueError: An option has a value that it cannot have.

    Example:
        ```python
        status = pingstone.status("mc.example.org")
        print(status.players.online, status.motd.plain(), status.latency_ms)
        ```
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
    """Ask a server through Query.

    Args:
        address: `host` or `host:port`. A port in it is the Query port.
        full: Whether to ask for the full stat. The basic one has no version, plugins or names.
        **options: The others are as for `check`.

    Returns:
        What the server said.

    Raises:
        Error: There was no stat. Most servers have Query off, which shows as a timeout or refusal.
        ValueError: An option has a value that it cannot have.

    Example:
        ```python
        stat = pingstone.query("mc.example.org")
        print(stat.players.names, stat.plugins, stat.map)
        ```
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
