"""When there is no status: the few probes that tell the causes apart."""

import re

from msgspec.structs import replace

from pingstone.address import BEDROCK_PORT, JAVA_PORT, join_address
from pingstone.conversations.bedrock import bedrock_status
from pingstone.conversations.legacy import legacy_status
from pingstone.conversations.nethernet import nethernet_status
from pingstone.conversations.route import Route
from pingstone.conversations.status import OldServerError
from pingstone.conversations.steps import Conversation
from pingstone.conversations.stream import CutShortError, UnfinishedError
from pingstone.doctor.exchange import StatusExchange, exchange_status, summary
from pingstone.doctor.findings import Finding, cause, error, info
from pingstone.doctor.run import DoctorRun
from pingstone.errors import Error, ProtocolError, RejectedError
from pingstone.protocol.services import NotMinecraftError, OtherServiceError
from pingstone.protocol.status import CURRENT_PROTOCOL, FALLBACK_PROTOCOL
from pingstone.results import Status

Verdict = tuple[Finding, StatusExchange | None]
"""The cause, and a status if some other approach got one."""

_MODERN_VERSION = re.compile(r"\b(?:1\.(?:[7-9]|[1-9][0-9])|[2-9][0-9]\.[0-9])")
_BEDROCK_PATIENCE = 2.0
_OR_HIDDEN = " It may also still be starting, or have a plugin that hides it."
_OR_THROTTLED = " Or it is throttling us, which a longer --timeout leaves time to rule out."


def explain(run: DoctorRun, route: Route, failure: Error) -> Conversation[Verdict]:
    where = join_address(route.ips[0], route.port)
    if failure.step == "connect":
        return (yield from _bedrock(run, route, where)) or _no_connection(where, failure), None
    if isinstance(failure, RejectedError) and not isinstance(failure, OldServerError):
        return _rejected(failure), None
    if isinstance(failure, NotMinecraftError):
        return (yield from _bedrock(run, route, where)) or _not_minecraft(failure), None
    if isinstance(failure, ProtocolError | CutShortError | UnfinishedError):
        return _broken_reply(failure), None
    return (yield from _explain_silence(run, route, where, failure))


def _explain_silence(
    run: DoctorRun, route: Route, where: str, failure: Error
) -> Conversation[Verdict]:
    """The port took the connection, and then hung up or said nothing."""
    hung_up = failure.kind == "closed"
    if hung_up and (
        older := (yield from _retry(run, route, "Protocol 47", protocol=FALLBACK_PROTOCOL))
    ):
        again = yield from _retry(run, route, "Again")
        return (_throttled(), again) if again else (_protocol_rejected(older.status), older)
    if proxied := (yield from _retry(run, route, "PROXY header", proxy_protocol=2)):
        return _needs_proxy_header(where), proxied
    old = yield from run.probe(
        "Legacy ping", lambda until: legacy_status(route, until), summary, optional=True
    )
    if isinstance(old, Status):
        run.online = True
        if again := (yield from _retry(run, route, "Again")):
            return _throttled(), again
        if old.protocol == 127 and _MODERN_VERSION.search(old.version or ""):
            return _disabled(where) if hung_up else _silent(where), None
        return legacy_only(old), None
    if isinstance(failure, RejectedError):
        return _rejected(failure), None
    web = yield from run.probe(
        "HTTP, TLS", lambda until: nethernet_status(route, until), summary, optional=True
    )
    if isinstance(web, OtherServiceError):
        return _not_minecraft(web), None
    if isinstance(web, Status):
        return _wrong_edition(run, where, web), None
    if found := (yield from _bedrock(run, route, where)):
        return found, None
    if not hung_up:
        return _silent(where), None
    if not (yield from run.outwait_throttle()):
        return _disabled(where, _OR_HIDDEN + _OR_THROTTLED), None
    again = yield from _retry(run, route, "Again")
    return (_throttled(), again) if again else (_disabled(where, _OR_HIDDEN), None)


def _retry(
    run: DoctorRun, route: Route, name: str, **changes: int
) -> Conversation[StatusExchange | None]:
    changed = replace(route, options=replace(route.options, **changes))
    outcome = yield from exchange_status(run, changed, retry=name)
    return (
        outcome if isinstance(outcome, StatusExchange) and outcome.status.via == "status" else None
    )


def _bedrock(run: DoctorRun, route: Route, where: str) -> Conversation[Finding | None]:
    typed = route.address.port
    bedrock = route.via(None, BEDROCK_PORT if typed is None and route.port == JAVA_PORT else None)
    status = yield from run.probe(
        "Bedrock",
        lambda until: bedrock_status(bedrock, until),
        summary,
        optional=True,
        at_most=_BEDROCK_PATIENCE,
    )
    return None if isinstance(status, Error) else _wrong_edition(run, where, status)


def _wrong_edition(run: DoctorRun, where: str, status: Status) -> Finding:
    run.online = True
    return error(
        "wrong-edition",
        f"Java Edition gets no status from {where}, but a Bedrock server answers on port "
        f"{status.port} ({summary(status)}).",
        "Join with Bedrock Edition. If this is Geyser, its Java server is down or on another port.",
    )


def _no_connection(where: str, failure: Error) -> Finding:
    if failure.kind == "refused":
        return error(
            "port-closed",
            f"{where} refuses the connection: nothing listens there.",
            "Start the server, and check server-port and server-ip in server.properties, the port "
            "in any SRV record, and where the port is forwarded. A firewall can also refuse.",
        )
    return error(
        "no-answer",
        f"Nothing came back: {cause(failure)}.",
        "The machine may be off, a firewall may drop the port, the port may not be forwarded, "
        "or the A record may be out of date. From here these look the same.",
    )


def _silent(where: str) -> Finding:
    return error(
        "no-answer",
        f"{where} takes the connection, then says nothing.",
        "The server may be frozen or overloaded, a proxy or tunnel may have nothing behind it, or "
        "another program may hold the port. Look at the server's console.",
    )


def _not_minecraft(failure: Error) -> Finding:
    return error(
        "not-minecraft",
        f"Something else has this port: {cause(failure)}.",
        "Use the port in server-port. If the name goes through a web proxy or CDN, make its "
        "record DNS-only.",
    )


def _broken_reply(failure: Error) -> Finding:
    return error(
        "status-malformed",
        f"The game cannot read the answer: {cause(failure)}.",
        "Look for a plugin or proxy that rewrites the status, or a link that loses large packets.",
    )


def _rejected(failure: RejectedError) -> Finding:
    return error(
        "status-rejected",
        f"The server sends a message in place of its status: “{failure.reason.plain()[:300]}”",
        "If it is starting, wait. Otherwise find the plugin, mod or proxy that sends this.",
    )


def _disabled(where: str, alternatives: str = "") -> Finding:
    return error(
        "status-disabled",
        f"{where} hangs up after the handshake, so the server list shows it as offline.",
        f"Set enable-status=true in server.properties.{alternatives}",
    )


def _throttled() -> Finding:
    return info(
        "throttled",
        "The first try failed, and a later one worked. The server may have just started, or "
        "throttle connections as BungeeCord does.",
        "Poll less often, or see connection_throttle in BungeeCord's config.yml.",
    )


def _protocol_rejected(status: Status) -> Finding:
    return error(
        "protocol-rejected",
        f"The server hangs up on protocol {CURRENT_PROTOCOL}, but answers {FALLBACK_PROTOCOL} "
        f"({summary(status)}). The current game shows it as offline rather than outdated.",
        "Update the server's software, or have it answer a status request from any version.",
    )


def _needs_proxy_header(where: str) -> Finding:
    return error(
        "proxy-protocol-required",
        f"{where} answers only after a PROXY header, which the game never sends.",
        "Give players the address of the proxy in front, or turn off haproxy-protocol (Velocity), "
        "proxy_protocol (BungeeCord) or proxies.proxy-protocol (Paper).",
    )


def legacy_only(status: Status) -> Finding:
    return error(
        "legacy-only",
        f"Only the ping from before 1.7 is answered ({summary(status)}).",
        "Join with the server's own old version of the game, or update the server.",
    )
