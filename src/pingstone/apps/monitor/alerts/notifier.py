"""The channel for alerts. It hands each to its destinations, and keeps a copy of those that wait.

Destinations deliver from memory, so alerts go on when the disk is full. The copy in the database is
what a restart picks up. Only the recorder's thread calls these methods.
"""

import logging
from collections.abc import Sequence
from time import monotonic
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from pingstone.apps.monitor.alerts.alert import ABOUT_THE_MONITOR, Alert, AlertKind
from pingstone.apps.monitor.alerts.channel import Channel, ChannelContext
from pingstone.apps.monitor.alerts.destination import Destination
from pingstone.apps.monitor.storage.outbox import Message
from pingstone.engine.blame.trouble import Trouble

if TYPE_CHECKING:
    from pingstone.apps.monitor.alerts.recipients import Recipient

logger = logging.getLogger("pingstone")

_SECONDS_TO_FINISH = 3.0
_ALL = 1_000_000


class Notifier(Channel):
    """All of the destinations of `--notify`."""

    def __init__(self, recipients: "Sequence[Recipient]") -> None:
        self._destinations = [Destination(recipient) for recipient in recipients]
        self._tags = {tag for each in self._destinations for tag in each.recipient.tags}

    @property
    def trouble(self) -> Trouble | None:
        for each in self._destinations:
            since = each.failing_since
            if since is not None:
                message = f"{each.recipient.name} is not taking alerts; they are kept"
                return Trouble("alerts", message, since)
        return None

    def open(self, source: ChannelContext) -> None:
        self._outbox, self._wake = source.writer.outbox, source.wake
        for destination in self._destinations:
            key = destination.recipient.key
            # Format 2 kept the alerts of all of a URL's recipients together.
            for stored_as in dict.fromkeys([key.partition("/")[0], key]):
                destination.add(list(map(_as_alert, self._outbox.waiting(stored_as, _ALL))))
        self.doubt_storage()

    def start(self) -> None:
        for destination in self._destinations:
            destination.start(on_delivery=self._wake)

    def close(self) -> None:
        self.release()
        give_up_at = monotonic() + _SECONDS_TO_FINISH
        for destination in self._destinations:
            destination.finish(give_up_at - monotonic())
            if left := len(destination.waiting()):
                message = "stopping; alerts not taken by %s: %d, kept for the next start"
                logger.warning(message, destination.recipient.name, left)

    def problems_with(self, tags: Sequence[str]) -> list[str]:
        """A sentence for each of a row's tags that no destination has."""
        unknown = (tag[:60] for tag in tags if tag.casefold() not in self._tags)
        return [f"notify {tag!r} is ignored: no --notify has that tag" for tag in unknown]

    def add(self, alerts: Sequence[Alert]) -> list[Message]:
        """Queue alerts until `release`, and return them for the caller to store with its checks."""
        for alert in alerts:
            logger.info("%s", alert.text)
        messages = []
        for destination in self._destinations:
            recipient = destination.recipient
            its_own = [replace(one, tags=()) for one in alerts if self._is_for(recipient.tags, one)]
            destination.add(its_own)
            messages += [_as_message(recipient.key, alert) for alert in its_own]
        return messages

    def release(self) -> None:
        for destination in self._destinations:
            destination.release()

    def drop_orphans(self) -> None:
        """Forget the alerts for destinations that have been replaced by others."""
        if self._destinations:
            self.store()
            keys = [each.recipient.key for each in self._destinations]
            dropped = self._outbox.keep_only(keys + [key.partition("/")[0] for key in keys])
            self._outbox.keep_only(keys)
            if dropped:
                logger.warning("dropped %d alerts for URLs that --notify no longer has", dropped)

    def doubt_storage(self) -> None:
        """Have `store` compare everything, after a write failed or the database was replaced."""
        for destination in self._destinations:
            destination.is_stored = False

    def store(self) -> None:
        """Make the database hold the alerts that are waiting, and no others."""
        for destination in self._destinations:
            if destination.is_stored:
                continue
            destination.is_stored = True
            key, waiting = destination.recipient.key, destination.waiting()
            rows = self._outbox.waiting(key, _ALL)
            wanted, stored = set(waiting), set(map(_as_alert, rows))
            self._outbox.remove([row.id for row in rows if _as_alert(row) not in wanted])
            self._outbox.add(_as_message(key, alert) for alert in waiting if alert not in stored)

    def _is_for(self, tags: set[str | None], alert: Alert) -> bool:
        if None in tags:
            return True
        if alert.kind in ABOUT_THE_MONITOR:
            # Somebody must hear of these, even if every URL has a tag.
            return None not in self._tags
        return any(tag.casefold() in tags for tag in alert.tags)


def _as_message(destination: str, alert: Alert) -> Message:
    # An alert's text holds no control characters, so tabs can separate its parts.
    text = "\t".join([alert.subject, alert.news, alert.server, *alert.behind])
    return Message(destination, alert.time, alert.kind, text)


def _as_alert(message: Message) -> Alert:
    subject, news, *ids = message.text.split("\t")
    # Format 2 stored no ids.
    server, *behind = ids or [subject]
    return Alert(cast(AlertKind, message.kind), message.time, subject, news, server, tuple(behind))
