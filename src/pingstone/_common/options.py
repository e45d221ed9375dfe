"""The options of a check, validated once. They mean the same in every function and command."""

from importlib.util import find_spec
from typing import Literal, get_args
from urllib.parse import unquote, urlsplit

import msgspec

from pingstone.address import Address, parse_address

EditionChoice = Literal["auto", "java", "bedrock"]
EDITIONS = get_args(EditionChoice)

DEFAULT_TIMEOUT = 5.0
LONGEST_TIMEOUT = 86_400


class Options(msgspec.Struct, frozen=True, kw_only=True):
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

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise ValueError(f"timeout must be above 0 and at most {LONGEST_TIMEOUT} seconds")
        if not self.wait >= 0:
            raise ValueError("wait must be 0 or more seconds")
        if self.edition not in EDITIONS:
            raise ValueError(f"edition must be auto, java or bedrock, not {self.edition!r}")
        if self.protocol is not None and not -(2**31) <= self.protocol < 2**31:
            raise ValueError("protocol must be a signed 32-bit number")
        if self.virtual_host is not None and len(self.virtual_host) > 255:
            raise ValueError("virtual_host must be at most 255 characters")
        if self.query_port is not None and not 0 < self.query_port <= 0xFFFF:
            raise ValueError("query_port must be from 1 to 65535")
        if self.proxy_protocol not in (None, 1, 2):
            raise ValueError("proxy_protocol must be 1 or 2")
        if self.dns is not None:
            parse_name_server(self.dns)
        if self.socks is not None:
            parse_socks_url(self.socks)
            if find_spec("socksio") is None:
                raise ValueError("socks needs pingstone's extra `socks`, which is not installed")


def parse_name_server(text: str) -> Address:
    try:
        if (address := parse_address(text)).is_ip:
            return address
    except ValueError:
        pass
    raise ValueError(f"dns must be IP or IP:PORT, not {text!r}")


class SocksProxy(msgspec.Struct, frozen=True):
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
