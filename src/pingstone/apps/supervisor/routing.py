"""Chooses a server by the host that a player typed. It does no I/O."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

from pingstone.protocol.handshake_host import virtual_host

T = TypeVar("T")

_PATTERN = re.compile(r"\*|(\*\.)?[\w-]+(\.[\w-]+)*|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*")
_LONGEST_HOST = 255


def clean_pattern(text: str) -> str:
    """An entry of `hosts`, as `route` needs it. Raises `ValueError` if no host could match it."""
    pattern = virtual_host(text)
    if not _PATTERN.fullmatch(pattern):
        raise ValueError(f"{text!r} is not a name without a port, *.name or *")
    return _in_ascii(pattern)


def route(routes: Mapping[str, T], host: str) -> T | None:
    """An exact name wins, then the longest `*.name`, and then `*`."""
    labels = _in_ascii(host[-_LONGEST_HOST:]).split(".")
    wildcards = (".".join(["*", *labels[start:]]) for start in range(1, len(labels) + 1))
    return next((routes[each] for each in (".".join(labels), *wildcards) if each in routes), None)


def _in_ascii(host: str) -> str:
    """Some clients send an international name as typed, and others as Punycode."""
    with suppress(UnicodeError):
        return host if host.isascii() else host.encode("idna").decode()
    return host
