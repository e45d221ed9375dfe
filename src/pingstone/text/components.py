"""Flattens a tree of text components, within limits.

Most callers want only the characters, so flattening just notes which components style each piece,
and `resolve_styles` works the styles out when someone asks.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from pingstone.text.style import FORMATS, PLAIN, Style, parse_color

MAX_DEPTH = 256
MAX_LENGTH = 262_144
# Templates can multiply components that hold no characters, so work needs a limit of its own.
_MAX_WORK = 2 * MAX_LENGTH

Lineage: TypeAlias = "tuple[dict[str, Any], Lineage] | None"
"""A component, and the lineage of its parent."""

_PLACEHOLDER = re.compile(r"%(?:([0-9]{1,9})\$)?(.?)", re.DOTALL)
_CONTENT_TYPES = {"text": "text", "translatable": "translate", "keybind": "keybind"}


def flatten(root: object, warnings: list[str]) -> tuple[list[str], list[Lineage]]:
    """The pieces of text in the order shown, and the lineage of each."""
    pieces: list[str] = []
    lineages: list[Lineage] = []
    length = work = 0
    too_deep = False
    text: Any
    # A stack of our own: the depth of Python's is the caller's to spend.
    stack: list[tuple[Iterator[Any], Lineage, int]] = [(iter((root,)), None, 1)]
    while stack and length <= MAX_LENGTH and work <= _MAX_WORK:
        siblings, parent, depth = stack[-1]
        for node in siblings:
            lineage = parent
            if type(node) is dict:
                lineage, text = (node, parent), node.get("text")
                is_leaf = type(text) is str and "extra" not in node and "type" not in node
            else:
                text, is_leaf = node, type(node) is str
            if is_leaf:
                pieces.append(text)
                lineages.append(lineage)
                length += len(text)
                continue
            groups, cost = _expand(node, lineage)
            work += cost
            for children, inherited, nested in reversed(groups):
                if depth + nested <= MAX_DEPTH:
                    stack.append((iter(children), inherited, depth + nested))
                    work += len(children)
                else:
                    too_deep = True
            break
        else:
            stack.pop()
    if too_deep:
        warnings.append(f"the text is nested more than {MAX_DEPTH} deep; the rest was dropped")
    if length > MAX_LENGTH or work > _MAX_WORK:
        warnings.append(f"the text expands past the limit of {MAX_LENGTH:,} characters; it was cut")
        pieces = list(_cut(pieces))
        del lineages[len(pieces) :]
    return pieces, lineages


def _cut(pieces: list[str]) -> Iterator[str]:
    room = MAX_LENGTH
    for piece in pieces:
        yield piece[:room]
        if (room := room - len(piece)) <= 0:
            return


def _expand(node: object, lineage: Lineage) -> tuple[list[tuple[list[Any], Lineage, bool]], int]:
    """What `node` shows, as groups of (components, lineage, whether nested), and the work done."""
    if isinstance(node, dict):
        content, cost = _content(node)
        groups = [(content, lineage, any(isinstance(part, dict | list) for part in content))]
        if (extra := node.get("extra")) not in (None, []):
            groups.append((extra if isinstance(extra, list) else [extra], lineage, True))
        return groups, cost
    if isinstance(node, list):
        # The first element is the parent of the rest.
        head: object = node
        cost = 0
        while isinstance(head, list) and head:
            head, cost = head[0], cost + 1
        inherited = (head, lineage) if isinstance(head, dict) else lineage
        return [(node[:1], lineage, True), (node[1:], inherited, True)], cost + len(node)
    return [([_scalar(node)], lineage, False)], 0


def _content(node: dict[str, Any]) -> tuple[list[Any], int]:
    declared = _CONTENT_TYPES.get(kind) if isinstance(kind := node.get("type"), str) else None
    for key in (declared, *_CONTENT_TYPES.values()):
        if key is None or (value := node.get(key)) is None:
            continue
        if key != "translate" or not isinstance(value, str):
            return [value], 0
        # We have no language files, so every key is one that the game would not know.
        template = fallback if isinstance(fallback := node.get("fallback"), str) else value
        arguments = node.get("with")
        return _fill(template, arguments if isinstance(arguments, list) else []), len(template)
    # Scores, selectors and NBT show nothing in a server list; sprites have a fallback.
    return [node["fallback"]] if "fallback" in node else [], 0


def _fill(template: str, arguments: list[Any]) -> list[Any]:
    """A template's parts with its arguments in place, or the template if they do not fit."""
    parts: list[Any] = []
    position = next_argument = 0
    for match in _PLACEHOLDER.finditer(template):
        parts.append(template[position : match.start()])
        position = match.end()
        if match[0] == "%%":
            parts.append("%")
            continue
        index = int(match[1]) - 1 if match[1] else next_argument
        next_argument += not match[1]
        if match[2] != "s" or not 0 <= index < len(arguments):
            return [template]
        parts.append(arguments[index])
    return [*parts, template[position:]]


def _scalar(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, str | int | float) else ""


def resolve_styles(lineages: Iterable[Lineage]) -> Iterator[Style]:
    known: dict[int, Style] = {id(None): PLAIN}
    for lineage in lineages:
        unresolved = []
        while lineage is not None and id(lineage) not in known:
            unresolved.append(lineage)
            lineage = lineage[1]
        style = known[id(lineage)]
        for descendant in reversed(unresolved):
            style = known[id(descendant)] = _inherit(descendant[0], style)
        yield style


def _inherit(node: dict[str, Any], parent: Style) -> Style:
    color = parent.color
    if isinstance(name := node.get("color"), str):
        color = None if name == "reset" else parse_color(name) or color
    formats = zip(FORMATS, parent[1:], strict=True)
    return Style(color, *(_flag(node.get(key), bool(inherited)) for key, inherited in formats))


def _flag(value: object, inherited: bool) -> bool:
    # Older versions of the game took "true" for a boolean.
    return inherited if value is None else value in (True, "true")
