"""A watch's questions about our own side: does our link work, and does our resolver?"""

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.address import JAVA_PORT, parse_address
from pingstone.conversations.dial import dial
from pingstone.conversations.route import locate, look_up_srv
from pingstone.conversations.steps import NOW, Conversation
from pingstone.errors import Error, LocalError
from pingstone.report import Report, report_of_failure


def reach_canary(address: str, options: Options) -> Conversation[Report]:
    """Open a TCP connection and send nothing. A refusal shows as well that our network works.

    A canary is an address that should always be reachable. It need not be a game server.
    """
    # The user chose this address, and it may well be their router's.
    options = replace(options, public_only=False, proxy_protocol=None)
    deadline = (yield NOW) + options.timeout
    try:
        route = yield from locate(parse_address(address), JAVA_PORT, options, deadline)
        yield from dial(route, deadline)
    except Error as error:
        return report_of_failure(address, error)
    return Report(address=address, online=True)


def blame_servfail(error: Error, address: str, options: Options) -> Conversation[Error]:
    """Give the error back, or a `local` one if our resolver fails for any name.

    A resolver says SERVFAIL both when a domain's name servers are broken and when it is cut off
    itself. Names that still resolve prove nothing, because they may come from a cache. So we ask
    for a made-up name under the same top-level domain, which a working resolver finds missing.
    """
    now = yield NOW
    top_level = parse_address(address).host.rstrip(".").rpartition(".")[2]
    # All checks of the same second share one question, and no cache has the next second's.
    made_up = f"pingstone-probe-{int(now)}.{top_level}"
    try:
        records = yield from look_up_srv(made_up, options, now + options.timeout)
    except LocalError:
        records = None
    if records and records.outcome != "failed":
        return error
    return LocalError("our resolver answers SERVFAIL, whatever the name", "dns")
