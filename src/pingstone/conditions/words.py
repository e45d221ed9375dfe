"""Reduces a text to plain lower-case words, so that `wording` can look them up in the rules.

Operators decorate their texts with symbols, accents and small capitals, and Chinese and Japanese
have no spaces. After `fold`, every word is bare and has spaces around it. An ideograph, a kana or
a Hangul syllable is a word of its own, and each punctuation mark or symbol has become a `BREAK`.
"""

import re
import unicodedata

BREAK = "|"

_LOOK_ALIKES = str.maketrans("ᴀʙᴄᴅᴇꜰғɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡʏᴢłıđ", "abcdeffghijklmnopqrstuvwyzlid")
_WITHIN_A_CLAUSE = "-'’_"
_MOST_REMEMBERED = 8192
# Anything but ASCII, Latin-1's marks, dashes, arrows, boxes, dingbats and emoji.
_MAY_BE_IN_A_WORD = (
    "[^\0-\x7f«·»\u2010-\u2027\u2190-\u23ff\u2500-\u2775\u2794-\u2bff\U0001f300-\U0001faff]"
)
# This word is often misspelt, German makes compounds of it, and the Romance languages share its
# root. Each of those is read as "maintenance", so the rules need not list them.
_MAINTENANCE = re.compile(
    r"ma[in]{1,2}t[aei]{0,2}n[aei]n?[cs]e|manuten[cz]|mantenim|wartung(?<!\berwartung)(?!sfrei)"
)


def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Mn", "Cf"):  # accents that stand alone, and invisible characters
        return ""
    if character.isspace() or character in _WITHIN_A_CLAUSE:
        return " "
    if not character.isalnum():
        return f" {BREAK} "
    if category in ("Lo", "Lm") and unicodedata.east_asian_width(character) == "W":
        return f" {character} "
    decomposed = unicodedata.normalize("NFKD", character).casefold()
    return "".join(filter(str.isalnum, decomposed)).translate(_LOOK_ALIKES)


class _FoldingTable(dict[int, str]):
    """A table for `str.translate` that fills itself, since Unicode is too large to list."""

    def __missing__(self, code: int) -> str:
        folded = _fold_character(chr(code))
        if len(self) < _MOST_REMEMBERED:
            self[code] = folded
        return folded


_TABLE = _FoldingTable()
_ASCII_TABLE = bytes(code if chr(code).isalnum() else 32 for code in range(256)).lower()


def fold(text: str) -> list[str]:
    """The words of a text, with a `BREAK` for each mark between them."""
    return _split(text.translate(_TABLE))


def words_of(text: str) -> list[str]:
    """The same words as `fold`, perhaps without the breaks. Every reply passes through this."""
    # Translating bytes is several times faster, and serves while only the symbols are not ASCII.
    if text.isascii() or not re.search(_MAY_BE_IN_A_WORD, text):
        return _split(text.encode("ascii", "replace").translate(_ASCII_TABLE).decode())
    return fold(text)


def _split(folded: str) -> list[str]:
    if not _MAINTENANCE.search(folded):
        return folded.split()
    return ["maintenance" if _MAINTENANCE.search(word) else word for word in folded.split()]
