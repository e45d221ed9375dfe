"""Decides who may wake a server: only those whom the game itself would let in.

`serve --exit-on-join` and the supervisor ask `Admission` about each join. It follows the game's
checks in the game's order: the connection id, transfers, the name, player bans, the whitelist, IP
bans and the player limit.

The game goes by a player's UUID alone. In offline mode that follows from the name, so we know it.
In online mode it comes from Mojang later in the login, so we go by what the client claims, and the
game has the last word once it is up.
"""

import asyncio
import logging
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

import msgspec

from pingstone._common.player_names import is_admitted
from pingstone.protocol.handshake_host import connection_id
from pingstone.protocol.login import offline_id
from pingstone.protocol.status import INTENT_TRANSFER
from pingstone.responder.files import read_file
from pingstone.responder.joins import JoinAttempt
from pingstone.responder.logs import RateLimitedLog, logger
from pingstone.responder.properties import ServerProperties, parse_properties, read_properties
from pingstone.responder.user_lists import ListEntry, UserList, parse_user_list
from pingstone.text import Text, one_line

_LARGEST_FILE = 32 * 2**20
# The game and many editors rewrite a file in place, so half a file is usually whole a moment later.
_REREAD_PAUSE = 0.1
# A list of bans that was emptied less than this long ago is still being written.
_LONGEST_REWRITE = 60.0
_LONGEST_REASON = 1000
_MOJANG_UUID_VERSION = 4
# Behind these proxies a server is in offline mode, yet its players have their real UUIDs.
_FORWARDING_SETTINGS = {
    "spigot.yml": re.compile(rb"^ +bungeecord: +true", re.MULTILINE),
    "config/paper-global.yml": re.compile(rb"^ +velocity:\s+enabled: +true", re.MULTILINE),
    "paper.yml": re.compile(rb"^ +velocity-support:\s+enabled: +true", re.MULTILINE),
}
# Forge, NeoForge and Fabric get the same from any of several mods.
_SIGNS_OF_MODS = ("mods", "config/pcf*", "config/[Pp]roxy*", "config/FabricProxy*")


class Rules(msgspec.Struct, frozen=True):
    """What a server's folder says, at one moment, about who may join."""

    properties: ServerProperties
    whitelist: UserList
    ops: UserList
    banned_players: UserList
    banned_ips: UserList
    behind_proxy: bool = False


class Admission:
    """Judges joins by the files in a server's folder, which it reads afresh for each.

    A file that cannot be read is logged, and its last good contents apply. If there are none it
    has no entries, so a broken whitelist lets nobody in.
    """

    def __init__(self, directory: Path | None, log: logging.Logger = logger) -> None:
        self._directory = directory
        self._properties = parse_properties(b"")
        # For each file, its last good bytes and their meaning. Equal bytes are not parsed again.
        self._lists: dict[str, tuple[bytes, UserList]] = {}
        self._log = RateLimitedLog(logging.WARNING, log)
        self._lock = asyncio.Lock()
        self._rules: Rules | None = None
        self._readings_begun = 0

    async def refusal(self, attempt: JoinAttempt) -> Text | None:
        """What the game would tell this player, or None if they may wake the server."""
        return judge(attempt, await self.read_rules(), datetime.now(UTC))

    async def read_rules(self) -> Rules:
        """Rules that were read after this call began.

        Joins that arrive together share one reading, so that a flood cannot build up a queue.
        """
        begun_before_us = self._readings_begun
        async with self._lock:
            if self._rules is None or self._readings_begun == begun_before_us:
                self._readings_begun += 1
                self._rules = None
                self._rules = await asyncio.to_thread(self._read_rules)
            return self._rules

    def _read_rules(self) -> Rules:
        directory = self._directory
        if directory is None:
            return Rules(self._properties, UserList(), UserList(), UserList(), UserList())
        try:
            self._properties = read_properties(directory, missing_ok=True)
        except ValueError as error:
            self._log("keeping the last good settings: %s", one_line(str(error)))
        return Rules(
            self._properties,
            whitelist=self._read_list(directory / "whitelist.json"),
            ops=self._read_list(directory / "ops.json"),
            banned_players=self._read_list(directory / "banned-players.json"),
            banned_ips=self._read_list(directory / "banned-ips.json"),
            behind_proxy=not self._properties.online_mode and _is_behind_proxy(directory),
        )

    def _read_list(self, path: Path) -> UserList:
        try:
            self._refresh_list(path, may_be_emptied=False)
        except ValueError:
            time.sleep(_REREAD_PAUSE)
            is_ban_list = path.name.startswith("banned")
            try:
                self._refresh_list(path, may_be_emptied=not (is_ban_list and _is_fresh(path)))
            except ValueError as error:
                instead = "its last good entries" if path.name in self._lists else "no entries"
                self._log("%s; using %s", one_line(str(error)), instead)
        return self._lists[path.name][1] if path.name in self._lists else UserList()

    def _refresh_list(self, path: Path, *, may_be_emptied: bool) -> None:
        data = read_file(path, _LARGEST_FILE, missing_ok=True)
        if path.name in self._lists and self._lists[path.name][0] == data:
            return
        if not (data.strip() or may_be_emptied) and (path.name in self._lists or _is_fresh(path)):
            raise ValueError(f"{path} is empty, so it seems to be half written")
        try:
            self._lists[path.name] = data, parse_user_list(data)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None


def judge(attempt: JoinAttempt, rules: Rules, now: datetime) -> Text | None:
    """The game's refusal, in its English words, or None."""
    ip_refusal = judge_addresses([attempt.request.peer[0]], rules, now)
    if attempt.edition == "bedrock":
        # A Bedrock player's name comes later than we listen, so only the address can be judged.
        return ip_refusal

    properties = rules.properties
    handshake = attempt.handshake
    sent_host = handshake.host if handshake else ""
    if properties.connection_ids and connection_id(sent_host) not in properties.connection_ids:
        return Text("Disconnected")
    if handshake and handshake.intent == INTENT_TRANSFER and not properties.accepts_transfers:
        return Text("Server does not accept transfers")
    name = attempt.request.player
    if not name:
        return Text("Invalid player data")

    player = _Player(name, attempt.player_id, rules)
    ops = player.entries_in(rules.ops)
    is_listed = bool(ops or player.entries_in(rules.whitelist))
    # Some modded and older servers take other names. Listing one shows that this server does.
    if not (is_admitted(name) or is_listed):
        return Text("Invalid characters in username")
    ban = _first_in_force(player.bans_in(rules.banned_players), now)
    if ban:
        return _ban_message("You are", ban)
    if properties.whitelist and not is_listed:
        return Text("You are not white-listed on this server!")
    if ip_refusal:
        return ip_refusal
    if properties.players_max <= 0 and not any(op.bypasses_player_limit for op in ops):
        return Text("The server is full!")
    return None


def judge_addresses(ips: Iterable[str], rules: Rules, now: datetime) -> Text | None:
    """The game's refusal if any of these addresses is banned."""
    ban = _first_in_force([ban for ip in ips for ban in rules.banned_ips.with_ip(ip)], now)
    return _ban_message("Your IP address is", ban) if ban else None


class _Player:
    """Finds the entries of the game's lists that are about one joining player."""

    def __init__(self, name: str, claimed_id: UUID | None, rules: Rules) -> None:
        self._name = name
        self._id_is_known = not (rules.properties.online_mode or rules.behind_proxy)
        self._id = offline_id(name) if self._id_is_known else claimed_id
        # A modded server may be behind no proxy after all, and then it goes by this.
        self._offline_id = None if rules.properties.online_mode else offline_id(name)

    def entries_in(self, users: UserList) -> list[ListEntry]:
        by_id = users.with_id(self._id)
        if self._id_is_known:
            return by_id
        return by_id + users.with_id(self._offline_id) + users.with_name(self._name)

    def bans_in(self, users: UserList) -> list[ListEntry]:
        # A stored name goes stale when its player renames, and someone else may have it now. So a
        # client that names a Mojang account is judged by that alone.
        if self._id and self._id.version == _MOJANG_UUID_VERSION:
            return users.with_id(self._id) + users.with_id(self._offline_id)
        return self.entries_in(users)


def _first_in_force(bans: list[ListEntry], now: datetime) -> ListEntry | None:
    return next((ban for ban in bans if ban.expires is None or ban.expires >= now), None)


def _ban_message(who_is: str, ban: ListEntry) -> Text:
    reason = ban.reason or "Banned by an operator."
    lines = [f"{who_is} banned from this server.", f"Reason: {reason[:_LONGEST_REASON]}"]
    if ban.expires:
        lines.append(f"Your ban will be removed on {ban.expires:%Y-%m-%d at %H:%M:%S %Z}")
    return Text("\n".join(lines))


def _is_fresh(path: Path) -> bool:
    with suppress(OSError):
        return time.time() - path.stat().st_mtime < _LONGEST_REWRITE
    return False


def _is_behind_proxy(directory: Path) -> bool:
    if any(any(directory.glob(pattern)) for pattern in _SIGNS_OF_MODS):
        return True
    for name, setting in _FORWARDING_SETTINGS.items():
        try:
            if setting.search(read_file(directory / name, _LARGEST_FILE)):
                return True
        except ValueError:
            continue
    return False
