"""Asks a canary: an address that should always be reachable, and need not be a game server."""

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.address import JAVA_PORT, parse_address
from pingstone.conversations.dial import dial
from pingstone.conversations.route import locate
from pingstone.conversations.steps import NOW, Conversation
from pingstone.errors import Error
from pingstone.report import Report, report_of_failure


def reach_canary(address: str, options: Options) -> Conversation[Report]:
    """Open a TCP connection and send nothing. A refusal shows as well that our network works."""
    # The user chose this address, and it may well be their router's.
    options = replace(options, public_only=False, proxy_protocol=None)
    deadline = (yield NOW) + options.timeout
    try:
        route = yield from locate(parse_address(address), JAVA_PORT, options, deadline)
        yield from dial(route, deadline)
    except Error as error:
        return report_of_failure(address, error)
    return Report(address=address, online=True)
