"""Listens for games that are open to the LAN."""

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
    while len(seen) < _MOST_GAMES and (received := (yield ReceiveFrom(link, until))):
        datagram, (ip, _) = received
        if (game := lan.decode_announcement(datagram)) and (ip, game[1]) not in seen:
            seen.add((ip, game[1]))
            found(ip, game[1], game[0])
    return len(seen)
