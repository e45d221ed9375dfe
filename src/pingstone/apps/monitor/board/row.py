"""One server of the list, as an audience may see it. This file decides what is public.

The public gets what the operator wrote for it (name, group, note, `join`) and what we measured. A
server's own words may name a player or an address in any disguise, so they are public only if the
row has a `join` address, at which anyone could read them anyway.
"""

from collections.abc import Mapping

import msgspec

from pingstone.address import join_address, parse_address
from pingstone.apps.monitor.board.status import CLOSED, Standing
from pingstone.apps.monitor.maintenance import Occurrence
from pingstone.apps.monitor.target import Latest, Target
from pingstone.report import Failure
from pingstone.results import Edition
from pingstone.server import Server

_PLAIN_CAUSES = {
    "timeout": "It did not answer.",
    "refused": "It refused connections.",
    "rejected": "It was not ready for players.",
}


def is_published(target: Target) -> bool:
    """A row has no public id, and so no public page, until the list is stored."""
    return target.public_id is not None and not is_withheld(target)


def is_withheld(target: Target) -> bool:
    """Hiding fails closed: a row that may have been meant to be hidden is hidden."""
    return target.settings.hidden or target.settings.may_be_hidden is not None


def public_name(server: Server) -> str | None:
    """A name that only spells out the row's address is no choice to publish that address."""
    if not server.name or server.name == server.address:
        return None
    # Few names have a dot or a colon, and only those can hold an IP address.
    if "." in server.name or ":" in server.name:
        address = parse_address(server.address)
        if address.is_ip and address.host in server.name:
            return None
    return server.name


def plain_cause(kind: str) -> str:
    """Why a check failed, in words for players. A failure's own message names the address."""
    return _PLAIN_CAUSES.get(kind, "It could not be reached.")


class Row(msgspec.Struct, frozen=True, gc=False):
    """What anyone may know of a server. `PrivateRow` adds the rest, so what is new is private."""

    _target: Target
    _latest: Latest
    key: str
    """The id under which it is stored. It is a hash of the address, so it is never shown."""
    status: Standing
    players: int | None
    group: str | None
    window: Occurrence | None
    """The maintenance window that it is in, or else the next one."""
    in_window: bool
    proxies: "tuple[Row, ...]"
    """The rows that it is behind, the nearest first. For the public, no hidden one is here."""

    @property
    def id(self) -> str:
        return self._target.public_id or ""

    @property
    def name(self) -> str | None:
        return public_name(self._target.server)

    @property
    def address(self) -> str | None:
        """The host name of a row that has nothing else to go by, if it leads to the internet."""
        if self.name or self.join or not self._target.memory.has_public_address:
            return None
        # The address as typed may also hold an access token.
        address = parse_address(self._target.server.address)
        if address.is_ip:
            return None
        return join_address(address.host, address.port) if address.port else address.host

    @property
    def virtual_host(self) -> str | None:
        return None

    @property
    def title(self) -> str:
        return self.name or self.join or self.address or self._numbered_title

    @property
    def join(self) -> str | None:
        return self._target.settings.join

    @property
    def note(self) -> str | None:
        return self._target.settings.note

    @property
    def color(self) -> str | None:
        return self._target.settings.color

    @property
    def shows_own_words(self) -> bool:
        return self.join is not None

    @property
    def motd(self) -> str | None:
        """A text component: the last that the server sent."""
        return self._target.motd if self.shows_own_words else None

    @property
    def version(self) -> str:
        return self._target.memory.version if self.shows_own_words else ""

    @property
    def icon(self) -> str | None:
        """The digest of the last icon."""
        return self._target.memory.icon

    @property
    def edition(self) -> Edition | None:
        return self._target.memory.edition or (
            None if self._target.edition == "auto" else self._target.edition
        )

    @property
    def checked_at(self) -> float | None:
        return self._target.memory.checked_at

    @property
    def online(self) -> bool | None:
        """Whether it is up, as uptime counts it. A server that wakes has had no outage."""
        return self._latest.is_waking or self._latest.online

    @property
    def answers(self) -> bool:
        """Whether the server, or the stand-in of one that sleeps, said that it is online."""
        return bool(self._latest.online)

    @property
    def shows_count(self) -> bool:
        """A server that is closed or asleep shows that instead, unless someone is on it."""
        return self.players is not None and (self.status == "running" or self.players > 0)

    @property
    def players_max(self) -> int | None:
        return self._latest.players_max if self.answers else None

    @property
    def latency_ms(self) -> float | None:
        """A stand-in's latency says nothing of the server that it stands in for."""
        return self._latest.latency_ms if self.answers and self.status != "sleeping" else None

    @property
    def failure(self) -> Failure | None:
        """Why it is away, unless that is planned or part of a wake."""
        error = self._latest.error
        is_expected = self.status in ("maintenance", "waking")
        return self._reworded(error) if error and not is_expected else None

    @property
    def failures(self) -> Mapping[str, int]:
        """This process's failed checks, by kind."""
        return self._target.failures

    @property
    def answers_from(self) -> tuple[str, ...]:
        """The second opinions that reach it. They are the operator's other machines."""
        return ()

    @property
    def problems(self) -> tuple[str, ...]:
        return ()

    @property
    def barrier(self) -> "Row | None":
        """The outermost closed proxy between players and this server."""
        found, row = None, self
        for proxy in self.proxies:
            if row.join:
                break
            found, row = proxy if proxy.status in CLOSED else found, proxy
        return found

    @property
    def _numbered_title(self) -> str:
        number = self._target.public_number
        return f"Server {number}" if number else "Server"

    def _reworded(self, error: Failure) -> Failure:
        return Failure(error.kind, "", plain_cause(error.kind))


class PrivateRow(Row, frozen=True, gc=False):
    """A server as its operator sees it."""

    @property
    def id(self) -> str:
        return self.key

    @property
    def name(self) -> str | None:
        return self._target.server.name

    @property
    def address(self) -> str:
        return self._target.server.address

    @property
    def virtual_host(self) -> str | None:
        return self._target.route.virtual_host or None

    @property
    def title(self) -> str:
        return self._target.title

    @property
    def shows_own_words(self) -> bool:
        return True

    @property
    def answers_from(self) -> tuple[str, ...]:
        return self._latest.answers_from

    @property
    def problems(self) -> tuple[str, ...]:
        return self._target.problems

    @property
    def is_published(self) -> bool:
        return is_published(self._target)

    @property
    def is_muted(self) -> bool:
        return self._target.settings.muted

    def _reworded(self, error: Failure) -> Failure:
        return error
