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
    """A server's entry in the list. Raises `ValueError` if the game would not accept it.

    Its replies are encoded once, so keep a listing for as long as it holds, and use
    `dataclasses.replace` to change it.
    """

    motd: str | Text = "A Minecraft Server"
    """A string may hold `§` codes."""
    _: KW_ONLY
    players: Sequence[str | Player] = ()
    """Status shows the first twelve, and Query as many as fit in a datagram."""
    players_online: int | None = None
    """By default, the number of `players`."""
    players_max: int = 20
    version: str = DEFAULT_VERSION
    protocol: int | None = None
    """By default each client's own, so that none sees "outdated"."""
    icon: bytes | None = field(default=None, repr=False)
    """An image file's bytes. Any other size or format is converted to a 64×64 PNG."""
    enforces_secure_chat: bool = False
    map: str = "world"
    software: str = ""
    plugins: Sequence[Plugin] = ()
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
