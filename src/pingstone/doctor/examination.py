"""One whole run of the doctor, for `diagnose`, `aio.diagnose` and the command."""

from collections.abc import Callable

from pingstone._common.options import DEFAULT_TIMEOUT, EditionChoice, Options
from pingstone.address import BEDROCK_PORT, JAVA_PORT, join_address, parse_address
from pingstone.conversations.steps import NOW, Conversation
from pingstone.doctor.bedrock import examine_bedrock
from pingstone.doctor.findings import SEVERITIES, Diagnosis, Finding, error
from pingstone.doctor.java import examine_java
from pingstone.doctor.names import check_bypassed_srv
from pingstone.doctor.run import DoctorRun, Progress
from pingstone.errors import AddressError, ForbiddenError, LocalError
from pingstone.results import ONLINE_CONDITIONS
from pingstone.text import well_formed


def diagnose(
    address: str,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    conformance: bool = False,
    query_port: int | None = None,
    dns: str | None = None,
    public_only: bool = False,
    edition: EditionChoice = "auto",
) -> Conversation[Diagnosis]:
    """Say why a server shows offline, and what the game will make of its reply.

    Args:
        address: The server, in any form that `parse_address` takes.
        timeout: The seconds for each probe. The whole run takes at most ten times as long.
        conformance: Also try the rules of Java Edition's protocols, on a server of your own.
        query_port: The UDP port of Query, if it is not the game's port.
        dns: The name server to ask in place of the system's, as `IP` or `IP:PORT`.
        public_only: Neither dial nor mention a private address, so that strangers may ask.
        edition: `"java"`, `"bedrock"`, or `"auto"`, which examines Bedrock if only that answers.

    Returns:
        A `Diagnosis`. Every failure is one of its findings, a malformed address included.

    Raises:
        ValueError: An option is out of range, or `dns` is not an IP address.
        TypeError: `address` is not a string.

    Example:
        ```python
        diagnosis = pingstone.diagnose("mc.example.org")
        for finding in diagnosis.findings:
            print(finding.severity, finding.message, finding.fix)
        ```
    """
    options = Options(
        timeout=timeout, edition=edition, query_port=query_port, dns=dns, public_only=public_only
    )
    return examine(address, options, conformance, lambda _: None)


def examine(
    typed: str, options: Options, conformance: bool, show: Callable[[Progress], None]
) -> Conversation[Diagnosis]:
    """Like `diagnose`, and calls `show` as each step ends."""
    run = DoctorRun(options, (yield NOW), show)
    try:
        yield from _take_steps(run, typed, conformance)
    except AddressError as failure:
        fix = "Write HOST, HOST:PORT or [IPV6]:PORT."
        run.findings = [error("address-invalid", f"{failure.cause}.", fix)]
    except ForbiddenError as failure:
        run.findings = [error("address-forbidden", f"{failure.cause}.", "Give a public address.")]
    except LocalError as failure:
        return Diagnosis(well_formed(typed), None, (_local_failure(failure, options),))
    findings = sorted(run.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    online = run.condition in ONLINE_CONDITIONS
    return Diagnosis(well_formed(typed), online, tuple(findings), run.condition, run.edition)


def _take_steps(run: DoctorRun, typed: str, conformance: bool) -> Conversation[None]:
    address = parse_address(typed)
    is_bedrock = run.options.edition == "bedrock"
    port = address.port or (BEDROCK_PORT if is_bedrock else JAVA_PORT)
    run.show(Progress("Address", "ok", join_address(address.host, port)))
    if is_bedrock:
        yield from examine_bedrock(run, address)
    else:
        yield from examine_java(run, address, conformance)
    if run.condition == "down" and (is_bedrock or port != JAVA_PORT):
        yield from check_bypassed_srv(run, address)


def _local_failure(failure: LocalError, options: Options) -> Finding:
    # With `public_only` the reader may be a stranger, and the error may describe our own network.
    reason = "this machine or its resolver failed" if options.public_only else failure.cause
    return error(
        "local-failure",
        f"Nothing is known of the server, because {reason}.",
        "Check this machine's network and resolver.",
    )
