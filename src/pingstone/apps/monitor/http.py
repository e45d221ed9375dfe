"""The monitor's own HTTP calls, to Discord and to second opinions. Their answers are untrusted."""

import logging
import math
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from functools import cache
from time import time
from typing import Any, NamedTuple
from urllib.parse import urljoin

import requests
import urllib3

_LARGEST_BODY = 4 * 2**20
_LONGEST_WAIT = 86_400

# It logs the URLs that it calls, and ours hold tokens.
logging.getLogger("urllib3").setLevel(logging.CRITICAL)


class Response(NamedTuple):
    """The answer to one call."""

    status: int
    """0 if there was no answer."""
    headers: Mapping[str, str]
    body: bytes


def fetch(method: str, url: str, headers: Mapping[str, str], **arguments: Any) -> Response:
    """Make one call with the `arguments` of `requests.request`, which must include `timeout`."""
    # A compressed body could be of any size once it is unpacked.
    headers = {**headers, "Accept-Encoding": "identity"}
    try:
        arguments |= _settings_for(urljoin(url, "/"))
        with (
            _Session() as session,
            session.request(method, url, headers=headers, **arguments) as response,
        ):
            body = response.raw.read(_LARGEST_BODY)
            return Response(response.status_code, response.headers, body)
    except (OSError, ValueError, urllib3.exceptions.HTTPError):
        return Response(0, {}, b"")


@cache
def _settings_for(origin: str) -> Mapping[str, Any]:
    """The environment's proxies and certificates. Looking them up is two fifths of a call."""
    with requests.Session() as session:
        return session.merge_environment_settings(origin, {}, stream=True, verify=None, cert=None)


class _Session(requests.Session):
    """Follows no redirect, which could lead anywhere, and would turn a POST into a GET.

    `allow_redirects=False` would still read the whole body of the redirect.
    """

    def __init__(self) -> None:
        super().__init__()
        self.trust_env = False

    def get_redirect_target(self, resp: requests.Response) -> None:
        return None


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that `Retry-After` asks for, as a number or as a date. 0 if it asks for none."""
    value = headers.get("Retry-After", "")
    until = unix_time(value)
    return as_wait(value if until is None else until - sent_at(headers))


def sent_at(headers: Mapping[str, str]) -> float:
    """When a response was sent, by its sender's clock, which may differ from ours."""
    return unix_time(headers.get("Date", "")) or time()


def unix_time(http_date: str) -> float | None:
    try:
        return parsedate_to_datetime(http_date).timestamp()
    except (ValueError, OverflowError):
        return None


def as_wait(value: Any) -> float:
    """Seconds that somebody else has stated, up to a day. 0 if they are no number."""
    try:
        seconds = float(value)
    except (TypeError, ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), _LONGEST_WAIT) if math.isfinite(seconds) else 0
