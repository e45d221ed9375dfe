"""What the headings of a table, or the keys of a JSON object, mean."""

import re
from collections.abc import Callable, Sequence
from unicodedata import normalize

from pingstone.address import parse_address
from pingstone.errors import AddressError
from pingstone.report import FIELDS

_ADDRESS = ("address", "serveraddress")
_HOST_NAME = ("hostname",)
_IP = ("ip", "ipaddress", "serverip")
# These often hold something else: the hosting company, and the server's name.
_VAGUE = ("host", "server")
ADDRESS_COLUMNS = (*_ADDRESS, *_HOST_NAME, *_IP, *_VAGUE)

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


def is_plainly_an_address(text: str) -> bool:
    """False for a single word, which could as well be a title or a company."""
    try:
        address = parse_address(text)
    except AddressError:
        return False
    if "@" in text and address.port is None:
        return False  # far more likely an e-mail address than `id@host`
    return bool(address.is_ip or address.port or "." in address.host or text == "localhost")


def address_candidates(headings: Sequence[str]) -> list[int]:
    """The places of the columns that could hold the address."""
    if is_own_output(headings):
        return [headings.index("address")]
    return [
        place for place, name in enumerate(map(column_name, headings)) if name in ADDRESS_COLUMNS
    ]


def choose_address_column(headings: Sequence[str], sample: Sequence[Sequence[str]]) -> int:
    """The column that plainly is the address, going by its heading and by some rows.

    Raises `ValueError` rather than guess: the wrong column would check the wrong servers.
    """
    candidates = address_candidates(headings)
    if len(candidates) == 1 or not sample:
        return candidates[0]
    names = {place: column_name(headings[place]) for place in candidates}

    def mostly(is_address: Callable[[str], bool]) -> list[int]:
        counts = {place: sum(is_address(row[place]) for row in sample) for place in candidates}
        return [place for place in candidates if 2 * counts[place] > max(counts.values())]

    well_formed = mostly(_is_well_formed)
    explicit = [place for place in well_formed if names[place] in _ADDRESS]
    left = explicit or mostly(is_plainly_an_address) or well_formed or candidates
    kinds = {names[place] for place in left}
    if kinds.intersection(_IP) and "host" not in kinds:
        # Beside an IP column, `hostname` is that server's name in DNS, and `Server` is its title.
        by_name = [place for place in left if names[place] in _HOST_NAME]
        left = by_name or [place for place in left if names[place] in _IP]
    if all(row[place] == row[left[0]] for place in left for row in sample):
        return left[0]
    listed = " and ".join(repr(headings[place]) for place in left)
    raise ValueError(
        f"the columns {listed} could each be the address; give only the right one the heading "
        "`address`"
    )


def _is_well_formed(text: str) -> bool:
    try:
        parse_address(text)
    except AddressError:
        return False
    return True
