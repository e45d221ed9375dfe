"""The settings of the look-up service, which `pingstone api` fills from its flags."""

from math import inf

import msgspec

from pingstone._common.options import DEFAULT_TIMEOUT


class LookupConfig(msgspec.Struct, frozen=True, kw_only=True):
    """Each field up to `trusted_proxies` is the flag of the same name."""

    cache: float = 60.0
    """The seconds for which an answer is reused."""
    cache_size: int = 32
    """The megabytes that kept answers may take."""
    rate_limit: int = 120
    """Requests a minute from one caller, or 0 for no limit."""
    dial_limit: int = 120
    """Connections a minute to one target IP address, or 0 for no limit."""
    concurrency: int = 2048
    """The most checks in flight. A low limit on descriptors lowers it."""
    timeout: float = DEFAULT_TIMEOUT
    dns: str | None = None
    allow_private: bool = False
    trusted_proxies: tuple[str, ...] = ()
    recheck: float = 5.0
    """Like `cache`, for the page, whose reader may just have mended their server."""
    hold: float = 1.0
    """An answer that might reveal an internal name takes a multiple of this many seconds."""
    longest_wait: float = inf
    """No caller waits longer for a check, however long its timeout."""
    most_unread: int = 8 * 2**20
    """The bytes of all answers that wait to be read."""
