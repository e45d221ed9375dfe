"""Everything that we ask of apprise: the recipients behind `--notify`, and a message for each.

apprise gives one result for a whole URL, such as `ntfy://host/topic/other`. If one topic failed, we
could only send to both again. So a URL is split, and each recipient succeeds or fails alone.
"""

import logging
from collections.abc import Sequence
from contextvars import ContextVar
from copy import deepcopy
from functools import cache, wraps
from hashlib import sha256
from typing import Any, NamedTuple

import apprise
import requests
from apprise.conversion import convert_between
from apprise.plugins import url_to_dict
from apprise.utils.parse import parse_urls

from pingstone.apps.monitor.alerts.discord_webhook import as_apprise_url
from pingstone.apps.monitor.http import retry_after
from pingstone.lists.cells import read_tags

logger = logging.getLogger("pingstone")
# It logs the URLs that it fails on.
logging.getLogger("apprise").propagate = False

_TITLE = "pingstone"
# Some services count the title, and apprise's decoration of it, as part of the body.
_ROOM_FOR_TITLE = len(_TITLE) + 20
# With a timeout, apprise sends on a small shared pool, which a few hung services would fill.
_ASSET = apprise.AppriseAsset(async_mode=False, service_timeout=0)

_waits: ContextVar[list[float]] = ContextVar("waits")


class Delivery(NamedTuple):
    """What came of sending one message."""

    is_taken: bool
    wait: float
    """The seconds that the service asked us to wait."""


class Recipient:
    """One topic, chat, telephone or mailbox. Its URL holds a token, so it is never shown."""

    def __init__(self, service: Any, name: str, key: str) -> None:
        self.name = name
        """What logs call it."""
        self.key = key
        """What the database calls it: a hash of the URL, and `/N` if that has other recipients."""
        self.tags: set[str | None] = set()
        """In lower case. None is among them if its URL was given without a tag."""
        self.service = service

    def fits(self, text: str) -> bool:
        service = self.service
        sent_as = service.resolve_format("text")
        size = len(convert_between("text", sent_as, text))  # type: ignore[no-untyped-call]
        if sent_as == "markdown":
            # A service's own dialect may escape any punctuation.
            size += sum(not (character.isalnum() or character.isspace()) for character in text)
        # apprise silently drops the lines past a service's limit, and the title may take one.
        most_lines = max(1, service.body_max_line_count - 1)
        if service.body_max_line_count > 0 and text.count("\n") >= most_lines:
            return False
        return bool(size + _ROOM_FOR_TITLE <= service.body_maxlen)

    def send(self, text: str, notify_type: str) -> Delivery:
        waits: list[float] = []
        _waits.set(waits)
        sender = apprise.Apprise(self.service, asset=_ASSET)
        try:
            is_taken = bool(sender.notify(text, _TITLE, notify_type, body_format="text"))
        except Exception:
            # Whatever a service's plugin trips over, later alerts must still be tried.
            is_taken = False
        return Delivery(is_taken, waits[-1] if waits else 0)


def read_recipients(values: Sequence[str]) -> list[Recipient]:
    """Read each `URL` or `TAG=URL`. Raises `ValueError` for a bad one, without quoting it."""
    _listen_for_retry_after()
    recipients: dict[str, Recipient] = {}
    for number, value in enumerate(values, 1):
        # A URL may hold `=` too, but only after its scheme.
        prefix = value[: value.partition("://")[0].rfind("=") + 1]
        tags, url = read_tags(prefix[:-1].casefold()), value.removeprefix(prefix)
        for found in _recipients_of(url, f"--notify number {number}"):
            recipients.setdefault(found.key, found).tags.update(tags or [None])
    return list(recipients.values())


def _recipients_of(typed: str, name: str) -> list[Recipient]:
    problem = ValueError(f"{name} is not a URL that apprise knows")
    found = []
    # One value may hold several URLs.
    for index, url in enumerate(parse_urls(typed)):  # type: ignore[no-untyped-call]
        arguments = url_to_dict(as_apprise_url(url))  # type: ignore[no-untyped-call]
        whole = arguments and _service(arguments)
        if whole is None:
            raise problem
        key = sha256(f"{index} {typed}".encode(errors="replace")).hexdigest()[:32]
        parts = _split(whole, arguments, name)
        found += [(part, f"{key}/{n}" if parts[1:] else key) for n, part in enumerate(parts)]
    if not found:
        raise problem
    return [
        Recipient(service, f"recipient {n} of {name}" if found[1:] else name, key)
        for n, (service, key) in enumerate(found, 1)
    ]


def _split(whole: Any, arguments: dict[str, Any], name: str) -> list[Any]:
    """A service for each recipient. A service's `len` is how many calls it makes for a message."""
    if len(whole) <= 1 + whole.retry:
        return [whole]
    # Each plugin has its own name for the list of recipients, so every list is tried.
    for argument, values in arguments.items():
        if isinstance(values, list | set | tuple):
            # Some plugins leave the value of `?to=a,b` in one piece.
            singles = sorted(each for value in values for each in str(value).split(","))
            services = [_service({**arguments, argument: [each]}) for each in singles]
            parts = {service.url(): service for service in services if service is not None}
            # A plugin skips a bad recipient, and is then left with none or with a default one.
            parts = {url: part for url, part in parts.items() if getattr(part, "targets", True)}
            if (default := _service({**arguments, argument: []})) is not None:
                parts.pop(default.url(), None)
            if len(parts) > 1 and sum(map(len, parts.values())) == len(whole):
                return list(parts.values())
    logger.warning("the recipients of %s cannot be told apart; give each a URL of its own", name)
    return [whole]


def _service(arguments: dict[str, Any]) -> Any:
    return apprise.Apprise.instantiate(deepcopy(arguments), _ASSET)


@cache
def _listen_for_retry_after() -> None:
    """Few of apprise's plugins read `Retry-After`, and none passes it on.

    They all call `requests` directly, which has no hook for other people's calls. So we wrap its
    one way out.
    """
    send = requests.Session.send

    @wraps(send)
    def send_and_note_wait(*arguments: Any, **options: Any) -> requests.Response:
        response = send(*arguments, **options)
        _waits.get([]).append(retry_after(response.headers))
        return response

    requests.Session.send = send_and_note_wait  # type: ignore[method-assign]
