"""Walks the path that a player's game takes."""

from collections.abc import Callable, Iterator
from math import inf

from msgspec.structs import replace

from pingstone._common.options import DEFAULT_TIMEOUT, Options
from pingstone.address import JAVA_PORT, is_public, join_address, parse_address
from pingstone.conversations.failures import most_telling
from pingstone.conversations.route import Route, is_localhost
from pingstone.conversations.steps import NOW, Conversation, Start, Wait
from pingstone.doctor.causes import explain, legacy_only
from pingstone.doctor.conformance import check_conformance
from pingstone.doctor.exchange import StatusExchange, exchange_status
from pingstone.doctor.findings import SEVERITIES, Diagnosis, Finding, cause, error, info, warning
from pingstone.doctor.names import find_route
from pingstone.doctor.optional_protocols import check_legacy, check_query
from pingstone.doctor.reply_rules import RULES
from pingstone.doctor.run import THROTTLE_CONNECTIONS, DoctorRun, Progress
from pingstone.errors import AddressError, Error, ForbiddenError, LocalError
from pingstone.text import well_formed

_PROBES_AFTER_ADDRESSES = 6


def diagnose(
    address: str,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    conformance: bool = False,
    query_port: int | None = None,
    dns: str | None = None,
    public_only: bool = False,
) -> Conversation[Diagnosis]:
    """Say why a server shows offline, and what the game will make of its reply.

    `timeout` bounds each probe, and ten times that the whole run. `conformance` adds the rules of
    the protocols, for a server of your own.
    """
    options = Options(timeout=timeout, query_port=query_port, dns=dns, public_only=public_only)
    return examine(address, options, conformance, lambda _: None)


def examine(
    typed: str, options: Options, conformance: bool, show: Callable[[Progress], None]
) -> Conversation[Diagnosis]:
    online: bool | None = False
    try:
        run = DoctorRun(options, (yield NOW), show)
        yield from _walk(run, typed, conformance)
        online, findings = run.online, run.findings
    except AddressError as failure:
        findings = [
            error("address-invalid", f"{failure}.", "Write HOST, HOST:PORT or [IPV6]:PORT.")
        ]
    except ForbiddenError as failure:
        findings = [error("address-forbidden", f"{failure}.", "Give a public address.")]
    except LocalError as failure:
        fix = "Check this machine's network and resolver, or try --dns."
        message = f"Nothing is known of the server, because {cause(failure)}."
        online, findings = None, [error("local-failure", message, fix)]
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    return Diagnosis(well_formed(typed), online, tuple(findings))


def _walk(run: DoctorRun, typed: str, conformance: bool) -> Conversation[None]:
    address = parse_address(typed)
    run.show(Progress("Address", "ok", join_address(address.host, address.port or JAVA_PORT)))
    if (route := (yield from find_route(run, address))) is None:
        return
    if not (exchanges := (yield from _reach(run, route))):
        return
    run.online, exchange = True, exchanges[0]
    if exchange.status.via == "legacy":
        run.findings.append(legacy_only(exchange.status))
        return
    run.findings += _judge([each for each in exchanges if each.status.via == "status"])
    if finding := (yield from check_query(run, exchange)):
        run.findings.append(finding)
    if conformance:
        yield from check_conformance(run, exchange)
    if finding := (yield from check_legacy(run, exchange)):
        run.findings.append(finding)


def _judge(exchanges: list[StatusExchange]) -> Iterator[Finding]:
    for rule in RULES:
        faulty = {each.route.ips[0]: found for each in exchanges if (found := rule(each))}
        if finding := next(iter(faulty.values()), None):
            where = f" That is on {', '.join(faulty)} only." if len(faulty) < len(exchanges) else ""
            yield replace(finding, message=finding.message + where)


def _ask_every_address(
    run: DoctorRun, route: Route
) -> Conversation[dict[str, StatusExchange | Error]]:
    """A few at a time: the addresses may all be one proxy, with one throttle."""
    outcomes: dict[str, StatusExchange | Error] = {}
    for start in range(0, len(route.ips), THROTTLE_CONNECTIONS):
        batch = route.ips[start : start + THROTTLE_CONNECTIONS]
        if start and not (
            (yield from run.has_time(_PROBES_AFTER_ADDRESSES))
            and (yield from run.stay_under_throttle(len(batch)))
        ):
            message = f"There was no time to try {', '.join(route.ips[start:])}."
            run.findings.append(info("address-untested", message, "Give each as the address."))
            break
        children = {}
        for ip in batch:
            children[ip] = yield Start(exchange_status(run, route.via(ip)))
        for ip, child in children.items():
            yield Wait([child], inf)
            outcomes[ip] = child.result()
    return outcomes


def _reach(run: DoctorRun, route: Route) -> Conversation[list[StatusExchange]]:
    """Try every address. If none gives a status, find out why."""
    outcomes = yield from _ask_every_address(run, route)
    failures = {ip: outcome for ip, outcome in outcomes.items() if isinstance(outcome, Error)}
    if exchanges := [
        outcome for outcome in outcomes.values() if isinstance(outcome, StatusExchange)
    ]:
        if not is_localhost(route.address.host):
            run.findings += (_dead_address(route, *failure) for failure in failures.items())
        return exchanges
    connected = [failure for failure in failures.values() if failure.step != "connect"]
    telling = most_telling(connected or failures.values())
    ip = next(ip for ip, failure in failures.items() if failure is telling)
    finding, exchange = yield from explain(run, route.via(ip), telling)
    run.findings.append(finding)
    return [exchange] if exchange else []


def _dead_address(route: Route, ip: str, failure: Error) -> Finding:
    is_ipv6 = ":" in ip
    if is_ipv6 and failure.kind == "unreachable" and is_public(ip):
        return info(
            "address-untested",
            f"There is no route to {ip}. This machine probably has no IPv6.",
            "Run the doctor from a network with IPv6 to try that address.",
        )
    # The game takes one address, and prefers IPv4.
    return (warning if is_ipv6 else error)(
        "address-dead",
        f"{route.address.host} has several addresses, and {ip} fails: {cause(failure)}. "
        "Players whose game picks it cannot connect.",
        f"Remove that {'AAAA' if is_ipv6 else 'A'} record, or make the server answer there: leave "
        "server-ip empty, and open the port in the firewall.",
    )
