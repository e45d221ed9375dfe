"""Makes one call to a Discord webhook and reads its answer, for `DiscordStatus`.

The URL is the secret. Nothing here puts it, or anything that the other side sent, into a message.
"""

import http.client
import math
import re
import secrets
from collections.abc import Mapping
from typing import Any
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

import msgspec

from pingstone._common.version import __version__

PICTURE_NAME = "status.png"

# Discord's firewall turns away clients whose name does not have this form, with a URL in it.
_USER_AGENT = f"DiscordBot (https://pingstone.invalid, {__version__})"
_DISCORD_HOST = re.compile(r"(?:(?:ptb|canary)\.)?discord(?:app)?\.com")
_PATH = re.compile(r"(?:/[\w.-]+)*/webhooks/(?P<id>\w+)/(?P<token>[\w-]+)", re.ASCII)
_APPRISE_FORM = re.compile(r"^discord://(?=\d+/)")
_ID = re.compile(r"[0-9]{1,30}")
_TIMEOUT = 15
_LARGEST_ANSWER = 2**20
_LONGEST_WAIT = 86_400


class Webhook(msgspec.Struct, frozen=True):
    """Where the message goes."""

    url: str
    thread_id: str | None

    def __repr__(self) -> str:
        return "Webhook(...)"


class Answer(msgspec.Struct, frozen=True):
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


def parse_webhook(text: str) -> Webhook:
    """Read the URL that Discord gives, or apprise's form of it. Raises `ValueError`."""
    problem = ValueError(
        "--discord-status needs a webhook's URL, like https://discord.com/api/webhooks/ID/TOKEN"
    )
    text = _APPRISE_FORM.sub("https://discord.com/api/webhooks/", text.strip())
    try:
        parts = urlsplit(text)
        is_plain_host = re.fullmatch(r"[\w.:\[\]-]+", parts.netloc, re.ASCII) and parts.port != 0
    except ValueError:
        raise problem from None
    path = _PATH.fullmatch(parts.path.rstrip("/"))
    thread_id = parse_qs(parts.query).get("thread_id", [None])[0]
    if parts.scheme not in ("http", "https") or not is_plain_host or not path:
        raise problem
    if thread_id is not None and not _ID.fullmatch(thread_id):
        raise problem
    if _DISCORD_HOST.fullmatch(parts.hostname or ""):
        # Without a version, Discord answers in an old one, whose attachments work differently.
        url = f"https://discord.com/api/v10/webhooks/{path['id']}/{path['token']}"
        return Webhook(url, thread_id)
    return Webhook(f"{parts.scheme}://{parts.netloc}{path[0]}", thread_id)


def call(
    webhook: Webhook,
    method: str,
    message_id: str | None,
    payload: Mapping[str, Any] | None = None,
    picture: bytes | None = None,
) -> Answer:
    """POST a new message, or GET, PATCH or DELETE the one with this id."""
    # Without `wait`, Discord would not tell us the new message's id.
    query = {} if message_id else {"wait": "true"}
    if webhook.thread_id:
        query["thread_id"] = webhook.thread_id
    url = f"{webhook.url}/messages/{message_id}" if message_id else webhook.url
    request = Request(f"{url}?{urlencode(query)}".rstrip("?"), method=method)
    request.add_header("User-Agent", _USER_AGENT)
    if payload is not None:
        content_type, request.data = _encode(payload, picture)
        request.add_header("Content-Type", content_type)
    try:
        try:
            response = build_opener(_NoRedirects).open(request, timeout=_TIMEOUT)
        except HTTPError as error:
            response = error
        with response:
            return _read_answer(response.status, response.headers, response.read(_LARGEST_ANSWER))
    except (OSError, ValueError, http.client.HTTPException):
        return Answer(0)


class _NoRedirects(HTTPRedirectHandler):
    """Following a redirect would turn a POST into a GET, which then looks like a success."""

    def redirect_request(self, *arguments: object, **options: object) -> None:
        return None


def _encode(payload: Mapping[str, Any], picture: bytes | None) -> tuple[str, bytes]:
    # An edit forgets the message's rule for mentions, and adds to the pictures unless told which
    # are to remain. So both are stated every time.
    attachments = [{"id": 0, "filename": PICTURE_NAME}] if picture else []
    document = msgspec.json.encode(
        {**payload, "allowed_mentions": {"parse": []}, "attachments": attachments}
    )
    if not picture:
        return "application/json", document
    boundary = secrets.token_hex(16)
    parts = (
        ('name="payload_json"', "application/json", document),
        (f'name="files[0]"; filename="{PICTURE_NAME}"', "image/png", picture),
    )
    body = b""
    for names, media_type, content in parts:
        head = f"Content-Disposition: form-data; {names}\r\nContent-Type: {media_type}"
        body += f"--{boundary}\r\n{head}\r\n\r\n".encode() + content + b"\r\n"
    return f"multipart/form-data; boundary={boundary}", body + f"--{boundary}--\r\n".encode()


def _read_answer(status: int, headers: Mapping[str, str], body: bytes) -> Answer:
    try:
        fields = msgspec.json.decode(body, type=dict[str, Any])
    except (ValueError, RecursionError):
        fields = {}  # An error page of a proxy, say.
    waits = [fields.get("retry_after")]
    if not isinstance(waits[0], int | float):
        waits.append(headers.get("Retry-After"))
    if headers.get("X-RateLimit-Remaining") == "0":
        waits.append(headers.get("X-RateLimit-Reset-After"))
    code, message_id = fields.get("code"), str(fields.get("id"))
    return Answer(
        status,
        code if isinstance(code, int) else None,
        message_id if _ID.fullmatch(message_id) else None,
        max(map(_seconds, waits)),
    )


def _seconds(value: Any) -> float:
    try:
        seconds = float(value)
    except (TypeError, ValueError, OverflowError):
        return 0
    return min(seconds, _LONGEST_WAIT) if math.isfinite(seconds) else 0
