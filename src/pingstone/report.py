"""The outcome of a check, online or not, in one flat shape.

`check()` and every list give a `Report`, and the commands print its fields. Released pickles name
this module, so its classes stay here, and a new field goes last and needs a default.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, TypeVar, cast

import msgspec
from msgspec.structs import astuple, force_setattr, replace

from pingstone._common.favicon import to_png
from pingstone.conditions import judge_message
from pingstone.errors import OUR_OWN_KINDS, Error, ErrorKind, RejectedError
from pingstone.results import (
    NO_MOTD,
    ONLINE_CONDITIONS,
    Condition,
    Edition,
    Mod,
    Player,
    Players,
    Plugin,
    Status,
    Via,
    short_repr,
)
from pingstone.text import Text, safe_json, well_formed

FIELDS = (
    *("address", "name", "line", "online", "edition", "via", "ip", "port", "latency_ms"),
    *("motd", "motd_legacy", "motd_html", "version", "protocol"),
    *("players_online", "players_max", "players", "players_complete"),
    *("favicon", "enforces_secure_chat", "mods", "mods_truncated", "plugins"),
    *("software", "map", "game_type", "game_id", "host_ip", "host_port", "warnings", "error"),
    *("condition", "evidence", "srv", "tried", "data", "contact", "checked_at"),
)
LIST_FIELDS = tuple(name for name in FIELDS if name not in ("favicon", "motd_legacy", "motd_html"))
"""What a list writes by default. The rest is long, or costs time to render."""

# The fields of a status whose text is the server's own. A MOTD's renderings are clean already.
_AS_SENT = (
    *("version", "mods", "plugins", "software", "map", "game_type", "game_id"),
    *("host_ip", "warnings", "evidence", "contact"),
)
_get_as_sent = attrgetter(*_AS_SENT)
_BACKSLASH = ord("\\")
_encode_json = msgspec.json.Encoder().encode

T = TypeVar("T")


class Failure(msgspec.Struct, frozen=True, gc=False):
    """Why a server is not online.

    Example:
        ```python
        error = pingstone.check("not an address").error
        print(error.kind, error.cause)
        ```
    """

    kind: ErrorKind
    """As on `Error`. A reply that says `starting` or `stopped` is `rejected`."""
    step: str
    """How far the check got, such as `dns`, `connect` or `status`."""
    message: str
    """`cause` and `advice` as one line."""
    cause: str = ""
    """What went wrong."""
    advice: str | None = None
    """What to try, if there is anything to suggest."""

    def __post_init__(self) -> None:
        # A failure that was pickled by 1.1 or earlier has only its message.
        if not self.cause:
            force_setattr(self, "cause", self.message)


class Report(msgspec.Struct, frozen=True, kw_only=True):
    """What a check found. Fields mean what they do on `Status`; what is unknown is None.

    No field holds a NUL, which databases refuse: it becomes U+FFFD, and only `raw` keeps it.

    Example:
        ```python
        report = pingstone.check("mc.example.org")
        print(report.to_json(["address", "condition", "players_online"]))
        ```
    """

    address: str
    """As given."""
    name: str | None = None
    """From a list."""
    line: int | None = None
    """From a list."""
    online: bool | None
    """None if it is unknown, because the failure was ours: a `local` or `proxy` error."""
    edition: Edition | None = None
    via: Via | None = None
    ip: str | None = None
    port: int | None = None
    latency_ms: float | None = None
    motd: str | None = None
    """Plain text, its white space untouched."""
    motd_text: Text | None = None
    """The MOTD with its styles. Not part of the JSON."""
    version: str | None = None
    protocol: int | None = None
    players_online: int | None = None
    """How many are on."""
    players_max: int | None = None
    """How many may be on."""
    players: tuple[Player, ...] | None = None
    """The list as sent: a sample from Status, everyone from Query."""
    players_complete: bool | None = None
    """Whether `players` is everyone, rather than a sample or an advert."""
    favicon: str | None = None
    enforces_secure_chat: bool | None = None
    mods: tuple[Mod, ...] | None = None
    mods_truncated: bool | None = None
    plugins: tuple[Plugin, ...] | None = None
    software: str | None = None
    map: str | None = None
    game_type: str | None = None
    game_id: str | None = None
    host_ip: str | None = None
    host_port: int | None = None
    warnings: tuple[str, ...] = ()
    error: Failure | None = None
    """Why the server is not online. None if it is."""
    condition: Condition | None = None
    """What state the server is in. None if it is unknown."""
    evidence: tuple[str, ...] = ()
    """Why a server that answered is not `running`."""
    srv: str | None = None
    """The target of the SRV record that was followed, as `host:port`."""
    tried: tuple[str, ...] = ()
    """Each `ip:port` that was dialled, in order."""
    data: Mapping[str, Any] | None = None
    """From a list: whatever came with the server."""
    contact: str | None = None
    checked_at: float | None = None
    """When the check ended, in Unix seconds."""
    _raw: dict[str, Any] | Callable[[], dict[str, Any]] | None = None
    _rejection: Text | None = None
    """Private: see `rejection_of`."""
    _bedrock_ids: tuple[str | None, str | None] = (None, None)
    """Unused, but every report that 1.1 pickled names it."""

    def __post_init__(self) -> None:
        # A report that was pickled before there were conditions has none, and None would claim
        # that our own machine failed.
        if self.condition is None and self.online is not None:
            force_setattr(self, "condition", "running" if self.online else "down")

    def __hash__(self) -> int:
        # Equal reports agree on these fields. `data` is usually a dict, and cannot be hashed.
        return hash((self.address, self.line, self.online, self.latency_ms, self.motd, self.error))

    def __repr__(self) -> str:
        return short_repr(self)

    @property
    def motd_legacy(self) -> str | None:
        """The MOTD with `§` codes."""
        return None if self.motd_text is None else self.motd_text.legacy()

    @property
    def motd_html(self) -> str | None:
        """The MOTD as escaped HTML."""
        return None if self.motd_text is None else self.motd_text.html()

    @property
    def icon(self) -> bytes | None:
        """The favicon as the bytes of a PNG file. Not part of the JSON."""
        return to_png(self.favicon) if self.favicon else None

    @property
    def raw(self) -> dict[str, Any] | None:
        """The reply's own keys and values, decoded afresh at each use. Not part of the JSON."""
        return self._raw() if callable(self._raw) else self._raw

    def to_json(self, fields: Sequence[str] = FIELDS) -> str:
        """One line of JSON, as `--json` prints it.

        Args:
            fields: The keys to give, in order. By default, all.

        Returns:
            A JSON object that is safe to print.
        """
        return safe_json(row_maker(*fields)(self))

    def to_dict(self, fields: Sequence[str] = FIELDS) -> dict[str, Any]:
        """The same as `to_json`, in dicts and lists.

        Args:
            fields: The keys to give, in order. By default, all.

        Returns:
            A value for each key.
        """
        return msgspec.json.decode(self.to_json(fields), type=dict[str, Any])


def check_fields(names: Iterable[str]) -> None:
    """Raise `ValueError` unless each name is one of a report's fields."""
    for name in names:
        if name not in FIELDS:
            raise ValueError(f"there is no field {name!r}; choose from {', '.join(FIELDS)}")


@lru_cache(maxsize=32)
def row_maker(*fields: str) -> Callable[[Report], msgspec.Struct]:
    """A function that copies these fields into a struct, which encodes far faster than a dict."""
    check_fields(fields)
    names = list(dict.fromkeys(fields))
    row_type = msgspec.defstruct("Row", names, gc=False)
    if len(names) < 2:  # `attrgetter` gives a tuple only for two names or more
        return lambda report: row_type(*[getattr(report, name) for name in names])
    get_values = attrgetter(*names)
    return lambda report: row_type(*get_values(report))


def report_of(address: str, status: Status) -> Report:
    """The report of a check that got a status."""
    players = status.players
    knows_players = players.online is not None or players.sample is not None
    is_complete = players.complete if knows_players else None
    # JSON writes a NUL as an escape, so text without a backslash is clean. The players of a
    # complete list need no search, since a name with a NUL does not count as a player's.
    if _BACKSLASH in _encode_json((_get_as_sent(status), is_complete or players)):
        status = replace(status, **{name: without_nul(getattr(status, name)) for name in _AS_SENT})
        players = without_nul(players)
    motd = None if status.motd is NO_MOTD else status.motd
    online = status.condition in ONLINE_CONDITIONS
    return Report(
        address=address,
        online=online,
        edition=status.edition,
        via=status.via,
        ip=status.ip,
        port=status.port,
        latency_ms=status.latency_ms,
        motd=None if motd is None else motd.plain(),
        motd_text=motd,
        version=status.version,
        protocol=status.protocol,
        players_online=players.online,
        players_max=players.max,
        players=players.sample,
        players_complete=is_complete,
        favicon=status.favicon,
        enforces_secure_chat=status.enforces_secure_chat,
        mods=status.mods,
        mods_truncated=status.mods_truncated,
        plugins=status.plugins,
        software=status.software,
        map=status.map,
        game_type=status.game_type,
        game_id=status.game_id,
        host_ip=status.host_ip,
        host_port=status.host_port,
        warnings=status.warnings,
        error=None if online else _failure_of(status),
        condition=status.condition,
        evidence=status.evidence,
        contact=status.contact,
        _raw=status._raw,
    )


def without_nul(value: T) -> T:
    """A text or a nest of values with U+FFFD for each NUL, and the same object if it has none.

    PostgreSQL refuses a NUL, even in `jsonb`, so one server could otherwise abort a whole batch.
    """
    clean: Any = value
    if isinstance(value, str):
        clean = value.replace("\0", "\ufffd")
    elif isinstance(value, Mapping):
        clean = {without_nul(key): without_nul(item) for key, item in value.items()}
    elif type(value) in (list, tuple):
        clean = type(clean)(map(without_nul, clean))
    elif isinstance(value, Players | Player | Mod | Plugin):
        clean = type(clean)(*without_nul(astuple(value)))
    return value if clean is value or clean == value else cast(T, clean)


def rejection_of(report: Report) -> Text | None:
    """The message that the server sent in place of its status, if it did."""
    return report._rejection


def players_on(report: Report) -> int | None:
    """How many are playing. A stand-in's count is decoration: nobody is on a server that sleeps."""
    return 0 if report.condition == "sleeping" else report.players_online


def _failure_of(status: Status) -> Failure:
    """The error of a reply that says that the server is starting or stopped."""
    return Failure("rejected", status.via, f"the server is {status.condition}")


def report_of_failure(address: str, error: Error) -> Report:
    """The report of a check that got no status."""
    address = without_nul(well_formed(address))
    failure = Failure(error.kind, error.step, error.message, error.cause, error.advice)
    if error.kind in OUR_OWN_KINDS:
        return Report(address=address, online=None, error=failure)
    report = Report(address=address, online=False, error=failure, condition="down")
    if not isinstance(error, RejectedError):
        return report
    reason = error.reason
    condition, evidence = judge_message(reason)
    if condition != "down":
        report = replace(report, motd=reason.plain(), motd_text=reason, evidence=evidence)
    return replace(report, condition=condition, _rejection=reason)
