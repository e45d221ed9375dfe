"""Examines a Bedrock Edition server, on request or when `causes` finds one in Java's place."""

from functools import partial

from pingstone.address import BEDROCK_PORT, JAVA_PORT, Address
from pingstone.conversations.bedrock import bedrock_status
from pingstone.conversations.route import Route
from pingstone.conversations.steps import Conversation
from pingstone.doctor.endpoints import Endpoint, ask_each, failure_to_explain, report_failures
from pingstone.doctor.exchange import StatusExchange, exchange_status, summary
from pingstone.doctor.findings import Finding, error, warning
from pingstone.doctor.names import find_endpoints
from pingstone.doctor.networks import with_network_advice
from pingstone.doctor.run import DoctorRun
from pingstone.doctor.stand_ins import condition_finding
from pingstone.errors import Error
from pingstone.results import NO_MOTD, Status

_TRANSPORTS = {"raknet": "RakNet", "nethernet": "NetherNet"}


def examine_bedrock(run: DoctorRun, address: Address) -> Conversation[None]:
    def ask(route: Route) -> Conversation[Status | Error]:
        return run.probe("Bedrock", partial(bedrock_status, route), describe_bedrock)

    endpoints = yield from find_endpoints(run, address, BEDROCK_PORT)
    outcomes = yield from ask_each(run, endpoints, ask)
    answers = [(endpoint, each) for endpoint, each in outcomes if isinstance(each, Status)]
    failures = [(endpoint, each) for endpoint, each in outcomes if isinstance(each, Error)]
    report_failures(run, [endpoint for endpoint, _ in answers], failures)
    if answers:
        judge_bedrock(run, answers[0][1])
    elif failures:
        run.add((yield from _explain_failure(run, *failure_to_explain(failures))))


def judge_bedrock(run: DoctorRun, status: Status) -> None:
    """Record a Bedrock server's answer, and add what is wrong with it."""
    run.note_status(status)
    run.add(condition_finding(status))
    run.add(_reply_fault(status))


def describe_bedrock(status: Status) -> str:
    return f"{summary(status)}, over {_TRANSPORTS[status.via]} on port {status.port}"


def _reply_fault(status: Status) -> Finding | None:
    if status.motd is NO_MOTD and status.version is None and status.players.max is None:
        return warning(
            "bedrock-empty",
            "The server answers, but gives no name, version or player count for the game to show.",
            "Set enable-lan-visibility=true in server.properties.",
        )
    faults = list(status.warnings)
    shown = {"version": status.version, "protocol number": status.protocol}
    shown |= {"player count": status.players.online, "player limit": status.players.max}
    faults += [f"it has no {name}" for name, value in shown.items() if value is None]
    if not faults:
        return None
    return warning(
        "bedrock-malformed",
        f"The game may misread the reply: {'; '.join(faults)}.",
        "Take any semicolon out of server-name and level-name. Otherwise the server's software, or "
        "a proxy in front of it, is at fault.",
    )


def _explain_failure(run: DoctorRun, endpoint: Endpoint, failure: Error) -> Conversation[Finding]:
    java_route = endpoint.route.via(None, endpoint.route.address.port or JAVA_PORT)
    java = yield from exchange_status(run, java_route, retry="Java")
    if isinstance(java, StatusExchange):
        return error(
            "wrong-edition",
            f"Bedrock Edition gets no answer from {endpoint.where}, but a Java server answers on "
            f"port {java_route.port} ({summary(java.status)}).",
            "Join with Java Edition. For Bedrock players, install Geyser and open its UDP port.",
        )
    finding = _no_status(endpoint, failure)
    return with_network_advice(finding, endpoint.name, endpoint.ip, failure)


def _no_status(endpoint: Endpoint, failure: Error) -> Finding:
    ports = "RakNet needs the port for UDP, and NetherNet for TCP"
    if failure.kind == "refused":
        return error(
            "port-closed",
            f"Nothing listens on {endpoint.where}.",
            "Start the server, and check server-port in server.properties, or bedrock.port in "
            f"Geyser's config.yml. Check where the port is forwarded: {ports}.",
        )
    if failure.kind in ("timeout", "unreachable"):
        return error(
            "no-answer",
            f"Nothing came back: {failure.cause}.",
            "The machine may be off, or the port may be dropped by a firewall or not forwarded: "
            f"{ports}. A rule made for Java Edition covers TCP alone.",
        )
    return error(
        "not-minecraft",
        f"What answers on {endpoint.where} is not a Bedrock server: {failure.cause}.",
        f"Use the port in server-port, which is {BEDROCK_PORT} unless it was changed.",
    )
