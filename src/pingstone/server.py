"""One row of a list of servers."""

import msgspec

from pingstone._common.options import EDITIONS, EditionChoice


class Server(msgspec.Struct, frozen=True):
    """An address for `check_many`, with a name and a line that come back in its report."""

    address: str
    name: str | None = None
    edition: EditionChoice | None = None
    """Overrides the `edition` of the whole list."""
    line: int | None = None

    def __post_init__(self) -> None:
        if self.edition is not None and self.edition not in EDITIONS:
            raise ValueError(f"edition must be auto, java or bedrock, not {self.edition!r}")


class BadRow(Server, frozen=True):
    """A row of a file that names no server. It still gets a report."""

    problem: str = ""
