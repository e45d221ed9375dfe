r"""The host field of a handshake, as a server reads it.

Many programs append their own data to the host that the player typed:

    play.example.org\0FML3\0                 Forge
    play.example.org\0ip\0uuid\0properties   BungeeCord's forwarding
    play.example.org///ip:port///time///sig  TCPShield
    play.example.org\\id\\ip                 another DDoS filter
    play.example.org?key=value&_id=abc       the game itself, in the snapshots of 26.4
    play.example.org.                        the target of an SRV record
"""

import re
from urllib.parse import parse_qsl

_APPENDED_BY_OTHERS = re.compile(r"\0|///|\\")


def virtual_host(sent: str) -> str:
    """The bare host, in lower case."""
    host = _as_the_game_sent_it(sent).partition("?")[0]
    # The game turns a typed "id@host" into a property, but other clients send it as typed.
    return host.rpartition("@")[2].removesuffix(".").lower()


def connection_id(sent: str) -> str | None:
    """The `_id` property, which 26.4 checks against `allowed-connection-ids`."""
    properties = _as_the_game_sent_it(sent).partition("?")[2]
    return dict(parse_qsl(properties)).get("_id")


def _as_the_game_sent_it(sent: str) -> str:
    return _APPENDED_BY_OTHERS.split(sent, maxsplit=1)[0]
