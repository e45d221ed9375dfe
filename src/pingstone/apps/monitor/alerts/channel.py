"""The one interface of everything that tells people what the monitor sees."""

from collections.abc import Callable, Mapping
from typing import Protocol

import msgspec

from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.apps.monitor.target import Target
from pingstone.engine.blame.trouble import Trouble


class ChannelContext(msgspec.Struct, frozen=True):
    """What the recorder offers its channels. Any thread may use it."""

    writer: HistoryWriter
    """For what a channel must remember across a restart."""
    targets: Callable[[], Mapping[str, Target]]
    stale_before: Callable[[], float]
    """A check from before this time says nothing of now."""
    wake: Callable[[], object]
    """Makes the recorder take its next turn at once."""


class Channel(Protocol):
    """A channel works on threads of its own, so it can delay neither a check nor another channel.

    It is made from the config before the database is touched, and raises `ValueError` then if its
    settings are wrong.
    """

    @property
    def trouble(self) -> Trouble | None:
        """Why people are not being told at the moment."""

    def open(self, source: ChannelContext) -> None:
        """Pick up what the last run left in the database."""

    def start(self) -> None: ...

    def close(self) -> None:
        """Give what is on its way a few seconds to arrive. The database is still open."""
