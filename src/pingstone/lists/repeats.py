"""Leaves out the rows of a list that name a server again, for `check --unique`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from pingstone._common.options import Options
from pingstone.errors import AddressError
from pingstone.server import Identity, Server, identify


class RepeatFilter:
    """Remembers every server that it has let through, so its memory grows with the list."""

    def __init__(self, options: Options) -> None:
        self.skipped = 0
        self._options = options
        self._seen: set[Identity] = set()

    def first_of_each(self, servers: Iterable[Server]) -> Iterator[Server]:
        for server in servers:
            # A row without a usable address always gets its own report.
            with suppress(AddressError):
                identity = identify(server, self._options)
                if identity in self._seen:
                    self.skipped += 1
                    continue
                self._seen.add(identity)
            yield server
