"""Keeps one Discord message up to date, for `monitor --discord-status`."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from hashlib import sha256

from pingstone.apps.monitor.alerts.discord_message import StatusMessage, compose
from pingstone.apps.monitor.alerts.discord_webhook import Answer, call, parse_webhook
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.storage.reader import HistoryReader
from pingstone.apps.monitor.storage.schema import DatabaseError
from pingstone.apps.monitor.storage.writer import HistoryWriter
from pingstone.engine.blame.trouble import Trouble

logger = logging.getLogger("pingstone")

# Discord's own codes for errors.
_MESSAGE_GONE, _THREAD_ARCHIVED = 10_008, 50_083
_WEBHOOK_GONE, _BAD_TOKEN = 10_015, 50_027
_ADVICE = {
    160_005: "the thread is locked",
    220_001: "for a forum channel, add ?thread_id=ID to the URL",
}

_SHORTEST_PAUSE, _LONGEST_USUAL_PAUSE, _LONGEST_RETRY_PAUSE = 1.0, 15.0, 600.0
# While nothing changes, we still look this often whether somebody has deleted the message.
_LOOK_EVERY = 120.0
_PATIENCE_AT_CLOSE = 3.0


class DiscordStatus:
    """Posts the message once and then edits it, on a thread of its own.

    The message's id and a digest of its content are a note in the database, so a restart neither
    posts nor edits. `stale_before` is the recorder's.
    """

    def __init__(
        self,
        config: MonitorConfig,
        writer: HistoryWriter,
        stale_before: Callable[[], float],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.trouble: Trouble | None = None
        """Why the message is not up to date."""
        self._config = config
        self._writer = writer
        self._stale_before = stale_before
        self._clock = clock
        self._webhook = parse_webhook(config.discord_status or "")
        place = f"{self._webhook.url} {self._webhook.thread_id}"
        self._note_key = f"discord {sha256(place.encode()).hexdigest()[:32]}"
        self._stored_note = writer.note(self._note_key) or ""
        self._message_id, _, self._digest = self._stored_note.partition(" ")
        self._abandoned_id = ""
        self._pause = min(max(config.interval, _SHORTEST_PAUSE), _LONGEST_USUAL_PAUSE)
        self._retry_pause = 0.0
        self._look_at = clock()
        # At first every server is unknown. That is not news, so one round of checks is awaited.
        self._awaiting_until = clock() + config.longest_gap
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pingstone", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Call this before closing the writer, so that the id of a new message is still stored."""
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join(_PATIENCE_AT_CLOSE)

    def step(self) -> float | None:
        """Make at most one call. Return the seconds until the next step, or None to stop."""
        try:
            with self._open_reader() as reader:
                message = compose(self._config.title, reader)
        except DatabaseError:
            return self._pause  # The recorder tells of this, and mends it.
        if not message.is_complete and self._clock() < self._awaiting_until:
            return _SHORTEST_PAUSE
        self._awaiting_until = 0

        answer = self._call_if_needed(message)
        self._store_note()
        return self._pause if answer is None else self._pause_after(answer)

    def _run(self) -> None:
        pause: float | None = _SHORTEST_PAUSE / 4
        while pause is not None and not self._stopped.wait(pause):
            try:
                pause = self.step()
            except Exception as error:
                # The error's own text is not logged, because it might quote the URL.
                pause = self._fail(f"the message could not be made ({type(error).__name__})")

    def _open_reader(self) -> AbstractContextManager[HistoryReader]:
        return HistoryReader.open(
            self._config.db,
            self._stale_before(),
            public=True,
            unstored_list=self._writer.unstored_list,
        )

    def _call_if_needed(self, message: StatusMessage) -> Answer | None:
        digest = message.digest()
        if not self._message_id or digest != self._digest:
            method = "PATCH" if self._message_id else "POST"
            payload = message.payload(time.time())
            answer = call(self._webhook, method, self._message_id, payload, message.picture())
            if answer.succeeded:
                self._message_id = self._message_id or answer.message_id or ""
            # A failed edit may have been applied all the same, so the content is then unknown.
            self._digest = digest if answer.succeeded else ""
        elif self._abandoned_id:
            answer = call(self._webhook, "DELETE", self._abandoned_id)
            if answer.status != 429:
                self._abandoned_id = ""
            return Answer(200, wait=answer.wait)
        elif self._clock() >= self._look_at:
            answer = call(self._webhook, "GET", self._message_id)
        else:
            return None
        self._look_at = self._clock() + _LOOK_EVERY
        return answer

    def _pause_after(self, answer: Answer) -> float | None:
        if answer.succeeded and self._message_id:
            if self.trouble:
                logger.info("the Discord message is up to date again")
            self.trouble, self._retry_pause = None, 0
            return max(self._pause, answer.wait)
        if answer.code in (_WEBHOOK_GONE, _BAD_TOKEN) or answer.status == 401:
            # Discord bans an address that keeps calling a webhook that is gone.
            text = "the Discord message is given up: its webhook is gone, or the URL is wrong"
            logger.error("%s", text)
            self.trouble = Trouble("alerts", text, time.time())
            return None
        if answer.code in (_MESSAGE_GONE, _THREAD_ARCHIVED) and self._message_id:
            # Posting is the only way for a webhook to reopen a thread. The old message then goes.
            if answer.code == _THREAD_ARCHIVED:
                self._abandoned_id = self._message_id
            logger.info("the Discord message can no longer be edited; posting a new one")
            self._message_id = ""
            return max(_SHORTEST_PAUSE, answer.wait)
        if answer.status == 429 and answer.wait > 0:
            return max(_SHORTEST_PAUSE, answer.wait)
        return max(self._fail(_describe(answer)), answer.wait)

    def _fail(self, reason: str) -> float:
        """Say it once, and return a pause that doubles with each failure."""
        text = f"the Discord message is not up to date: {reason}"
        if self.trouble is None or text != self.trouble.message:
            logger.warning("%s; trying again", text)
            self.trouble = Trouble("alerts", text, time.time())
        self._retry_pause = min(2 * (self._retry_pause or _SHORTEST_PAUSE), _LONGEST_RETRY_PAUSE)
        return self._retry_pause

    def _store_note(self) -> None:
        note = f"{self._message_id} {self._digest}"
        if note != self._stored_note:
            # On a full disk we go on from memory, and try again at the next step.
            with suppress(sqlite3.Error):
                self._writer.set_note(self._note_key, note)
                self._stored_note = note


def _describe(answer: Answer) -> str:
    if not answer.status:
        return "Discord cannot be reached"
    if answer.code in _ADVICE:
        return _ADVICE[answer.code]
    code = f", code {answer.code}" if answer.code else ""
    return f"Discord answered with status {answer.status}{code}"
