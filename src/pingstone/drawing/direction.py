"""Puts Hebrew and Arabic in the order and the letter forms in which they are read, for `canvas`.

This covers what a MOTD holds: right-to-left words, with numbers and punctuation between them, in a
line that otherwise runs left to right. It is not the whole of Unicode's bidirectional algorithm.
"""

import re
import unicodedata
from functools import cache

from pingstone.drawing.layout import Line

# The patterns match a string with one class for each letter of a line: R for right-to-left, L for
# left-to-right, 0 for a digit, a comma for what may stand inside a number, and a dot for the rest.
_CLASSES = {"R": "R", "AL": "R", "L": "L", "EN": "0", "AN": "0", "CS": ",", "ES": ","}
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*[R0])?")
_NUMBER_OR_LETTER = re.compile(r"0+(?:,0+)*|.")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
# An Arabic letter's form, by whether it joins the letter before it and the one after it.
_FORMS = {(True, True): "<medial>", (True, False): "<final>", (False, True): "<initial>"}


def in_visual_order(line: Line) -> Line:
    """The letters as they stand from left to right."""
    classes = "".join(_CLASSES.get(unicodedata.bidirectional(c), ".") for c, _ in line)
    if "R" not in classes:
        return line
    joined = _join_arabic(line)
    ordered = joined.copy()
    for run in _RIGHT_TO_LEFT_RUN.finditer(classes):
        # A number keeps its digits' order, so it moves as one unit.
        units = list(_NUMBER_OR_LETTER.finditer(classes, *run.span()))
        ordered[run.start() : run.end()] = [
            letter._replace(character=letter.character.translate(_MIRRORED))
            for unit in reversed(units)
            for letter in joined[unit.start() : unit.end()]
        ]
    return ordered


def _join_arabic(line: Line) -> Line:
    forms = _presentation_forms()
    characters = [" ", *(letter.character for letter in line), " "]
    joined = []
    for index, letter in enumerate(line):
        before, own, after = characters[index : index + 3]
        joins_before = ("<initial>", before) in forms and ("<final>", own) in forms
        joins_after = ("<initial>", own) in forms and ("<final>", after) in forms
        form = _FORMS.get((joins_before, joins_after), "")
        joined.append(letter._replace(character=forms.get((form, own), own)))
    return joined


@cache
def _presentation_forms() -> dict[tuple[str, str], str]:
    """The character for each form of each Arabic and Persian letter."""
    forms = {}
    for code in (*range(0xFB50, 0xFC00), *range(0xFE80, 0xFEF5)):
        parts = unicodedata.decomposition(chr(code)).split()
        if len(parts) == 2:
            forms[parts[0], chr(int(parts[1], 16))] = chr(code)
    return forms
