"""Listens for games that are open to the LAN, for `pingstone lan`."""

from collections.abc import Callable

from pingstone.conversations.steps import NOW, Conversation, JoinGroup, ReceiveFrom
from pingstone.errors import LocalError
from pingstone.protocol import lan
from pingstone.text import Text

_MOST_GAMES = 1000


def find_games(
    seconds: float, interface: str, found: Callable[[str, int, Text], None]
) -> Conversation[int]:
    """Call `found(ip, port, motd)` once for each game, and give the number of them."""
    until = (yield NOW) + seconds
    try:
        link = yield JoinGroup(lan.GROUP, lan.PORT, interface)
    except OSError as error:
        raise LocalError(f"cannot listen for games: {error.strerror or error}", "lan") from None
    seen: set[tuple[str, int]] = set()
    while len(seen) < _MOST_GAMES:
        received = yield ReceiveFrom(link, until)
        if received is None:
            break
        datagram, (ip, _) = received
        game = lan.decode_announcement(datagram)
        if game is None:
            continue
        motd, port = game
        if (ip, port) not in seen:
            seen.add((ip, port))
            found(ip, port, motd)
    return len(seen)
