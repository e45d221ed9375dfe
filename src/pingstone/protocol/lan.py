"""Reads what a game that is open to the LAN announces, for `pingstone lan`."""

import re

from pingstone.text import Text, read_text

GROUP, PORT = "224.0.2.60", 4445

_LONGEST = 1024
# Some mods put an address before the port. The game uses the sender's, and so do we.
_ANNOUNCEMENT = re.compile(r"\[MOTD\](.*)\[/MOTD\].*\[AD\](?:.*:)?\s*([0-9]{1,5})\s*\[/AD\]", re.S)


def decode_announcement(datagram: bytes) -> tuple[Text, int] | None:
    """The MOTD and the port, or None for what the game would ignore."""
    text = datagram[:_LONGEST].decode(errors="replace")
    match = _ANNOUNCEMENT.search(text) if text.count("[/MOTD]") == 1 else None
    if match is None:
        return None
    port = int(match[2])
    return (read_text(match[1], []), port) if 0 < port <= 0xFFFF else None
