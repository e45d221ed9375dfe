"""Tries what a healthy Java server may or may not offer: Query, and the legacy ping."""

import re

from pingstone.address import handshake_host
from pingstone.conversations.dial import dial
from pingstone.conversations.legacy import ask_legacy
from pingstone.conversations.query import open_session
from pingstone.conversations.route import Route
from pingstone.conversations.steps import NOW, Conversation
from pingstone.doctor.cause_findings import throttled
from pingstone.doctor.exchange import StatusExchange, exchange_status, summary
from pingstone.doctor.findings import Finding, info, readable, warning
from pingstone.doctor.run import DoctorRun
from pingstone.errors import Error
from pingstone.protocol.legacy import encode_request_1_6
from pingstone.results import Status
from pingstone.text import Text

# Silence is a normal answer here, so we wait less than a whole timeout for it.
PATIENCE = 1.5


def query_route(exchange: StatusExchange) -> Route:
    return exchange.route.via(None, exchange.route.options.query_port)


def check_query(run: DoctorRun, exchange: StatusExchange) -> Conversation[Finding | None]:
    route = query_route(exchange)
    outcome = yield from run.probe(
        "Query",
        lambda until: open_session(route, True, until),
        lambda outcome: summary(outcome[0]),
        optional=True,
        at_most=PATIENCE,
    )
    if isinstance(outcome, Error):
        return info(
            "query-off",
            f"Query gives no stat on UDP port {route.port}. Players do not need it; some server "
            "lists and bots do.",
            "To offer it, set enable-query=true and query.port, and open that UDP port. Most "
            "tools look for it on the game's own port number.",
        )
    # One difference is ordinary: ports get forwarded, and plugins rewrite the status alone.
    differences = _differences(exchange, outcome[0])
    if len(differences) < 2:
        return None
    return warning(
        "query-mismatch",
        f"Query on UDP port {route.port} seems to be another server's: it gives "
        f"{', '.join(differences)}. A plugin that rewrites the status can also cause this.",
        "Give each server on the machine its own query.port; it is 25565 whatever server-port is.",
    )


def _differences(exchange: StatusExchange, stat: Status) -> list[str]:
    status, differences = exchange.status, []
    if stat.host_port not in (None, exchange.route.port):
        differences.append(f"game port {stat.host_port}")
    if (
        None not in (stat.players.max, status.players.max)
        and stat.players.max != status.players.max
    ):
        differences.append(f"{stat.players.max} slots against {status.players.max}")
    queried, shown = readable(stat.version or ""), readable(status.version or "")
    if shown and queried not in shown:
        differences.append(f"version {queried[:40]!r}")
    if not _is_same_motd(status.motd, stat.motd):
        differences.append(f"the MOTD {stat.motd.plain()[:60]!r}")
    return differences


def _is_same_motd(shown: Text, queried: Text) -> bool:
    """Query garbles other scripts into stray letters, and proxies send it the first line alone."""
    letters = iter(queried.plain().lower())
    first_line = shown.plain().partition("\n")[0].lower()
    return all(letter in letters for letter in re.findall(r"[a-z0-9]", first_line))


def check_legacy(run: DoctorRun, exchange: StatusExchange) -> Conversation[Finding | None]:
    route = exchange.route

    def ask(until: float) -> Conversation[Status]:
        request = encode_request_1_6(handshake_host(route.address), route.port)
        stream = yield from dial(route, until)
        return (yield from ask_legacy(stream, request, until))

    if not (yield from run.stay_under_throttle()):
        return None
    yield from run.note_connection()
    outcome = yield from run.probe("Legacy ping", ask, summary, optional=True, at_most=PATIENCE)
    if isinstance(outcome, Status):
        return None
    # A throttle drops this connection too. It is the cause if the request that worked now fails.
    if not (yield from run.has_time()) or run.is_at_throttle((yield NOW)):
        return None
    again = yield from exchange_status(run, route, retry="Again")
    if isinstance(again, Error):
        return throttled()
    return info(
        "legacy-off",
        "The ping from before 1.7 gets no status. Only old games and old tools use it.",
        "Nothing, unless a tool that you use relies on it. From 26.4, see enable-legacy-status.",
    )
