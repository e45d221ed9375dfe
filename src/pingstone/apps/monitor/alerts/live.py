"""What every live message has in common: one that is posted once, and then kept up to date."""

import logging
import sqlite3
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress

from pingstone.apps.monitor.alerts.channel import Channel, ChannelContext
from pingstone.apps.monitor.board import Board
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.engine.blame.trouble import Trouble

logger = logging.getLogger("pingstone")

SHORTEST_PAUSE = 1.0
_LONGEST_USUAL_PAUSE, _LONGEST_RETRY_PAUSE = 15.0, 600.0
_PATIENCE_AT_CLOSE = 3.0
_LONG_LIST = 2000


class LiveMessage(Channel):
    """Calls `publish` again and again, on a thread of its own.

    Args:
        config: The monitor's.
        name: What logs call the message.
        note_key: Where `note` is stored. It must hold no secret, and differ for each place.
        clock: A monotonic clock.
    """

    def __init__(
        self, config: MonitorConfig, name: str, note_key: str, clock: Callable[[], float]
    ) -> None:
        self.config, self.clock = config, clock
        self.note = self._stored_note = ""
        """What the subclass needs after a restart, such as the message's id."""
        self.usual_pause = min(max(config.interval, SHORTEST_PAUSE), _LONGEST_USUAL_PAUSE)
        self._name, self._note_key = name, note_key
        self._trouble: Trouble | None = None
        self._retry_pause = 0.0
        # At first every server is unknown. That is not news, so one round of checks is awaited.
        self._awaiting_until = clock() + config.longest_gap
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pingstone-live", daemon=True)

    @abstractmethod
    def publish(self, board: Board) -> float | None:
        """Bring the message closer to `board`. Return the seconds to pause, or None to give up.

        Players read the message, so the board has only what the public site shows.
        """

    @property
    def trouble(self) -> Trouble | None:
        return self._trouble

    def open(self, source: ChannelContext) -> None:
        self.source = source
        self.note = self._stored_note = source.writer.note(self._note_key) or ""

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join(_PATIENCE_AT_CLOSE)

    def step(self) -> float | None:
        """Publish once, and return the seconds to pause, or None to stop."""
        board = Board(self.source.targets(), self.source.stale_before(), time.time(), public=True)
        if self.clock() < self._awaiting_until and board.totals.statuses["unknown"]:
            return SHORTEST_PAUSE
        self._awaiting_until = 0
        pause = self.publish(board)
        if self.note != self._stored_note:
            # On a full disk we go on from memory, and try again at the next step.
            with suppress(sqlite3.Error):
                self.source.writer.set_note(self._note_key, self.note)
                self._stored_note = self.note
        # The board of a long list is costly to make, so it is made only once a round.
        is_long = board.totals.servers > _LONG_LIST
        return max(pause, self.config.interval) if pause and is_long else pause

    def succeed(self) -> None:
        if self._trouble:
            logger.info("%s is up to date again", self._name)
        self._trouble, self._retry_pause = None, 0

    def fail(self, reason: str) -> float:
        """Say it once, and return a pause that doubles with each failure."""
        text = f"{self._name} is not up to date: {reason}"
        if self._trouble is None or text != self._trouble.message:
            logger.warning("%s; trying again", text)
            self._trouble = Trouble("alerts", text, time.time())
        self._retry_pause = min(2 * (self._retry_pause or SHORTEST_PAUSE), _LONGEST_RETRY_PAUSE)
        return self._retry_pause

    def give_up(self, reason: str) -> None:
        self._trouble = Trouble("alerts", f"{self._name} is given up: {reason}", time.time())
        logger.error("%s", self._trouble.message)

    def _run(self) -> None:
        pause: float | None = SHORTEST_PAUSE / 4
        while pause is not None and not self._stopped.wait(pause):
            try:
                pause = self.step()
            except Exception as error:
                # The error's own text is not logged, because it might quote the URL.
                pause = self.fail(f"the message could not be made ({type(error).__name__})")
