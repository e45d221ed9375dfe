"""One whole check: from an address as it was typed to a report, waiting for the server if asked."""

from typing import Any

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.address import JAVA_PORT, Address, parse_address
from pingstone.conversations.editions import DialPermit, find_status
from pingstone.conversations.route import Trail
from pingstone.conversations.steps import NOW, UNIX_TIME, CloseAll, Conversation, Wait
from pingstone.errors import Error, ForbiddenError
from pingstone.protocol.document import sharing_icon
from pingstone.report import Report, report_of, report_of_failure, without_nul
from pingstone.results import ONLINE_CONDITIONS, Status

_RETRY_PAUSE = 0.5


def check(typed: str, options: Options) -> Conversation[Report]:
    """Every failure of the server or the network ends in a report, and is not raised."""
    trail = Trail()
    outcome = yield from find_outcome(typed, options, trail)
    return report_on(typed, outcome, trail, (yield UNIX_TIME))


def find_outcome(
    typed: str, options: Options, trail: Trail, turn: DialPermit | None = None
) -> Conversation[Status | Error]:
    find = _wait_until_up if options.wait else find_status
    try:
        return (yield from find(parse_address(typed), options, trail, turn))
    except Error as error:
        # These refer to frames that refer to the error, a cycle that would wait for the collector.
        error.__context__ = None
        return error.with_traceback(None)


def report_on(
    typed: str, outcome: Status | Error, trail: Trail, checked_at: float, **labels: Any
) -> Report:
    """`labels` are the fields that a list's row gives."""
    if isinstance(outcome, Status):
        report = report_of(typed, outcome)
    else:
        report = report_of_failure(typed, outcome)
    srv = trail.srv and without_nul(trail.srv)
    return replace(report, srv=srv, tried=tuple(trail.tried), checked_at=checked_at, **labels)


def compacted(report: Report) -> Report:
    """The same report in half the memory, for where many are kept."""
    if report.favicon is None:
        return report
    return replace(report, _raw=sharing_icon(report._raw, report.favicon))


def _wait_until_up(
    address: Address, options: Options, trail: Trail, turn: DialPermit | None
) -> Conversation[Status]:
    """Ask again and again. When the time is up, the last answer or failure stands."""
    give_up_at = (yield NOW) + options.wait
    while True:
        try:
            status = yield from find_status(address, options, trail, turn)
        except ForbiddenError:
            raise
        except Error:
            if (yield NOW) >= give_up_at:
                raise
        else:
            java_failure = _failure_of_java_beside(status, address, trail)
            if (yield NOW) >= give_up_at:
                if java_failure and trail.java_took_connection:
                    raise java_failure
                return status
            if status.condition in ONLINE_CONDITIONS and not java_failure:
                return status
        yield CloseAll()
        yield Wait((), min((yield NOW) + _RETRY_PAUSE, give_up_at))


def _failure_of_java_beside(status: Status, address: Address, trail: Trail) -> Error | None:
    """If Bedrock answered, and there are signs of a Java server still to come, why it has not."""
    failure = trail.java_failure
    if failure is None or status.edition != "bedrock" or failure.kind == "protocol":
        return None
    if status.via == "nethernet" and status.port == (address.port or JAVA_PORT):
        return None  # What took our Java connection was this same Bedrock server.
    is_geyser = "geyser" in f"{status.motd.plain()} {status.map}".lower()
    return failure if trail.java_took_connection or is_geyser else None
