"""Tries each place that an address leads to, for `java` and `bedrock`.

A name can have several SRV records, and each name several IP addresses. A player's game picks one
and does not try the rest, so a single dead one locks some players out.
"""

from collections.abc import Callable, Sequence

import msgspec

from pingstone.address import is_public, join_address
from pingstone.conversations.failures import most_telling
from pingstone.conversations.route import Route, is_localhost
from pingstone.conversations.steps import Conversation, T
from pingstone.doctor.findings import Finding, error, info, warning
from pingstone.doctor.networks import with_network_advice
from pingstone.doctor.run import DoctorRun, side_by_side
from pingstone.errors import Error
from pingstone.protocol.throttle import THROTTLE_CONNECTIONS

MOST_ENDPOINTS = 8
# More endpoints are tried only while this many probes still fit, for the steps that follow.
_PROBES_RESERVED = 6


class Endpoint(msgspec.Struct, frozen=True):
    """One IP address and port, and how the typed address led to it."""

    route: Route
    name: str
    """The name that has this IP address: the one typed, or an SRV record's target."""
    is_srv_target: bool = False

    @property
    def ip(self) -> str:
        return self.route.ips[0]

    @property
    def where(self) -> str:
        return join_address(self.ip, self.route.port)

    @property
    def target(self) -> str:
        return join_address(self.name, self.route.port)


def ask_each(
    run: DoctorRun, endpoints: Sequence[Endpoint], ask: Callable[[Route], Conversation[T]]
) -> Conversation[list[tuple[Endpoint, T]]]:
    """Ask a few at a time, because they may all be one proxy with one throttle."""
    first_of_each = {endpoint.where: endpoint for endpoint in reversed(endpoints)}
    waiting = [endpoint for endpoint in endpoints if first_of_each[endpoint.where] is endpoint]
    outcomes: list[tuple[Endpoint, T]] = []
    while waiting and len(outcomes) < MOST_ENDPOINTS:
        batch = waiting[: min(THROTTLE_CONNECTIONS, MOST_ENDPOINTS - len(outcomes))]
        if outcomes and not (yield from run.has_time(_PROBES_RESERVED)):
            break
        if outcomes and not (yield from run.stay_under_throttle(len(batch))):
            break
        answers = yield from side_by_side(ask(endpoint.route) for endpoint in batch)
        outcomes += zip(batch, answers, strict=True)
        del waiting[: len(batch)]
    if waiting:
        untried = ", ".join(endpoint.where for endpoint in waiting[:MOST_ENDPOINTS])
        message = f"There were too many addresses, or too little time, to try {untried}."
        run.add(info("address-untested", message, "Give each as the address."))
    return outcomes


def failure_to_explain(failures: Sequence[tuple[Endpoint, Error]]) -> tuple[Endpoint, Error]:
    """The failure that says most about the server, with its endpoint."""
    telling = most_telling(failure for _, failure in failures)
    return next(pair for pair in failures if pair[1] is telling)


def report_failures(
    run: DoctorRun, working: Sequence[Endpoint], failures: Sequence[tuple[Endpoint, Error]]
) -> None:
    """Name each SRV target that is dead, and each dead address of a name that otherwise works."""
    working_targets = {endpoint.target for endpoint in working}
    all_targets = working_targets | {endpoint.target for endpoint, _ in failures}
    reported = set()
    for endpoint, failure in failures:
        ip = endpoint.ip
        if is_localhost(endpoint.name) and endpoint.target in working_targets:
            continue  # The name stands for 127.0.0.1 and ::1, and a server may have only one.
        if working and failure.kind == "unreachable" and ":" in ip and is_public(ip):
            message = f"There is no route to {ip}. This machine probably has no IPv6."
            finding = info("address-untested", message, "Try again from a network with IPv6.")
        elif endpoint.target in working_targets:
            finding = _dead_address(endpoint, failure)
        elif len(all_targets) > 1 and endpoint.target not in reported:
            reported.add(endpoint.target)
            finding = _dead_target(endpoint, failure)
        else:
            continue
        run.add(with_network_advice(finding, endpoint.name, ip, failure))


def _dead_address(endpoint: Endpoint, failure: Error) -> Finding:
    is_ipv6 = ":" in endpoint.ip
    if endpoint.route.options.edition == "bedrock":
        how = "open the port in the firewall, and note that IPv6 has its own, server-portv6"
    else:
        how = "leave server-ip empty, and open the port in the firewall"
    # The game prefers IPv4, so a dead IPv6 address affects few players.
    return (warning if is_ipv6 else error)(
        "address-dead",
        f"{endpoint.name} has several addresses, and {endpoint.ip} fails: {failure.cause}. "
        "Players whose game picks it cannot connect.",
        f"Remove that {'AAAA' if is_ipv6 else 'A'} record, or make the server answer there: {how}.",
    )


def _dead_target(endpoint: Endpoint, failure: Error) -> Finding:
    return error(
        "srv-target-dead",
        f"The SRV target {endpoint.target} is dead: {failure.cause}. Players whose game is given "
        "that record first cannot connect.",
        f"Remove the SRV record that points at {endpoint.target}, or start the server there.",
    )
