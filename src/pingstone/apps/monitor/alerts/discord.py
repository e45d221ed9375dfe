"""Keeps one Discord message up to date, for `monitor --discord-status`."""

import logging
import time
from collections.abc import Callable
from hashlib import sha256

from pingstone.apps.monitor.alerts.discord_message import StatusMessage, compose
from pingstone.apps.monitor.alerts.discord_webhook import WebhookReply, call, parse_webhook
from pingstone.apps.monitor.alerts.live import SHORTEST_PAUSE, LiveMessage
from pingstone.apps.monitor.board import Board
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.storage.reader import HistoryReader
from pingstone.apps.monitor.storage.schema import DatabaseError

logger = logging.getLogger("pingstone")

# Discord's own codes for errors.
_MESSAGE_GONE, _THREAD_ARCHIVED = 10_008, 50_083
_WEBHOOK_GONE, _BAD_TOKEN = 10_015, 50_027
_ADVICE = {
    160_005: "the thread is locked",
    220_001: "for a forum channel, add ?thread_id=ID to the URL",
}

# While nothing changes, we still look this often whether somebody has deleted the message.
_LOOK_EVERY = 120.0


class DiscordStatus(LiveMessage):
    """Its note is the message's id and a digest of it, so a restart neither posts nor edits."""

    def __init__(self, config: MonitorConfig, clock: Callable[[], float] = time.monotonic) -> None:
        self._webhook = parse_webhook(config.discord_status or "")
        place = sha256(f"{self._webhook.url} {self._webhook.thread_id}".encode()).hexdigest()
        super().__init__(config, "the Discord message", f"discord {place[:32]}", clock)
        self._abandoned_id = ""
        self._look_at = clock()

    def publish(self, board: Board) -> float | None:
        answer = self._call_if_needed(compose(self.config.title, board, self._icon))
        return self.usual_pause if answer is None else self._pause_after(answer)

    @property
    def _message_id(self) -> str:
        return self.note.partition(" ")[0]

    def _icon(self, digest: str) -> bytes | None:
        try:
            with HistoryReader.open(self.config.db) as reader:
                return reader.icon(digest)
        except DatabaseError:
            return None  # The recorder tells of this, and mends it.

    def _call_if_needed(self, message: StatusMessage) -> WebhookReply | None:
        message_id, digest = self._message_id, message.digest()
        if not message_id or self.note != f"{message_id} {digest}":
            method = "PATCH" if message_id else "POST"
            payload = message.payload(time.time())
            answer = call(self._webhook, method, message_id, payload, message.picture())
            # A failed edit may have been applied all the same, so the content is then unknown.
            self.note = message_id
            if answer.succeeded:
                self.note = f"{message_id or answer.message_id or ''} {digest}"
        elif self._abandoned_id:
            answer = call(self._webhook, "DELETE", self._abandoned_id)
            if answer.status != 429:
                self._abandoned_id = ""
            return WebhookReply(200, wait=answer.wait)
        elif self.clock() >= self._look_at:
            answer = call(self._webhook, "GET", message_id)
        else:
            return None
        self._look_at = self.clock() + _LOOK_EVERY
        return answer

    def _pause_after(self, answer: WebhookReply) -> float | None:
        if answer.succeeded and self._message_id:
            self.succeed()
            return max(self.usual_pause, answer.wait)
        if answer.code in (_WEBHOOK_GONE, _BAD_TOKEN) or answer.status == 401:
            # Discord bans an address that keeps calling a webhook that is gone.
            self.give_up("its webhook is gone, or the URL is wrong")
            return None
        if answer.code in (_MESSAGE_GONE, _THREAD_ARCHIVED) and self._message_id:
            # Posting is the only way for a webhook to reopen a thread. The old message then goes.
            if answer.code == _THREAD_ARCHIVED:
                self._abandoned_id = self._message_id
            logger.info("the Discord message can no longer be edited; posting a new one")
            self.note = ""
            return max(SHORTEST_PAUSE, answer.wait)
        if answer.status == 429 and answer.wait > 0:
            return max(SHORTEST_PAUSE, answer.wait)
        return max(self.fail(_describe(answer)), answer.wait)


def _describe(answer: WebhookReply) -> str:
    if not answer.status:
        return "Discord cannot be reached"
    if answer.code in _ADVICE:
        return _ADVICE[answer.code]
    code = f", code {answer.code}" if answer.code else ""
    return f"Discord answered with status {answer.status}{code}"
