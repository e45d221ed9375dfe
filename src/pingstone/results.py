"""What a server said, whichever protocol it said it in.

The decoders in `protocol` build these values, and `status()` and `query()` return them. Released
pickles name this module, so its classes stay here, and a new field needs a default.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import msgspec

from pingstone._common.favicon import to_png
from pingstone._common.player_names import ANONYMOUS, LONGEST_NAME, are_ordinary_accounts, is_player
from pingstone._common.player_names import NIL_UUID as NIL_UUID
from pingstone.text import Text

Edition = Literal["java", "bedrock"]
Via = Literal["status", "query", "legacy", "raknet", "nethernet"]
Condition = Literal["running", "maintenance", "sleeping", "starting", "stopped", "down"]
ONLINE_CONDITIONS: frozenset[Condition] = frozenset({"running", "maintenance", "sleeping"})
"""The conditions in which a report is `online`."""

NO_MOTD = Text()
"""The MOTD of a reply that has none, which a report tells from an empty one."""


class Player(msgspec.Struct, frozen=True, gc=False):
    """One entry of a player list.

    Example:
        ```python
        assert pingstone.Player("Vote at example.org/vote").kind == "advert"
        ```
    """

    name: str
    """As sent."""
    id: str | None = None
    """The UUID, as sent. Query has none."""

    @property
    def kind(self) -> Literal["player", "anonymous", "advert"]:
        """A real player, one who opted out of listings, or a line of text for the tooltip."""
        if self.name == ANONYMOUS:
            return "anonymous"
        return "player" if is_player(self.name, self.id) else "advert"


class Players(msgspec.Struct, frozen=True, gc=False):
    """Who is on. What the server left out is None.

    Example:
        ```python
        players = pingstone.status("mc.example.org").players
        print(players.online, players.names, "and no others" if players.complete else "")
        ```
    """

    online: int | None = None
    """How many are on."""
    max: int | None = None
    """How many may be on."""
    sample: tuple[Player, ...] | None = None
    """The list as sent: a sample from Status, everyone from Query."""

    @property
    def names(self) -> tuple[str, ...]:
        """The real players in the list, without adverts and anonymous entries."""
        return tuple([p.name for p in self.sample or () if is_player(p.name, p.id)])

    @property
    def complete(self) -> bool:
        """Whether the list names everyone who is on, and nothing else."""
        sample = self.sample or ()
        if len(sample) != self.online:
            return False
        names = {p.name for p in sample if 0 < len(p.name) <= LONGEST_NAME}
        uuids = "".join([p.id or "" for p in sample])
        if len(names) == len(sample) and are_ordinary_accounts(len(sample), "".join(names), uuids):
            return True
        return len(set(self.names)) == len(sample)


class Mod(msgspec.Struct, frozen=True, gc=False):
    """A Forge mod. One that only the server needs has no version.

    Example:
        ```python
        print([mod.id for mod in pingstone.status("mc.example.org").mods or ()])
        ```
    """

    id: str
    """The mod's id, such as `jei`."""
    version: str | None = None
    """As sent."""


class Plugin(msgspec.Struct, frozen=True, gc=False):
    """A server plugin, as Query lists it.

    Example:
        ```python
        print([plugin.name for plugin in pingstone.query("mc.example.org").plugins or ()])
        ```
    """

    name: str
    """As sent."""
    version: str | None = None
    """As sent."""


class Status(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """A server's reply. What it did not give is None.

    Names and versions are as sent, control characters included. `Text` makes them safe to print.

    Example:
        ```python
        status = pingstone.status("mc.example.org")
        print(status.condition, pingstone.Text(status.version or "").plain())
        ```
    """

    edition: Edition
    """`java` or `bedrock`."""
    via: Via
    """The protocol that answered."""
    ip: str | None = None
    """Where it answered. None only if a SOCKS proxy resolved the name."""
    port: int = 0
    """The port that answered."""
    latency_ms: float = 0.0
    """The ping's round trip, or else that of the request."""
    motd: Text = NO_MOTD
    """The description in the server list; empty if there is none."""
    players: Players = Players()
    """The counts and the list. It is never None."""
    version: str | None = None
    """The version's name, as sent."""
    protocol: int | None = None
    """The protocol number. Proxies often echo the one that we sent."""
    favicon: str | None = None
    """A clean `data:image/png;base64,` URI."""
    enforces_secure_chat: bool | None = None
    """Whether players must sign their chat."""
    mods: tuple[Mod, ...] | None = None
    """Forge's mods."""
    mods_truncated: bool | None = None
    """Whether the server cut its mod list."""
    plugins: tuple[Plugin, ...] | None = None
    """From Query."""
    software: str | None = None
    """The server's program, such as Paper, from Query."""
    map: str | None = None
    """The world's name, from Query or Bedrock."""
    game_type: str | None = None
    """From Query, or Bedrock's game mode."""
    game_id: str | None = None
    """From Query, where it is nearly always `MINECRAFT`."""
    host_ip: str | None = None
    """Where Query says that the game listens."""
    host_port: int | None = None
    """The port on which Query says that the game listens."""
    warnings: tuple[str, ...] = ()
    """What was odd about the reply."""
    condition: Condition = "running"
    """Whether the server itself answered, or something in its place. Never `down`."""
    evidence: tuple[str, ...] = ()
    """Why the condition is not `running`."""
    contact: str | None = None
    """How to reach the operator, in free form. Servers send it from 26.4 on."""
    _raw: dict[str, Any] | Callable[[], dict[str, Any]] = dict

    @cached_property
    def raw(self) -> dict[str, Any]:
        """The reply's own keys and values, those that we do not know included."""
        return self._raw() if callable(self._raw) else self._raw

    @property
    def icon(self) -> bytes | None:
        """The favicon as the bytes of a PNG file."""
        return to_png(self.favicon) if self.favicon else None

    def __hash__(self) -> int:
        return hash((self.via, self.ip, self.port, self.latency_ms, self.motd, self.players))

    def __repr__(self) -> str:
        return short_repr(self)


def short_repr(result: msgspec.Struct) -> str:
    """Without the fields that are empty or private, and the icon, which would drown the rest."""
    values = msgspec.structs.asdict(result)
    shown = (name for name in values if name != "favicon" and not name.startswith("_"))
    fields = (f"{name}={values[name]!r}" for name in shown if values[name] not in (None, ()))
    return f"{type(result).__name__}({', '.join(fields)})"


def with_warning(status: Status, warning: str) -> Status:
    """The same status with one more warning."""
    return msgspec.structs.replace(status, warnings=(*status.warnings, warning))
