"""Turns a tree of text components into a row of strings, for `Text`.

Most callers want only the characters. So flattening just notes which components each string came
from, and `FlatText.styles` works out the styles when someone asks.

The tree comes from a stranger, so the work must stay in proportion to its size. Each node is
visited once, with one exception: a template may show an argument several times, and templates
nest, so that 700 bytes can ask for a billion visits. Every such repeat, with all that is inside
it, is paid for from one fixed allowance. Once that is spent, repeats are left out and the rest of
the text is still read.

A frame may hold a million nodes, and reading them all would stall every other check for seconds.
So the walk also has a fixed number of steps, which is more than any status that the game accepts
can need.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import msgspec

from pingstone.text.components import (
    Component,
    children_of,
    content_of,
    inherit_style,
    scalar_text,
    style_of,
    template_of,
)
from pingstone.text.style import PLAIN, Style

MAX_DEPTH = 256
MAX_LENGTH = 262_144
MAX_STEPS = 65_536
# What repeats may cost in all. A character costs 1, and a node costs `_NODE_COST` even if empty.
REPEAT_ALLOWANCE = 8_192
_NODE_COST = 8

_TOO_DEEP = f"the text is nested more than {MAX_DEPTH} deep; the rest was dropped"
_TOO_LONG = f"the text expands past the limit of {MAX_LENGTH:,} characters; it was cut"
_TOO_MANY_PARTS = "the number of the text's parts is past the limit; the rest were dropped"
_TOO_REPETITIVE = "the text's templates repeat their arguments past the limit; some were dropped"

Ancestors: TypeAlias = "tuple[Component, Ancestors] | None"
"""A linked list of the components that a node inherits its style from, the nearest first."""


class FlatText(msgspec.Struct, frozen=True, gc=False):
    """The strings of a text in the order shown, and the nodes that they came from."""

    pieces: list[str]
    sources: list[tuple[Sequence[Component | str], Ancestors]]
    """Groups of siblings, with one node for each piece."""
    joined: str
    """All the pieces as one string."""

    def styles(self) -> Iterator[Style]:
        """The style of each piece."""
        known: dict[int, Style] = {id(None): PLAIN}
        for siblings, ancestors in self.sources:
            unresolved = []
            while ancestors is not None and id(ancestors) not in known:
                unresolved.append(ancestors)
                ancestors = ancestors[1]
            style = known[id(ancestors)]
            for link in reversed(unresolved):
                style = known[id(link)] = inherit_style(link[0], style)
            for sibling in siblings:
                yield style if isinstance(sibling, str) else inherit_style(sibling, style)

    def fingerprint(self) -> int:
        """A hash of the pieces and their styles."""
        # The usual MOTD is one component with leaves, and encoding it is quicker than styling each.
        root = self.sources[0][0][0] if len(self.sources) == 2 else None
        if isinstance(root, Component):
            with suppress(UnicodeEncodeError):
                return hash(msgspec.msgpack.encode(root))
        return hash((*self.pieces, *self.styles()))


def flatten(root: Any, warnings: list[str]) -> FlatText:
    """Flatten a `Component`, or any value from JSON. A limit that is passed adds a warning."""
    # A list of servers reads a MOTD for each, so the two usual shapes skip the general walk: a
    # string, and a component whose children have no children.
    if type(root) is str and len(root) <= MAX_LENGTH:
        return FlatText([root], [((root,), None)], root)
    if type(root) is Component and (pieces := _leaf_texts(root.extra)) is not None:
        pieces.insert(0, root.text)
        if len(joined := "".join(pieces)) <= MAX_LENGTH:
            return FlatText(pieces, [((root,), None), (root.extra, (root, None))], joined)
    return _TreeWalk(root).run(warnings)


def _leaf_texts(nodes: Sequence[Any]) -> list[str] | None:
    """The text of each node, if all are strings or childless `Component`s."""
    try:
        texts = [node.text for node in nodes if not node.extra]
    except AttributeError:  # Not all are components, so we take the slower way.
        texts = [
            node.text if type(node) is Component else node
            for node in nodes
            if (type(node) is Component and not node.extra) or type(node) is str
        ]
    return texts if len(texts) == len(nodes) else None


class _TreeWalk:
    """One depth-first walk of a tree, with what it has spent of each limit."""

    def __init__(self, root: object) -> None:
        self._pieces: list[str] = []
        self._sources: list[tuple[Sequence[Component | str], Ancestors]] = []
        self._length = 0
        self._allowance = REPEAT_ALLOWANCE
        # The siblings still to visit, the next at the end: with their ancestors, their depth, and
        # whether they are inside a repeat. Recursion would fail when the caller's stack is deep.
        self._pending: list[tuple[Sequence[Any], Ancestors, int, bool]] = [
            ((root,), None, 1, False)
        ]

    def run(self, warnings: list[str]) -> FlatText:
        problems: dict[str, None] = {}
        for _ in range(MAX_STEPS):
            if not self._pending or self._length > MAX_LENGTH:
                break
            siblings, ancestors, depth, is_repeat = self._pending.pop()
            if not siblings:
                continue
            if depth > MAX_DEPTH:
                problems[_TOO_DEEP] = None
            elif not is_repeat:
                self._visit(siblings, ancestors, depth, False)
            elif self._allowance > 0:
                self._allowance -= self._visit(siblings, ancestors, depth, True)
            else:
                problems[_TOO_REPETITIVE] = None
        else:
            problems[_TOO_MANY_PARTS] = None
        if self._length > MAX_LENGTH:
            problems[_TOO_LONG] = None
            self._pieces = list(_cut(self._pieces))
        warnings.extend(problems)
        return FlatText(self._pieces, self._sources, "".join(self._pieces))

    def _visit(
        self, siblings: Sequence[Any], ancestors: Ancestors, depth: int, is_repeat: bool
    ) -> int:
        """Take the siblings' text, or queue what is inside them. Returns what that cost."""
        cost = _NODE_COST * len(siblings)
        texts = _leaf_texts(siblings)
        if texts is not None:
            return cost + self._take(texts, siblings, ancestors)

        if len(siblings) > 1:
            reachable = reversed(siblings[:MAX_STEPS])
            self._pending += [((node,), ancestors, depth, is_repeat) for node in reachable]
            return cost

        node = siblings[0]
        if isinstance(node, Component):
            self._pending.append((node.extra, (node, ancestors), depth + 1, is_repeat))
            cost += self._take([node.text], siblings, ancestors)
        elif isinstance(node, dict):
            cost += self._open_object(node, ancestors, depth, is_repeat)
        elif isinstance(node, list):
            cost += self._open_list(node, ancestors, depth, is_repeat)
        else:
            self._pending.append(((scalar_text(node),), ancestors, depth, is_repeat))
        return cost

    def _take(self, texts: list[str], siblings: Sequence[Any], ancestors: Ancestors) -> int:
        length = len("".join(texts))
        self._pieces.extend(texts)
        self._sources.append((siblings, ancestors))
        self._length += length
        return length

    def _open_object(
        self, node: dict[str, Any], ancestors: Ancestors, depth: int, is_repeat: bool
    ) -> int:
        ancestors = (style_of(node), ancestors)
        self._pending.append((children_of(node), ancestors, depth + 1, is_repeat))
        for part in reversed(content_of(node)):
            is_nested = isinstance(part.value, dict | list)
            self._pending.append(
                ((part.value,), ancestors, depth + is_nested, is_repeat or part.is_repeat)
            )
        return _NODE_COST + len(template_of(node) or "")

    def _open_list(self, node: list[Any], ancestors: Ancestors, depth: int, is_repeat: bool) -> int:
        # The first element is the parent of the rest. If it is a list too, its own first element
        # is the parent of both lists' elements, so all such lists are opened in one step.
        head: Any = node
        tails = []
        while isinstance(head, list) and head:
            tails.append(head[1:])
            head = head[0]
        if isinstance(head, dict):
            ancestors = (style_of(head), ancestors)
        for level, tail in enumerate(tails, 1):
            self._pending.append((tail, ancestors, depth + level, is_repeat))
        if head != []:
            self._pending.append(((head,), ancestors, depth + len(tails), is_repeat))
        return _NODE_COST * len(tails) + sum(map(len, tails))


def _cut(pieces: list[str]) -> Iterator[str]:
    room = MAX_LENGTH
    for piece in pieces:
        yield piece[:room]
        room -= len(piece)
        if room <= 0:
            return
