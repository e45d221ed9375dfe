"""What a caller asks, read from a request. Every spelling of a question gives an equal value."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import floor, inf, isnan
from typing import Literal, TypeVar

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request

from pingstone._common.options import EditionChoice
from pingstone.address import BEDROCK_PORT, JAVA_PORT, Address, parse_address
from pingstone.errors import AddressError

LONGEST_ADDRESS = 512
SHORTEST_TIMEOUT = 0.5

_SWITCH_VALUES = {"true": True, "1": True, "": True, "false": False, "0": False}
_MAX_AGE = re.compile(rb"max-age=([0-9]+)", re.IGNORECASE)
# A host is in brackets, has a dot, or comes just before a last word that is a number.
_HOST_AND_PORT = re.compile(
    r"(?<![\w.-])(\[[\w:.]+\]|[\w-]++(?:\.[\w-]++)+|[\w-]++(?=\s+\d+$))"
    r"(?:\W++(?:port\W*+)?(\d{2,5})(?![\w/]|\.\d))?",
    re.IGNORECASE,
)

Choice = TypeVar("Choice", bound=str)


class Question(msgspec.Struct, frozen=True, gc=False):
    """The key of the cache: callers with equal questions share one answer."""

    address: str
    """In its normal form."""
    edition: EditionChoice = "auto"
    query: bool = False
    kind: Literal["check", "doctor"] = "check"


def read_address(typed: str, edition: EditionChoice) -> str:
    """The normal form of an address, without the edition's default port. A bad one is a 400."""
    if len(typed) > LONGEST_ADDRESS:
        raise HTTPException(400, f"the address is longer than {LONGEST_ADDRESS} characters")
    try:
        address = parse_address(typed)
    except AddressError as error:
        raise HTTPException(400, error.message) from None
    if edition != "bedrock":
        return str(address)
    # The usual normal form drops Java's port, which for Bedrock is a port like any other.
    host = str(Address(address.host, None, address.is_ip))
    return host if address.port in (None, BEDROCK_PORT) else f"{host}:{address.port}"


def likely_address(typed: str) -> str | None:
    """The address in a text such as `IP: play.example.org` or `play.example.org 25566`."""
    for host, port in _HOST_AND_PORT.findall(typed[:LONGEST_ADDRESS]):
        with suppress(AddressError):
            parse_address(address := f"{host}:{port}" if port else host)
            return address
    return None


def in_own_script(text: str, question: Question) -> str:
    """The text with the question's host as people write it, and not in Punycode."""
    host, _ = host_and_port(question)
    with suppress(UnicodeError):
        return text.replace(host, host.encode().decode("idna"))
    return text


def host_and_port(question: Question) -> tuple[str, int]:
    """What was asked for, before any SRV record."""
    address = parse_address(question.address)
    default_port = BEDROCK_PORT if question.edition == "bedrock" else JAVA_PORT
    return address.host, address.port or default_port


def read_timeout(request: Request, longest: float) -> float:
    """The caller's `timeout`, up to `longest`.

    Only checks with the same timeout can be shared, so it is rounded down to whole seconds.
    """
    text = parameter(request, "timeout")
    if text is None:
        return longest
    try:
        seconds = float(text)
        if isnan(seconds):
            raise ValueError
    except ValueError:
        raise HTTPException(400, "timeout must be a number of seconds") from None
    if seconds >= longest:
        return longest
    return min(longest, floor(seconds) if seconds >= 1 else SHORTEST_TIMEOUT)


def read_max_age(request: Request) -> float:
    """The oldest answer that the caller takes. A browser's reload sends 0, so that is ignored."""
    for name, value in request.scope["headers"]:
        if name == b"cache-control" and (found := _MAX_AGE.search(value)):
            return float(found[1]) or inf
    return inf


def read_switch(request: Request, name: str, default: bool) -> bool:
    text = parameter(request, name)
    if text is None:
        return default
    try:
        return _SWITCH_VALUES[text.lower()]
    except KeyError:
        raise HTTPException(400, f"{name} must be true or false") from None


def read_choice(request: Request, name: str, choices: Sequence[Choice], default: Choice) -> Choice:
    text = parameter(request, name)
    if text is None:
        return default
    for choice in choices:
        if choice == text.lower():
            return choice
    raise HTTPException(400, f"{name} must be one of {', '.join(choices)}")


def parameter(request: Request, name: str) -> str | None:
    # Most requests have no query, and parsing an empty one is a tenth of a cached answer's cost.
    return request.query_params.get(name) if request.scope["query_string"] else None
