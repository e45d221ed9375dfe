"""What the headings of a table, or the keys of a JSON object, mean."""

import re
from collections.abc import Sequence
from unicodedata import normalize

from pingstone.address import parse_address
from pingstone.errors import AddressError
from pingstone.report import FIELDS

_ADDRESS = ("address", "serveraddress")
VAGUE_COLUMNS = ("host", "server")
"""These often hold something else: the hosting company, and the server's name."""
ADDRESS_COLUMNS = (*_ADDRESS, "hostname", "ip", "ipaddress", "serverip", *VAGUE_COLUMNS)
"""The surest come first."""

_SYNONYMS = {
    "servers": "server",
    "addresses": "address",
    "hosts": "host",
    "ips": "ip",
    "servername": "name",
    "serverport": "port",
    "serveredition": "edition",
    "colour": "color",
}
_NOT_A_LETTER = re.compile(r"[\W_]+")
# The ends of "IP:Port" and "Timeout (s)" say how the values are written.
_NOTATION = re.compile(r"(?i)(?::\s*port|[(\[](?:s|sec|seconds)[)\]])\s*\Z")
_LIKE_AN_ADDRESS = re.compile(r"[.:]\w")
_ONLY_IN_REPORTS = frozenset({"via", "line", "latency_ms", "condition", "srv", "tried"})


def as_ascii(text: str) -> str:
    """Undo what Asian keyboards and word processors do to letters, digits and the minus sign."""
    return text if text.isascii() else normalize("NFKC", text).replace("\u2212", "-")


def bare_word(text: str) -> str:
    """The letters and digits alone, in lower case: "Query Port" and "query_port" are the same."""
    return _NOT_A_LETTER.sub("", as_ascii(text)).lower()


def column_name(heading: str) -> str:
    """The name by which we know a heading."""
    heading = _NOTATION.sub("", heading)
    # `server.ip` and `host-name:1` are addresses, and not headings.
    name = "" if _LIKE_AN_ADDRESS.search(heading) else bare_word(heading)
    return _SYNONYMS.get(name, name)


def is_own_output(headings: Sequence[str]) -> bool:
    """Whether these are a report's fields, in which `port` and `protocol` are findings."""
    fields = set(headings)
    return "address" in fields and fields.issubset(FIELDS) and bool(fields & _ONLY_IN_REPORTS)


def is_address(text: str) -> bool:
    try:
        parse_address(text)
    except AddressError:
        return False
    return True


def is_plainly_an_address(text: str) -> bool:
    """False for a single word, which could as well be a title or a company."""
    try:
        address = parse_address(text)
    except AddressError:
        return False
    if "@" in text and address.port is None:
        return False  # far more likely an e-mail address than `id@host`
    return bool(address.is_ip or address.port or "." in address.host or text == "localhost")


class AddressFinder:
    """Finds each row's address, among the columns that could hold it."""

    def __init__(self, headings: Sequence[str]) -> None:
        self._headings = headings
        self._names = [column_name(heading) for heading in headings]
        known = _ADDRESS if is_own_output(headings) else ADDRESS_COLUMNS
        self.places = [at for name in known for at, each in enumerate(self._names) if each == name]
        """The columns that could hold it, the surest first."""
        self._last: int | None = None

    def place_in(self, row: Sequence[str]) -> int:
        """Raises `ValueError` rather than guess: the wrong column would check the wrong server."""
        if len(self.places) == 1:
            return self.places[0]
        left = (
            [at for at in self.places if self._names[at] in _ADDRESS and is_address(row[at])]
            or [at for at in self.places if is_plainly_an_address(row[at])]
            or [at for at in self.places if is_address(row[at])]
        )
        if not left:
            return next((at for at in self.places if row[at]), self.places[0])
        # The order of the headings settles a tie, except that `host` may mean anything.
        names = [self._names[at] for at in left]
        is_tied = "host" in names or names.count(names[0]) > 1
        if not is_tied or len({row[at] for at in left}) == 1:
            self._last = left[0]
        if self._last not in left:
            listed = " and ".join(repr(self._headings[at]) for at in sorted(left))
            raise ValueError(
                f"the columns {listed} could each be the address; give only the right one the "
                "heading `address`"
            )
        return self._last
