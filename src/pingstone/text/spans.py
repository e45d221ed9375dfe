"""Joins, splits and trims rows of spans, for `Text` and its renderers."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from pingstone.text.style import Span, Style

# White space, and the blank characters that people pad with where a panel trims spaces: the
# zero-width space, the empty Braille pattern and the two Hangul fillers.
_NOT_PADDING = re.compile(r"[^\s\u200b\u2800\u3164\uffa0]")


def merge_spans(runs: Iterable[tuple[str, Style]]) -> tuple[Span, ...]:
    """Join neighbours of one style and drop empty runs, so that equal texts have equal spans."""
    groups = groupby(filter(itemgetter(0), runs), itemgetter(1))
    return tuple([Span("".join(map(itemgetter(0), group)), style) for style, group in groups])


def split_lines(spans: Sequence[Span]) -> list[tuple[Span, ...]]:
    """The spans of each line, without the line ends. There is always at least one line."""
    lines: list[list[Span]] = [[]]
    for text, style in spans:
        first, *others = text.replace("\r\n", "\n").split("\n")
        lines[-1].append(Span(first, style))
        lines += [[Span(other, style)] for other in others]
    return [merge_spans(line) for line in lines]


def strip_padding(spans: Sequence[Span]) -> tuple[Span, ...]:
    """Drop the padding at both ends of each line, and the blank lines at both ends of the text."""
    stripped = []
    for line in split_lines(spans):
        kept = _trim(line)
        if kept:
            # The break takes the style before it, so that text in one style stays one span.
            stripped += [*kept, Span("\n", kept[-1].style)]
        elif stripped:
            stripped.append(stripped[-1])
    return _trim(merge_spans(stripped))


def _trim(spans: Sequence[Span]) -> tuple[Span, ...]:
    characters = "".join(span.text for span in spans)
    first = _NOT_PADDING.search(characters)
    last = _NOT_PADDING.search(characters[::-1])
    if first is None or last is None:
        return ()
    start, end = first.start(), len(characters) - last.start()
    kept = []
    for text, style in spans:
        kept.append((text[max(start, 0) : max(end, 0)], style))
        start -= len(text)
        end -= len(text)
    return merge_spans(kept)
