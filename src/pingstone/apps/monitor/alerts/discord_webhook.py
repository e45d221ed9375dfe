"""Makes one call to a Discord webhook and reads its answer, for `DiscordStatus`.

The URL is the secret. Nothing here puts it, or anything that the other side sent, into a message.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from pingstone._common.version import __version__
from pingstone.apps.monitor.http import Response, as_wait, fetch, retry_after

PICTURE_NAME = "status.png"

# Discord's firewall turns away clients whose name does not have this form, with a URL in it.
_USER_AGENT = f"DiscordBot (https://pingstone.invalid, {__version__})"
_DISCORD_FORM = re.compile(
    r"^https?://(?:(?:ptb|canary)\.)?discord(?:app)?\.com/api(?:/v\d+)?/webhooks/", re.IGNORECASE
)
_PATH = re.compile(r"(?:/[\w.-]+)*/webhooks/\w+/[\w-]+", re.ASCII)
_APPRISE_FORM = re.compile(r"^discord://(?:[^/@]*@)?(?=\d+/)", re.IGNORECASE)
# Without a version, Discord answers in an old one, whose attachments work differently.
_WEBHOOKS = "https://discord.com/api/v10/webhooks/"
_ID = re.compile(r"[0-9]{1,30}")
_TIMEOUT = 15


class Webhook(msgspec.Struct, frozen=True):
    """Where the message goes."""

    url: str
    thread_id: str | None

    def __repr__(self) -> str:
        return "Webhook(...)"


class WebhookReply(msgspec.Struct, frozen=True):
    """What Discord said to one call."""

    status: int
    """0 if there was no answer."""
    code: int | None = None
    """Discord's own code for an error."""
    message_id: str | None = None
    wait: float = 0
    """The seconds that its rate limit demands before the next call."""

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300


def as_apprise_url(url: str) -> str:
    """A webhook in apprise's form, where Discord's `thread_id` is `thread`. Other URLs stay."""
    url = _DISCORD_FORM.sub("discord://", url)
    return re.sub(r"(?<=[?&])thread_id=", "thread=", url) if _APPRISE_FORM.match(url) else url


def parse_webhook(text: str) -> Webhook:
    """Read the URL that Discord gives, or apprise's form of it. Raises `ValueError`."""
    problem = ValueError(
        "--discord-status needs a webhook's URL, like https://discord.com/api/webhooks/ID/TOKEN"
    )
    text = _APPRISE_FORM.sub(_WEBHOOKS, as_apprise_url(text.strip()))
    try:
        parts = urlsplit(text)
        is_plain_host = re.fullmatch(r"[\w.:\[\]-]+", parts.netloc, re.ASCII) and parts.port != 0
    except ValueError:
        raise problem from None
    path = _PATH.fullmatch(parts.path.rstrip("/"))
    query = dict(parse_qsl(parts.query))
    thread_id = query.get("thread_id") or query.get("thread")
    if parts.scheme not in ("http", "https") or not is_plain_host or not path:
        raise problem
    if thread_id is not None and not _ID.fullmatch(thread_id):
        raise problem
    return Webhook(f"{parts.scheme}://{parts.netloc}{path[0]}", thread_id)


def call(
    webhook: Webhook,
    method: str,
    message_id: str | None,
    payload: Mapping[str, Any] | None = None,
    picture: bytes | None = None,
) -> WebhookReply:
    """POST a new message, or GET, PATCH or DELETE the one with this id."""
    # Without `wait`, Discord would not tell us the new message's id.
    query = {} if message_id else {"wait": "true"}
    if webhook.thread_id:
        query["thread_id"] = webhook.thread_id
    url = f"{webhook.url}/messages/{message_id}" if message_id else webhook.url
    headers, body = {"User-Agent": _USER_AGENT}, _body(payload, picture) if payload else {}
    return _read_answer(fetch(method, url, headers, params=query, timeout=_TIMEOUT, **body))


def _body(payload: Mapping[str, Any], picture: bytes | None) -> dict[str, Any]:
    """The arguments with which `requests` sends a message."""
    # An edit forgets the message's rule for mentions, and adds to the pictures unless told which
    # are to remain. So both are stated every time.
    attachments = [{"id": 0, "filename": PICTURE_NAME}] if picture else []
    document = {**payload, "allowed_mentions": {"parse": []}, "attachments": attachments}
    if not picture:
        return {"json": document}
    parts = {
        "payload_json": (None, msgspec.json.encode(document), "application/json"),
        "files[0]": (PICTURE_NAME, picture, "image/png"),
    }
    return {"files": parts}


def _read_answer(response: Response) -> WebhookReply:
    status, headers, body = response
    try:
        fields = msgspec.json.decode(body, type=dict[str, Any])
    except (ValueError, RecursionError):
        fields = {}  # An error page of a proxy, say.
    # The body has the exact wait, which the header rounds up.
    wait = as_wait(fields.get("retry_after")) or retry_after(headers)
    if headers.get("X-RateLimit-Remaining") == "0":
        wait = max(wait, as_wait(headers.get("X-RateLimit-Reset-After")))
    code, message_id = fields.get("code"), str(fields.get("id"))
    return WebhookReply(
        status,
        code if isinstance(code, int) else None,
        message_id if _ID.fullmatch(message_id) else None,
        wait,
    )
