"""One row of a list, from its cells."""

import re

from pingstone._common.options import EditionChoice
from pingstone.address import join_address, parse_address
from pingstone.server import BadRow, Server

# In order of preference, for a table that has several.
ADDRESS_COLUMNS = ("address", "serveraddress", "host", "hostname", "ip", "ipaddress", "serverip")
_EDITIONS: dict[str, EditionChoice | None] = {
    "": None,
    "auto": "auto",
    **dict.fromkeys(("java", "javaedition", "pc", "je"), "java"),
    **dict.fromkeys(("bedrock", "bedrockedition", "pe", "be"), "bedrock"),
}
# Spreadsheets save 25565 as 25565.0, or with a thousands separator.
_PORT = re.compile(r"([0-9]{1,2}[,.'\s]?[0-9]{3}|[0-9]{1,5})(?:[.,]0{1,2})?")


def word(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()


def server_from(line: int, address: str, port: str, name: str, edition: str) -> Server:
    try:
        if word(edition) not in _EDITIONS:
            raise ValueError(f"the edition must be java, bedrock or auto, not {edition[:40]!r}")
        address = _with_port(address, port) if port else address
    except ValueError as error:
        return BadRow(address, name or None, None, line, problem=str(error))
    return Server(address, name or None, _EDITIONS[word(edition)], line)


def _with_port(text: str, port: str) -> str:
    match = _PORT.fullmatch(port)
    if not (match and 0 < (number := int(re.sub(r"\D", "", match[1]))) <= 0xFFFF):
        raise ValueError(f"the port must be a number from 1 to 65535, not {port[:40]!r}")
    address = parse_address(text)
    if address.port not in (None, number):
        raise ValueError(f"the address has port {address.port}, but its row says {number}")
    if address.port:
        return text
    return join_address(address.host if address.is_ip else text, number)
