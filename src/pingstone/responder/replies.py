"""A listing as bytes, encoded once for each change and not for each request."""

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

_SAMPLE_SIZE = 12
OWN_KEYS = ("version", "players", "description", "favicon", "enforcesSecureChat")
DECLARATION_KEY = "pingstone"
_MOST_CACHED = 64
# Query's values together must leave room in one datagram, at up to four bytes a character.
_LONGEST_VALUE, _LONGEST_PLUGINS = 1500, 10_000


class Replies:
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
        units = utf16_units(self._json(-(2**31)).decode())
        if units > MAX_STRING_UNITS:
            icon = len(self._document.get("favicon", ""))
            raise ValueError(
                f"the status is too long: {units:,} characters, where the game takes "
                f"{MAX_STRING_UNITS:,}; the MOTD takes {utf16_units(self._motd.json()):,} "
                f"and the icon {icon:,}"
            )

    def status(self, client_protocol: int) -> bytes:
        packet = self._statuses.get(client_protocol)
        if packet is None:
            if len(self._statuses) >= _MOST_CACHED:  # clients choose the key
                self._statuses.clear()
            packet = self._statuses[client_protocol] = encode_json_packet(
                self._json(client_protocol)
            )
        return packet

    def legacy(self, form: Literal["beta", "1.4"]) -> bytes:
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
            stats = self._stats[game] = query.encode_basic(values), query.encode_full(values, names)
        return stats

    def _json(self, client_protocol: int) -> bytes:
        protocol = self._listing.protocol
        if protocol is None:
            # -1 is how a tool says that it has no version of its own.
            protocol = CURRENT_PROTOCOL if client_protocol == -1 else client_protocol
        version = {"name": well_formed(self._listing.version), "protocol": protocol}
        return msgspec.json.encode({"version": version} | self._document)

    def _status_document(self) -> dict[str, Any]:
        listing = self._listing
        if clashes := [key for key in OWN_KEYS if key in listing.extra]:
            raise ValueError(f"extra cannot replace {clashes[0]!r}; use the listing's own field")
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
        document.update(listing.extra)
        if listing.condition:
            document[DECLARATION_KEY] = {"condition": listing.condition}
        return document

    def _query_values(self, ip: str, port: int) -> dict[str, str]:
        listing = self._listing
        entries = (f"{p.name} {p.version or ''}".strip().replace(";", ",") for p in listing.plugins)
        plugins = listing.software
        if listing.plugins:
            plugins = f"{listing.software.replace(': ', ' ') or 'pingstone'}: {'; '.join(entries)}"
        return {
            "hostname": self._motd.plain()[:_LONGEST_VALUE],
            "gametype": "SMP",
            "game_id": "MINECRAFT",
            "version": listing.version[:_LONGEST_VALUE],
            "plugins": plugins[:_LONGEST_PLUGINS],
            "map": listing.map[:_LONGEST_VALUE],
            "numplayers": str(self._online),
            "maxplayers": str(listing.players_max),
            "hostport": str(port),
            "hostip": ip,
        }


def as_text(text: str | Text) -> Text:
    return Text(text) if isinstance(text, str) else text


def encode_disconnect(message: str | Text, old_client: bool) -> bytes:
    text = as_text(message)
    if old_client:
        return legacy.encode_kick(text.legacy())
    if (units := utf16_units(text.json())) > MAX_STRING_UNITS:
        raise ValueError(
            f"the join message is too long: {units:,} of {MAX_STRING_UNITS:,} characters"
        )
    return encode_json_packet(text.json().encode())


def _sample_entry(player: Player) -> dict[str, str]:
    """The game drops the whole sample if one id is not a dashed UUID."""
    name = well_formed(player.name)
    if player.id is None:
        return {"name": name, "id": str(offline_id(name))}
    try:
        return {"name": name, "id": str(UUID(player.id))}
    except ValueError:
        return {"name": name, "id": NIL_UUID}
