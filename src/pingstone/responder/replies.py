"""Encodes a `Listing` for each protocol: once, and not again for each request."""

import re
from typing import TYPE_CHECKING, Any, Literal
from uuid import UUID

import msgspec

from pingstone._common.favicon import to_uri
from pingstone.protocol import legacy, query
from pingstone.protocol.framing import MAX_STRING_UNITS, utf16_units
from pingstone.protocol.login import offline_id
from pingstone.protocol.status import CURRENT_PROTOCOL, encode_json_packet
from pingstone.results import NIL_UUID, Player
from pingstone.text import Text, well_formed

if TYPE_CHECKING:
    from pingstone.responder.listing import Listing

OWN_KEYS = ("version", "players", "description", "favicon", "enforcesSecureChat")
"""The keys of a status that come from a listing's own fields, and never from its `extra`."""
DECLARATION_KEY = "pingstone"
DEFAULT_VERSION = "pingstone"

_SAMPLE_SIZE = 12
_MOST_CACHED_STATUSES = 64
_LONGEST_PROTOCOL_NUMBER = -(2**31)
# Query's values together must leave room in one datagram, at up to four bytes a character.
_LONGEST_VALUE, _LONGEST_PLUGINS = 1500, 10_000

# A Bedrock ping does not say which version asks, so we cannot echo it as we do for Java.
_BEDROCK_VERSION, _BEDROCK_PROTOCOL = "1.26.51", 2193
# In bytes. A pong goes to an address that nobody has proven, so it stays small.
_LONGEST_BEDROCK_LINE, _LONGEST_BEDROCK_NAME = 120, 48
# Strikethrough and underline, whose codes are colours in Bedrock.
_JAVA_ONLY_CODES = re.compile("§[mn]")


class Replies:
    """The encoded replies of one listing. Raises `ValueError` if its status is too long."""

    def __init__(self, listing: "Listing") -> None:
        self._listing = listing
        self._motd = as_text(listing.motd)
        self._players = [Player(p) if isinstance(p, str) else p for p in listing.players]
        online = listing.players_online
        self._online = len(self._players) if online is None else online
        self._document = self._status_document()
        self._statuses: dict[int, bytes] = {}
        self._legacy: dict[str, bytes] = {}
        self._stats: dict[tuple[str, int], tuple[bytes, bytes]] = {}
        self._pongs: dict[tuple[int, int], bytes] = {}
        self._nethernet = b""
        self._check_length()

    def status(self, client_protocol: int) -> bytes:
        """The whole Status packet."""
        packet = self._statuses.get(client_protocol)
        if packet is None:
            # Clients choose the key, so without a bound they could fill our memory.
            if len(self._statuses) >= _MOST_CACHED_STATUSES:
                self._statuses.clear()
            packet = encode_json_packet(self.status_json(client_protocol))
            self._statuses[client_protocol] = packet
        return packet

    def status_json(self, client_protocol: int) -> bytes:
        protocol = self._listing.protocol
        if protocol is None:
            # -1 is how a tool says that it has no version of its own.
            protocol = CURRENT_PROTOCOL if client_protocol == -1 else client_protocol
        version = {"name": well_formed(self._listing.version), "protocol": protocol}
        return msgspec.json.encode({"version": version} | self._document)

    def legacy(self, form: Literal["beta", "1.4"]) -> bytes:
        """The whole kick packet. It has no room for a declared condition."""
        if form not in self._legacy:
            listing = self._listing
            counts = self._online, listing.players_max
            self._legacy[form] = legacy.encode_reply(form, self._motd, listing.version, *counts)
        return self._legacy[form]

    def stats(self, game: tuple[str, int]) -> tuple[bytes, bytes]:
        """The bodies of Query's basic and full replies, for a game on this IP address and port."""
        stats = self._stats.get(game)
        if stats is None:
            values = self._query_values(*game)
            names = (player.name for player in self._players)
            stats = query.encode_basic(values), query.encode_full(values, names)
            self._stats[game] = stats
        return stats

    def raknet(self, server_id: int, port: int) -> bytes:
        """The text of a RakNet pong."""
        if (server_id, port) not in self._pongs:
            entry = self._bedrock_entry()
            fields = ["MCPE", entry["name"], entry["protocol"], entry["version"]]
            fields += [entry["players"], entry["maxPlayers"], server_id, entry["level"]]
            fields += ["Survival", 1, port, port]
            if self._listing.condition:
                # Servers fill the next two places with zeros, so ours comes after them.
                fields += [0, 0, f"{DECLARATION_KEY}={self._listing.condition}"]
            self._pongs[server_id, port] = "".join(map(_pong_field, fields)).encode()
        return self._pongs[server_id, port]

    def nethernet(self) -> bytes:
        """The JSON of NetherNet's listing."""
        if not self._nethernet:
            self._nethernet = msgspec.json.encode(self._bedrock_entry() | self._declaration())
        return self._nethernet

    def _check_length(self) -> None:
        units = utf16_units(self.status_json(_LONGEST_PROTOCOL_NUMBER).decode())
        if units > MAX_STRING_UNITS:
            icon = len(self._document.get("favicon", ""))
            raise ValueError(
                f"the status is too long: {units:,} characters, where the game takes "
                f"{MAX_STRING_UNITS:,}; the MOTD takes {utf16_units(self._motd.json()):,} "
                f"and the icon {icon:,}"
            )

    def _declaration(self) -> dict[str, Any]:
        condition = self._listing.condition
        return {DECLARATION_KEY: {"condition": condition}} if condition else {}

    def _status_document(self) -> dict[str, Any]:
        """All of the status but its version, which depends on who asks."""
        listing = self._listing
        for key in OWN_KEYS:
            if key in listing.extra:
                raise ValueError(f"extra cannot replace {key!r}; use the listing's own field")
        players: dict[str, Any] = {"max": listing.players_max, "online": self._online}
        if self._players:
            players["sample"] = [_sample_entry(player) for player in self._players[:_SAMPLE_SIZE]]
        document: dict[str, Any] = {
            "players": players,
            "description": msgspec.Raw(self._motd.json()),
        }
        if listing.icon:
            document["favicon"] = to_uri(listing.icon)
        document["enforcesSecureChat"] = bool(listing.enforces_secure_chat)
        return document | dict(listing.extra) | self._declaration()

    def _query_values(self, ip: str, port: int) -> dict[str, str]:
        listing = self._listing
        values = {
            "hostname": self._motd.plain()[:_LONGEST_VALUE],
            "gametype": "SMP",
            "game_id": "MINECRAFT",
            "version": listing.version[:_LONGEST_VALUE],
            "plugins": _query_plugins(listing)[:_LONGEST_PLUGINS],
            "map": listing.map[:_LONGEST_VALUE],
            "numplayers": str(self._online),
            "maxplayers": str(listing.players_max),
            "hostport": str(port),
            "hostip": ip,
        }
        if listing.condition:
            values[DECLARATION_KEY] = listing.condition
        return values

    def _bedrock_entry(self) -> dict[str, Any]:
        """What both of Bedrock's protocols say, by NetherNet's names."""
        listing = self._listing
        version, protocol = _BEDROCK_VERSION, _BEDROCK_PROTOCOL
        if listing._version_suits_bedrock and listing.version != DEFAULT_VERSION:
            version = listing.version
        if listing._version_suits_bedrock and listing.protocol is not None:
            protocol = listing.protocol
        return {
            "name": _bedrock_motd(self._motd),
            "protocol": protocol,
            "version": _cut(version, _LONGEST_BEDROCK_NAME),
            "level": _cut(listing.map, _LONGEST_BEDROCK_NAME),
            "players": self._online,
            "maxPlayers": listing.players_max,
            "gameType": 0,
        }


def as_text(text: str | Text) -> Text:
    return Text(text) if isinstance(text, str) else text


def encode_disconnect(message: str | Text, old_client: bool) -> bytes:
    """The packet that refuses a login. `old_client` is one from before 1.7."""
    text = as_text(message)
    if old_client:
        return legacy.encode_kick(text.legacy())
    document = text.json()
    units = utf16_units(document)
    if units > MAX_STRING_UNITS:
        raise ValueError(
            f"the join message is too long: {units:,} of {MAX_STRING_UNITS:,} characters"
        )
    return encode_json_packet(document.encode())


def _sample_entry(player: Player) -> dict[str, str]:
    """The game drops the whole sample if one id is not a dashed UUID, so each gets one."""
    name = well_formed(player.name)
    if player.id is None:
        return {"name": name, "id": str(offline_id(name))}
    try:
        return {"name": name, "id": str(UUID(player.id))}
    except ValueError:
        return {"name": name, "id": NIL_UUID}


def _query_plugins(listing: "Listing") -> str:
    """Query's form is `Software: Name 1.0; Other 2.0`, so no part may hold a separator."""
    if not listing.plugins:
        return listing.software
    software = listing.software.replace(": ", " ") or "pingstone"
    entries = (f"{plugin.name} {plugin.version or ''}".strip() for plugin in listing.plugins)
    return f"{software}: " + "; ".join(entry.replace(";", ",") for entry in entries)


def _bedrock_motd(motd: Text) -> str:
    """Bedrock's MOTD is one line, so the two that Java shows are put side by side."""
    lines = []
    for line in filter(None, map(Text.strip, motd.lines()[:2])):
        styled = _JAVA_ONLY_CODES.sub("", line.legacy())
        # The codes of a gradient can outweigh its words, which matter more.
        fits = len(styled.encode()) <= _LONGEST_BEDROCK_LINE
        lines.append(styled if fits else _cut(line.plain(), _LONGEST_BEDROCK_LINE))
    separator = "§r " if lines and "§" in lines[0] else " "
    return separator.join(lines)


def _pong_field(value: object) -> str:
    """A field and its semicolon. Readers disagree on escapes, so none must be needed."""
    text = str(value).replace(";", ":").rstrip("\\")
    # An empty field shifts the others in readers that skip it.
    return f"{text or ' '};"


def _cut(text: str, size: int) -> str:
    return well_formed(text).encode()[:size].decode(errors="ignore")
