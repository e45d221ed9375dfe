"""Leaves out the rows of a list that name a server again, for `check --unique`."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from pingstone._common.options import Options
from pingstone.address import BEDROCK_PORT, parse_address
from pingstone.errors import AddressError
from pingstone.server import BadRow, Server, options_for


class RepeatFilter:
    """Remembers every server that it has let through, so its memory grows with the list."""

    def __init__(self, options: Options) -> None:
        self.skipped = 0
        self._options = options
        self._seen: set[str] = set()

    def first_of_each(self, servers: Iterable[Server]) -> Iterator[Server]:
        for server in servers:
            identity = self._identify(server)
            if identity in self._seen:
                self.skipped += 1
                continue
            if identity is not None:
                self._seen.add(identity)
            yield server

    def _identify(self, server: Server) -> str | None:
        """None for a row without a usable address: each of those gets its own report."""
        if isinstance(server, BadRow):
            return None
        try:
            address = parse_address(server.address)
        except AddressError:
            return None
        options = options_for(server, self._options)
        identity = str(address)
        if options.edition == "bedrock":
            # A Bedrock server beside a Java one is another server, with another default port.
            identity = f"{replace(address, port=None)} bedrock {address.port or BEDROCK_PORT}"
        # One proxy serves a different server for each host name in the handshake.
        return f"{identity} as {options.virtual_host}" if options.virtual_host else identity
