"""A Discord webhook on loopback that enforces the rules in Discord's API documentation.

Discord itself was not run. A call that breaks a rule is refused, and noted in `violations`.
"""

import email
import json
import math
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from urllib.parse import parse_qs, urlsplit

TOKEN = "s3cret-T0ken_x"
PATH = f"/api/v10/webhooks/123/{TOKEN}"
_EMBED_LIMITS = {"title": 256, "description": 4096, "footer": 2048, "author": 256}


class Discord:
    """Allows `limit` calls in each `window` seconds of `clock`."""

    def __init__(self, clock=time.monotonic, limit=5, window=2.0):
        self.clock, self.limit, self.window = clock, limit, window
        self.messages, self.calls, self.violations = {}, [], []
        self.thread_id, self.is_archived, self.is_deleted = None, False, False
        self.failures = []
        """Each (status, body) is the answer to one of the next calls."""
        self._ids = count(1_300_000_000_000_000_000)
        self._used, self._reset_at, self._blocked_until = 0, 0.0, 0.0
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.discord = self
        self.url = f"http://127.0.0.1:{self._server.server_port}{PATH}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def message(self):
        (message,) = self.messages.values()
        return message

    def answer(self, method, target, headers, body):
        """Return the status, the JSON and the headers."""
        now = self.clock()
        self.calls.append(method)
        if now >= self._reset_at:
            self._used, self._reset_at = 0, now + self.window
        self._used += 1
        if self._used > self.limit or now < self._blocked_until:
            self.violations.append("it called while it was told to wait")
            self.failures.insert(0, (429, {"retry_after": self._reset_at - now, "global": False}))
        limits = {
            "X-RateLimit-Limit": self.limit,
            "X-RateLimit-Remaining": max(0, self.limit - self._used),
            "X-RateLimit-Reset-After": f"{math.ceil((self._reset_at - now) * 1000) / 1000}",
        }
        try:
            status, document = (
                self.failures.pop(0) if self.failures else self._do(method, target, headers, body)
            )
        except AssertionError as broken:
            self.violations.append(str(broken))
            status, document = 400, {"code": 50035, "message": "Invalid Form Body"}
        if status == 429 and isinstance(document, dict):
            self._blocked_until = now + document["retry_after"]
            limits["Retry-After"] = math.ceil(document["retry_after"])
        return status, document, limits

    def _do(self, method, target, headers, body):
        url = urlsplit(target)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        assert re.fullmatch(r"DiscordBot \(\S+, \S+\).*", headers["User-Agent"]), "the user agent"
        if self.is_deleted:
            return 404, {"code": 10015, "message": "Unknown Webhook"}
        if not url.path.startswith(PATH):
            return 401, {"code": 50027, "message": "Invalid Webhook Token"}
        assert query.get("thread_id") == self.thread_id, "every call must name the thread"
        if (method, url.path) == ("POST", PATH):
            message = _changed({"id": str(next(self._ids)), "files": []}, headers, body)
            self.messages[message["id"]], self.is_archived = message, False
            return (200, {"id": message["id"]}) if query.get("wait") == "true" else (204, None)
        key = url.path.removeprefix(f"{PATH}/messages/")
        if key not in self.messages:
            return 404, {"code": 10008, "message": "Unknown Message"}
        if method != "GET" and self.is_archived:
            return 400, {"code": 50083, "message": "Thread is archived"}
        if method == "DELETE":
            del self.messages[key]
            return 204, None
        if method == "PATCH":
            self.messages[key] = _changed(self.messages[key], headers, body)
        return 200, {"id": key}


def _changed(message, headers, body):
    files = {}
    if headers["Content-Type"] != "application/json":
        head = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
        for part in email.message_from_bytes(head + body).get_payload():
            name = part.get_param("name", header="Content-Disposition")
            files[name] = part.get_filename(), part.get_payload(decode=True)
        body = files.pop("payload_json")[1]
    payload = json.loads(body)
    assert payload.get("allowed_mentions") == {"parse": []}, "it could mention somebody"
    assert all(name and len(data) <= 10 * 2**20 for name, data in files.values()), "a bad file"
    if "attachments" in payload:
        kept = [files[f"files[{attachment['id']}]"] for attachment in payload["attachments"]]
    else:
        kept = [*message["files"], *files.values()]
    message = message | payload | {"files": kept}
    embeds = message.get("embeds", [])
    assert embeds or kept or message.get("content"), "the message is empty"
    assert len(message.get("content", "")) <= 2000 and len(embeds) <= 10, "too much"
    assert sum(_checked_size(embed, dict(kept)) for embed in embeds) <= 6000, "the embeds' size"
    return message


def _checked_size(embed, files):
    picture = embed.get("image", {}).get("url", "")
    assert not picture or picture.removeprefix("attachment://") in files, "the picture is missing"
    fields = embed.get("fields", [])
    assert len(fields) <= 25, "too many fields"
    texts = [(f[key], most) for f in fields for key, most in (("name", 256), ("value", 1024))]
    for name, most in _EMBED_LIMITS.items():
        text = embed.get(name, "")
        texts.append((text if isinstance(text, str) else text.get("text") or text["name"], most))
    sizes = [(len(text.encode("utf-16-le")) // 2, most) for text, most in texts]
    assert all(size <= most for size, most in sizes), "a text is too long"
    return sum(size for size, _ in sizes)


class _Handler(BaseHTTPRequestHandler):
    def handle_call(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.discord.answer(self.command, self.path, self.headers, body)
        status, document, headers = answer
        content = b"" if document is None else json.dumps(document).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_call  # noqa: N815

    def log_message(self, *arguments):
        pass
