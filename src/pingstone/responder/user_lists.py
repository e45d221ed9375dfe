"""Parses the game's lists of users, for `Admission`.

`whitelist.json`, `ops.json`, `banned-players.json` and `banned-ips.json` have one layout: a JSON
array of objects. As in the game, an entry that makes no sense is skipped, and the rest still count.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import Any
from uuid import UUID

import msgspec
import webencodings

from pingstone._common.player_names import is_dashed_uuid
from pingstone.protocol import lenient

# Java writes an offset, but reads a zone's name too, and ignores whatever follows.
_DATE = re.compile(r"(\d+-\d+-\d+ \d+:\d+:\d+) +(?:(?:GMT)?([-+]\d\d?):?(\d\d)|([A-Za-z]{3,4})\b)")
_HOURS_OF_ZONE = {
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "IST": 5.5,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "BRT": -3,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "CST": -6,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
}

_FLOODGATE_PREFIX = re.compile(r"^\W+")


class ListEntry(msgspec.Struct, frozen=True, kw_only=True):
    """One player or IP address in a list."""

    id: UUID | None = None
    name: str = ""
    ip: str = ""
    reason: str = ""
    expires: datetime | None = None
    """None for a ban that never ends."""
    bypasses_player_limit: bool = False


class UserList:
    """The entries of one file, indexed so that a long list costs a join no more than a short."""

    def __init__(self, entries: Iterable[ListEntry] = ()) -> None:
        self._by_id: dict[UUID | None, list[ListEntry]] = defaultdict(list)
        self._by_name: dict[str, list[ListEntry]] = defaultdict(list)
        self._by_ip: dict[str, list[ListEntry]] = defaultdict(list)
        for entry in entries:
            if entry.ip:
                self._by_ip[entry.ip].append(entry)
            if entry.id:
                self._by_id[entry.id].append(entry)
                for name in _names_at_login(entry.name, entry.id):
                    self._by_name[name.casefold()].append(entry)

    def with_id(self, player_id: UUID | None) -> list[ListEntry]:
        return self._by_id.get(player_id, [])

    def with_name(self, name: str) -> list[ListEntry]:
        return self._by_name.get(name.casefold(), [])

    def with_ip(self, ip: str) -> list[ListEntry]:
        """Addresses match as exact text, so there are no ranges."""
        # The game cuts an address at its first colon, so none of its IPv6 bans ever matches.
        return [] if ":" in ip else self._by_ip.get(ip, [])


def parse_user_list(data: bytes) -> UserList:
    """An empty file has no entries. Raises `ValueError` for one that is not a JSON array."""
    text, _ = webencodings.decode(data, "utf-8")
    if not text.strip():
        return UserList()
    document = lenient.load_json(text.encode(), [])
    if not isinstance(document, list):
        raise ValueError("it is not a JSON array")
    entries = (_read_entry(fields) for fields in document if isinstance(fields, dict))
    return UserList(entries)


def _read_entry(fields: dict[str, Any]) -> ListEntry:
    def text(key: str) -> str:
        return lenient.string(fields.get(key), key, []) or ""

    # The game needs both the id and the name, though it matches by the id alone.
    is_player = is_dashed_uuid(text("uuid")) and "name" in fields
    return ListEntry(
        id=UUID(text("uuid")) if is_player else None,
        name=text("name"),
        ip=text("ip"),
        reason=text("reason"),
        expires=_read_expiry(text("expires")),
        bypasses_player_limit=fields.get("bypassesPlayerLimit") in (True, "true"),
    )


def _read_expiry(text: str) -> datetime | None:
    """As in the game, anything but a date means never, and not only the word `forever`."""
    match = _DATE.match(text.strip())
    if match is None:
        return None
    time, hours, minutes, name = match.groups()
    try:
        if name:
            offset = timedelta(hours=_HOURS_OF_ZONE[name.upper()])
        else:
            offset = timedelta(hours=int(hours), minutes=int(hours[0] + minutes))
        return datetime.strptime(time, "%Y-%m-%d %H:%M:%S").replace(tzinfo=timezone(offset))
    except (KeyError, ValueError):
        return None


def _names_at_login(name: str, player_id: UUID) -> set[str]:
    """Floodgate puts a prefix on a Bedrock player's name only after the packet that we read."""
    is_floodgate_id = player_id.int >> 64 == 0
    return {name, _FLOODGATE_PREFIX.sub("", name)} if is_floodgate_id else {name}
