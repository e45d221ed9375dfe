"""Turns a list file's bytes into numbered lines of text, as they arrive."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from typing import cast

import webencodings

FORMS = "use an address on each line, CSV or TSV with an `address` heading, or JSON or JSON Lines"
_LONGEST_LINE = 65_536
LONGEST_JSON = 32 * 2**20

NumberedLine = tuple[int, str]
"""A line's number, and its text. Only a last line may lack its line break."""
Warn = Callable[[str], None]

# No decoder gives a lone surrogate, so it tells a bad byte from a U+FFFD that the file really has.
_BAD_BYTE = "\udfff"
_MARK_BAD_BYTES = "pingstone.mark"


def _mark_bad_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _BAD_BYTE, error.end


codecs.register_error(_MARK_BAD_BYTES, _mark_bad_bytes)


def find_encoding(name: str) -> webencodings.Encoding:
    """The encoding of this name, as the web or as Python spells it."""
    try:
        return webencodings.lookup(name) or _python_encoding(name)
    except (LookupError, ValueError):
        raise ValueError(f"there is no encoding {name!r}; try windows-1252 or utf-16le") from None


def _python_encoding(name: str) -> webencodings.Encoding:
    "a".encode(name)  # This refuses the codecs that are not for text, such as `hex`.
    return webencodings.Encoding(name, codecs.lookup(name))


def read_lines(blocks: Iterable[bytes], encoding: str | None, warn: Warn) -> Iterator[NumberedLine]:
    """Decode a file. A byte-order mark outranks `encoding`, which is UTF-8 by default."""
    chunks, used = webencodings.iter_decode(
        blocks, find_encoding(encoding or "utf-8"), _MARK_BAD_BYTES
    )
    for number, line in enumerate(_split_lines(cast(Iterator[str], chunks)), 1):
        if "\0" in line:
            raise ValueError(
                f"line {number} has a NUL character, so this is not {used.name} text; {FORMS}, "
                "and name any other encoding, as in --encoding utf-16le"
            )
        if not line.isascii():
            if _BAD_BYTE in line:
                warn(
                    f"line {number} is not all {used.name}, and lost a character; name the file's "
                    "encoding, as in --encoding windows-1252"
                )
            # Files that were joined have a byte-order mark where each of them starts.
            line = line.replace(_BAD_BYTE, "\ufffd").removeprefix("\ufeff")
        yield number, line


def check_length(number: int, line: str) -> str:
    """The line, unless it is too long for a plain list or a table."""
    if len(line) > _LONGEST_LINE:
        raise ValueError(f"line {number} is longer than {_LONGEST_LINE:,} characters")
    return line


def _split_lines(chunks: Iterable[str]) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    unfinished: list[str] = []
    for chunk in chunks:
        *finished, rest = newlines.decode(chunk).split("\n")
        if finished:
            finished[0] = "".join(unfinished) + finished[0]
            unfinished.clear()
            yield from (line + "\n" for line in finished)
        unfinished.append(rest)
        if sum(map(len, unfinished)) > LONGEST_JSON:
            raise ValueError(f"it has a line of over {LONGEST_JSON // 2**20} MB")
    yield "".join(unfinished)
