"""The options of a check. Functions, flags and list columns all take them from here."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib.util import find_spec
from inspect import Parameter, signature
from typing import Literal, ParamSpec, TypedDict, TypeVar, get_args
from urllib.parse import unquote, urlsplit

import msgspec

from pingstone.address import Address, parse_address, parse_service_address

P = ParamSpec("P")
T = TypeVar("T")

EditionChoice = Literal["auto", "java", "bedrock"]
EDITIONS = get_args(EditionChoice)

DEFAULT_TIMEOUT = 5.0
LONGEST_TIMEOUT = 86_400
_LONGEST_VIRTUAL_HOST = 1024


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """Each option's name, type, default and valid values. `check` says what they do."""

    timeout: float = DEFAULT_TIMEOUT
    edition: EditionChoice = "auto"
    ping: bool = True
    protocol: int | None = None
    virtual_host: str | None = None
    query: bool = False
    query_port: int | None = None
    wait: float = 0.0
    dns: str | None = None
    proxy_protocol: int | None = None
    socks: str | None = None
    public_only: bool = False

    most_values = 0
    """The JSON values of a status that are read, or 0 for all. No option, but for subclasses."""

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise ValueError(f"timeout must be above 0 and at most {LONGEST_TIMEOUT} seconds")
        if not self.wait >= 0:
            raise ValueError("wait must be 0 or more seconds")
        if self.edition not in EDITIONS:
            raise ValueError(f"edition must be auto, java or bedrock, not {self.edition!r}")
        if self.protocol is not None and not -(2**31) <= self.protocol < 2**31:
            raise ValueError("protocol must be a signed 32-bit number")
        if self.virtual_host is not None and len(self.virtual_host) > _LONGEST_VIRTUAL_HOST:
            raise ValueError(f"virtual_host must be at most {_LONGEST_VIRTUAL_HOST} characters")
        if self.query_port is not None and not 0 < self.query_port <= 0xFFFF:
            raise ValueError("query_port must be from 1 to 65535")
        if self.proxy_protocol not in (None, 1, 2):
            raise ValueError("proxy_protocol must be 1 or 2")
        if self.dns is not None:
            parse_name_server(self.dns)
        if self.socks is not None:
            parse_socks_url(self.socks)
            if find_spec("socksio") is None:
                install = (
                    'run: pip install "pingstone[socks]", or in a clone: pip install ".[socks]"'
                )
                raise ValueError(f"socks needs the extra `socks`; {install}")


# A type checker can follow `**options` only through a TypedDict. These three say which options
# each call takes, and a test keeps their types equal to those above.


class QueryOptions(TypedDict, total=False):
    """The options of `query`."""

    timeout: float
    dns: str | None
    socks: str | None
    public_only: bool


class StatusOptions(QueryOptions, total=False):
    """The options of `status`."""

    ping: bool
    protocol: int | None
    virtual_host: str | None
    proxy_protocol: int | None


class CheckOptions(StatusOptions, total=False):
    """The options of `check`, `check_many` and `watch`."""

    edition: EditionChoice
    query: bool
    query_port: int | None
    wait: float


def takes_options(accepted: type) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Make a function's `**options` behave as if each one in `accepted` had been written out.

    `help` then lists them with their defaults, and any other name is a `TypeError`.
    """
    timeout, *others = [
        Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in msgspec.structs.fields(Options)
        if field.name in accepted.__annotations__
    ]

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        written = signature(function)
        address, *keywords, _ = written.parameters.values()
        spelled_out = written.replace(parameters=[address, timeout, *keywords, *others])
        names = frozenset(spelled_out.parameters)

        @wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
            if not names.issuperset(kwargs):
                unknown = min(kwargs.keys() - names)
                problem = f"got an unexpected keyword argument {unknown!r}"
                raise TypeError(f"{function.__name__}() {problem}")
            return function(*args, **kwargs)

        wrapper.__dict__["__signature__"] = spelled_out
        wrapper.__annotations__ = {p.name: p.annotation for p in spelled_out.parameters.values()}
        return wrapper

    return decorate


def parse_name_server(text: str) -> Address:
    with suppress(ValueError):
        address = parse_service_address(text)
        if address.is_ip:
            return address
    raise ValueError(f"dns must be IP or IP:PORT, not {text!r}")


class SocksProxy(msgspec.Struct, frozen=True):
    """What a `socks` URL says."""

    address: Address
    credentials: tuple[bytes, bytes] | None
    resolves_names: bool


def parse_socks_url(url: str) -> SocksProxy:
    # The URL is never quoted, since it may hold a password.
    problem = ValueError("socks must be socks5://[USER:PASSWORD@]HOST[:PORT], or socks5h://")
    try:
        parts = urlsplit(url)
        address = parse_address(parts.netloc.rpartition("@")[2])
        user, password = (unquote(part or "").encode() for part in (parts.username, parts.password))
    except ValueError:
        raise problem from None
    if parts.scheme not in ("socks5", "socks5h") or max(len(user), len(password)) > 255:
        raise problem
    return SocksProxy(address, (user, password) if user else None, parts.scheme == "socks5h")
