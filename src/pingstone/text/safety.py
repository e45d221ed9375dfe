"""Cleans a server's text for terminals, logs, spreadsheets and JSON.

Control characters could otherwise move a terminal's cursor, forge a line in a log, or reorder the
words around them.
"""

import re

import msgspec

_SURROGATES = "\ud800-\udfff"
# C0 and C1 controls, except tab, line feed and carriage return.
_CONTROLS = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f"
# Line separators, and the marks that reorder whatever follows them.
_LAYOUT = "\u2028-\u202e\u2066-\u2069"

_MALFORMED = re.compile(f"[{_SURROGATES}]")
_NOT_TEXT = re.compile(f"[{_CONTROLS}{_SURROGATES}]")
_NOT_PRINTABLE = re.compile(f"[{_CONTROLS}{_SURROGATES}{_LAYOUT}]")
_UNESCAPED_IN_JSON = re.compile(f"[\x7f-\x9f{_LAYOUT}]")
_LINE_BREAKS = re.compile(r"[\r\n]+")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_encode_json = msgspec.json.Encoder().encode


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no encoding can write."""
    return text if text.isascii() else _MALFORMED.sub("\ufffd", text)


def without_controls(text: str) -> str:
    """Replace control characters and lone surrogates; white space stays."""
    return text if text.replace("\n", "").isprintable() else _NOT_TEXT.sub("\ufffd", text)


def printable(text: str) -> str:
    """Text for a terminal, in which only the line feed moves the cursor."""
    return _NOT_PRINTABLE.sub("\ufffd", text.replace("\r", "").replace("\t", " "))


def one_line(text: str) -> str:
    """Text for a log or a table cell."""
    return text if text.isprintable() else printable(_LINE_BREAKS.sub(" ", text))


def spreadsheet_cell(text: str) -> str:
    """Text for a CSV cell. A spreadsheet would run it as a formula, even after leading spaces."""
    is_formula = text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS)
    return "'" + printable(text) if is_formula else printable(text)


def safe_json(value: object) -> str:
    """JSON that is safe to print: msgspec leaves DEL and the C1 controls as they are."""
    encoded = _encode_json(value)
    text = encoded.decode()
    # Looking for the bytes that these characters start with is much faster than the pattern.
    if 0x7F in encoded or 0xC2 in encoded or 0xE2 in encoded:
        return _UNESCAPED_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return text
