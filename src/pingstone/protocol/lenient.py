"""Reads values of the wrong type and JSON with wrong syntax, for all the decoders.

Each reader returns what the server evidently meant, or else None and a warning. `what` is the
field's name in that warning.
"""

import json
import re
from typing import Any

import msgspec

from pingstone.protocol.framing import Buffer, MalformedError, utf16_units

_INTEGER = re.compile(r"\s*([-+]?[0-9]{1,20})(?:\.0*)?\s*")


def integer(value: object, what: str, warnings: list[str]) -> int | None:
    """A signed 32-bit number from JSON."""
    if type(value) is int:
        if -0x80000000 <= value <= 0x7FFFFFFF:
            return value
        warnings.append(f"{what} does not fit in 32 bits")
    elif type(value) is float and value.is_integer():
        return integer(int(value), what, warnings)
    elif type(value) is str and _INTEGER.fullmatch(value):
        warnings.append(f"{what} is a string, not a number")
        return digits(value, what, warnings)
    elif value is not None:
        warnings.append(f"{what} is not a whole number")
    return None


def digits(text: str | None, what: str, warnings: list[str]) -> int | None:
    """A signed 32-bit number from a protocol in which everything is text."""
    if not text:
        return None
    if len(text) < 10 and text.isdigit() and text.isascii():
        return int(text)
    match = _INTEGER.fullmatch(text)
    if match:
        return integer(int(match[1]), what, warnings)
    warnings.append(f"{what} is not a whole number")
    return None


def string(value: object, what: str, warnings: list[str]) -> str | None:
    if value is None or isinstance(value, str):
        return value
    warnings.append(f"{what} is not a string")
    return str(value) if type(value) in (int, float) else None


def boolean(value: object, what: str, warnings: list[str]) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    warnings.append(f"{what} is not a boolean")
    return value == "true" if value in ("true", "false") else None


def mapping(value: object, what: str, warnings: list[str]) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if value is not None:
        warnings.append(f"{what} is not an object")
    return {}


def sequence(value: object, what: str, warnings: list[str]) -> list[Any] | None:
    if value is None or isinstance(value, list):
        return value
    warnings.append(f"{what} is not a list")
    return None


def utf8(data: Buffer, warnings: list[str]) -> str:
    """Text that should be UTF-8. Like the game, we replace what is not."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        warnings.append("the reply is not valid UTF-8")
    # Java's own writers put an emoji down as two encoded surrogates.
    return _ENCODED_SURROGATE_PAIR.sub(_join_surrogates, data).decode(errors="replace")


_ENCODED_SURROGATE_PAIR = re.compile(rb"\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]")


def _join_surrogates(match: re.Match[bytes]) -> bytes:
    halves = match[0].decode(errors="surrogatepass")
    return halves.encode("utf-16", "surrogatepass").decode("utf-16").encode()


def character_counts(text: str) -> tuple[int, int]:
    """The lengths that a server gives if it counts characters where it should count otherwise."""
    return len(text), utf16_units(text)


def utf8_or_latin1(data: bytes) -> str:
    """Query's text, whose encoding depends on the server and its version."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


_decode_strictly = msgspec.json.Decoder().decode


def load_json(data: Buffer, warnings: list[str]) -> object:
    """Decode JSON as leniently as the game does. No string in the result has a lone surrogate."""
    try:
        try:
            return _decode_strictly(data)
        except ValueError:
            return _load_repaired(utf8(data, warnings), warnings)
    except RecursionError:
        raise MalformedError("its JSON is nested too deeply to parse") from None


# What the game's JSON library accepts beyond the standard, as tokens for `_repair_token`.
_TOKEN = re.compile(
    r"""
      (?P<quoted>  "(?:[^"\\]++|\\.)*+"? | '(?:[^'\\]++|\\.)*+'? )
    | (?P<comment> //[^\n]*+ | \#[^\n]*+ | /\*.*?(?:\*/|\Z) )
    | (?P<comma>   [,;](?P<trailing>(?=\s*+[}\]]))? )
    | (?P<colon>   =>? )
    | (?P<word>    [^\s{}\[\]:,;="'/\#]++ )
    """,
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(r"""(?P<valid>\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])|\\.?|\"""", re.DOTALL)
_HIGH, _LOW = r"\\u[dD][89abAB][0-9a-fA-F]{2}", r"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_LONE_SURROGATE = re.compile(f"{_HIGH}(?!{_LOW})|{_LOW}(?<!{_HIGH}{_LOW})")
_LITERAL = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_LENIENT_DECODER = json.JSONDecoder(strict=False)
# Repair runs in Python, token by token, and one reply must not hold up all the others.
_LONGEST_REPAIRED = 131_072


def _load_repaired(text: str, warnings: list[str]) -> object:
    # With escaped backslashes out of the way, every `\\u` that is left is an escape.
    text = text.lstrip("\ufeff\0 \t\r\n").replace("\\\\", "\\u005c")
    text = _LONE_SURROGATE.sub("\ufffd", text)
    try:
        # This first try allows control characters in strings, and anything after the end.
        value, _ = _LENIENT_DECODER.raw_decode(text)
    except ValueError:
        repaired = _TOKEN.sub(_repair_token, text[:_LONGEST_REPAIRED])
        try:
            value, _ = _LENIENT_DECODER.raw_decode(repaired.lstrip())
        except ValueError:
            raise MalformedError("it is not JSON, or is cut short") from None
    warnings.append("the reply is not strict JSON")
    return value


def _repair_token(token: re.Match[str]) -> str:
    """The standard JSON for one token. A comment becomes a space."""
    text = token[0]
    match token.lastgroup:
        case "quoted" if len(text) > 1 and text[-1] == text[0]:
            return f'"{_ESCAPE.sub(_repair_escape, text[1:-1])}"'
        case "quoted":
            return text  # The string never ends, which is harmless after the document's end.
        case "comma":
            return "," if token["trailing"] is None else ""
        case "colon":
            return ":"
        case "word":
            return text if _LITERAL.fullmatch(text) else json.dumps(text)
    return " "


def _repair_escape(escape: re.Match[str]) -> str:
    if escape["valid"]:
        return escape[0]
    return {'"': '\\"', "\\'": "'"}.get(escape[0], "\\" + escape[0])
