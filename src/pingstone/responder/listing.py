"""`Listing`, the public value that holds what a responder says of its server."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

from pingstone.conditions import DECLARABLE
from pingstone.responder.icon import fit_icon
from pingstone.responder.replies import DEFAULT_VERSION, Replies
from pingstone.results import Condition, Player, Plugin
from pingstone.text import Text


@dataclass(frozen=True)
class Listing:
    """What a responder says of its server: its entry in the list, and its answer to Query.

    Its replies are encoded once, so keep a listing for as long as it holds, and use
    `dataclasses.replace` to change it.

    Raises:
        ValueError: If the game would not accept it: the status is too long, a number does not
            fit in 32 bits, or the icon is no image.
        TypeError: If a field has the wrong type, as when `players` is one name.

    Example:
        ```python
        from dataclasses import replace

        lobby = pingstone.Listing("§aLobby", players=["player_one"], players_max=100)
        closed = replace(lobby, motd="§cBack at noon", players=(), condition="stopped")
        assert closed.players_max == 100
        ```
    """

    motd: str | Text = "A Minecraft Server"
    """A string may hold `§` codes."""
    _: KW_ONLY
    players: Sequence[str | Player] = ()
    """Status shows the first twelve, and Query as many as fit in a datagram."""
    players_online: int | None = None
    """By default, the number of `players`."""
    players_max: int = 20
    """The player limit that the list shows."""
    version: str = DEFAULT_VERSION
    """The version's name. The game shows it only if `protocol` is not its own."""
    protocol: int | None = None
    """By default each client's own, so that none sees "outdated"."""
    icon: bytes | None = field(default=None, repr=False)
    """An image file's bytes. Any other size or format is converted to a 64×64 PNG."""
    enforces_secure_chat: bool = False
    """Whether to claim that the server demands signed chat."""
    map: str = "world"
    """The world's name, for Query and Bedrock."""
    software: str = ""
    """The server's software, for Query."""
    plugins: Sequence[Plugin] = ()
    """The plugins, for Query."""
    extra: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    """More keys for the status document, such as `forgeData`."""
    condition: Condition | None = None
    """Tells pingstone's clients that the server is `sleeping`, say, so that they need not guess."""
    _replies: Replies = field(init=False, repr=False, compare=False)
    _version_suits_bedrock: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if isinstance(self.players, str):
            raise TypeError("players is a sequence of names, not one name")
        if not all(isinstance(plugin, Plugin) for plugin in self.plugins):
            raise TypeError("plugins is a sequence of Plugin(name, version)")
        if not all(isinstance(text, str) for text in (self.version, self.map, self.software)):
            raise TypeError("version, map and software are strings")
        for name in ("players_online", "players_max", "protocol"):
            number = getattr(self, name)
            is_default = number is None and name != "players_max"
            if not is_default and not (type(number) is int and -(2**31) <= number < 2**31):
                raise ValueError(f"{name} must be a whole number that fits in 32 bits")
        if self.condition not in (None, *DECLARABLE):
            raise ValueError(f"condition must be one of {', '.join(DECLARABLE)}")
        # The class is frozen, so its own fields can only be set in this way.
        set_field = object.__setattr__
        set_field(self, "players", tuple(self.players))
        set_field(self, "plugins", tuple(self.plugins))
        set_field(self, "icon", None if self.icon is None else fit_icon(bytes(self.icon)))
        set_field(self, "_replies", Replies(self))
