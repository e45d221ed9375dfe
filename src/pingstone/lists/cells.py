"""Reads the value in one cell, however a spreadsheet saved it.

Each reader raises `ValueError` with what the value should have been, as the end of a sentence.
"""

import math
import re

from pingstone._common.options import EditionChoice
from pingstone.address import parse_address
from pingstone.errors import AddressError
from pingstone.lists.columns import bare_word
from pingstone.text.style import parse_color

EDITIONS: dict[str, EditionChoice | None] = {
    "": None,
    "auto": "auto",
    **dict.fromkeys(("java", "javaedition", "pc", "je"), "java"),
    **dict.fromkeys(("bedrock", "bedrockedition", "pe", "be"), "bedrock"),
}

# Spreadsheets save a boolean in the language of whoever saved the file.
_TRUE = (
    "true yes y on 1 1.0 1,0 1.00 1,00 x ✓ ✔ ☑ wahr ja vrai oui verdadero sí si verdadeiro sim "
    "vero waar prawda tak pravda sant sand sann tosi igaz doğru истина да істина 是"
)
_FALSE = (
    "false no n off 0 0.0 0,0 0.00 0,00 - ☐ falsch nein faux non falso não onwaar nee fałsz nie "
    "nepravda falskt falsk usann epätosi hamis yanliş yanlış ложь нет хибність 否"
)
BOOLEANS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)

# They save 25565 as 25565.0 or with a thousands separator, and may keep `-1` as text with a `'`.
_WHOLE_NUMBER = re.compile(
    r"'?([-+]?(?:[0-9]{1,3}(?:[,.'’\s][0-9]{3}){1,3}|[0-9]{1,10}))(?:[.,]0{1,2})?"
)
_SCIENTIFIC = re.compile(r"[0-9][.,][0-9]{1,10}[eE]\+?0?[0-9]")
_SECONDS = re.compile(r"(?i)([-+]?[0-9]*[.,]?[0-9]+(?:e[-+]?[0-9]+)?)\s*(?:s|secs?|seconds?)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_HEX_COLOR = re.compile(r"#?([0-9a-f]{6})|#([0-9a-f]{3})")


def read_edition(cell: str) -> EditionChoice | None:
    word = cell if cell in EDITIONS else bare_word(cell)
    if word not in EDITIONS:
        raise ValueError("must be java, bedrock or auto")
    return EDITIONS[word]


def read_boolean(cell: str) -> bool:
    if cell.lower() not in BOOLEANS:
        raise ValueError("must be true or false")
    return BOOLEANS[cell.lower()]


def read_integer(cell: str) -> int:
    if len(cell) < 10 and cell.isascii() and cell.isdigit():
        return int(cell)
    match = _WHOLE_NUMBER.fullmatch(cell)
    if match:
        return int(re.sub(r"[^-0-9]", "", match[1]))
    if _SCIENTIFIC.fullmatch(cell):
        mantissa, exponent = re.split("[eE]", cell)
        # With fewer decimals than that, the spreadsheet has rounded the number.
        if len(mantissa) - 2 >= int(exponent) and float(cell.replace(",", ".")).is_integer():
            return int(float(cell.replace(",", ".")))
    raise ValueError("must be a whole number")


def read_port(cell: str) -> int:
    try:
        port = read_integer(cell)
    except ValueError:
        port = 0
    if not 0 < port <= 0xFFFF:
        raise ValueError("must be a number from 1 to 65535")
    return port


def read_seconds(cell: str) -> float:
    match = _SECONDS.fullmatch(cell) if len(cell) < 40 else None
    if not match:
        raise ValueError("must be a number of seconds")
    if _THOUSANDS_OR_DECIMALS.fullmatch(match[1]):
        raise ValueError("must be written without a comma that could mean thousands")
    return float(match[1].replace(",", "."))


def read_grace(cell: str) -> float:
    seconds = read_seconds(cell)
    if not 0 <= seconds < math.inf:
        raise ValueError("must be 0 or more seconds")
    return seconds


def read_address(cell: str) -> str:
    try:
        parse_address(cell)
    except AddressError:
        raise ValueError("must be an address") from None
    return cell


def read_tags(cell: str) -> tuple[str, ...]:
    # JSON gives them as an array.
    return tuple(dict.fromkeys(re.findall(r'[^\s,;"\[\]]+', cell)))


def read_color(cell: str) -> str:
    """`#rrggbb`, from that, from `#rgb`, or from one of the game's colour names."""
    match = _HEX_COLOR.fullmatch(cell.lower())
    if match:
        return "#" + (match[1] or "".join(digit * 2 for digit in match[2]))
    named = None if "#" in cell else parse_color(cell.lower().replace(" ", "_"))
    if named is None:
        raise ValueError("must be #rrggbb")
    return named.lower()
