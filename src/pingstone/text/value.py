"""`Text`, the type of every MOTD and message."""

import json
from collections.abc import Iterable
from typing import Any

from pingstone.text import render
from pingstone.text.codes import apply_codes, strip_codes
from pingstone.text.components import Component
from pingstone.text.flattening import FlatText, flatten
from pingstone.text.markdown import to_markdown
from pingstone.text.safety import safe_json, without_controls
from pingstone.text.spans import merge_spans, split_lines, strip_padding
from pingstone.text.style import Span, Style, parse_color


class Text:
    """Immutable styled text, such as a MOTD. Texts and strings add up with `+`.

    In every rendering, control characters and lone surrogates become U+FFFD.

    Args:
        text: The characters, with or without `§` codes.
        color: `#RRGGBB`, or one of the game's names, such as `dark_aqua`.
        bold: Whether it is bold.
        italic: Whether it is in italics.
        underlined: Whether it is underlined.
        strikethrough: Whether it is struck through.
        obfuscated: Whether the game shows it as random, changing characters.

    Raises:
        ValueError: `color` is not a colour.

    Example:
        ```python
        text = pingstone.Text("§7Back at ") + pingstone.Text("noon", color="gold", bold=True)
        assert text.plain() == "Back at noon"
        print(text.html())
        ```
    """

    __slots__ = ("_bedrock", "_flat", "_plain", "_spans")

    def __init__(
        self,
        text: str = "",
        *,
        color: str | None = None,
        bold: bool = False,
        italic: bool = False,
        underlined: bool = False,
        strikethrough: bool = False,
        obfuscated: bool = False,
    ) -> None:
        if color is not None and parse_color(color) is None:
            raise ValueError(f"{color!r} is neither #RRGGBB nor one of the game's colour names")
        component = Component(text, (), color, bold, italic, underlined, strikethrough, obfuscated)
        self._flat = FlatText([text], [((component,), None)], text)
        self._bedrock = False
        self._plain: str | None = None
        self._spans: tuple[Span, ...] | None = None

    @staticmethod
    def from_json(document: str | bytes) -> "Text":
        """Read a text component. A part that is not valid is left out.

        Args:
            document: The JSON of a string, a list or an object, as the game writes it.

        Returns:
            Its text, with its styles.

        Raises:
            ValueError: It is not JSON.
        """
        try:
            return read_text(json.loads(document), [])
        except RecursionError:
            raise ValueError("the JSON is nested too deeply to parse") from None

    def plain(self) -> str:
        """The characters alone."""
        if self._plain is None:
            text = self._flat.joined
            if "§" in text:
                # A code ends with its piece, so a final § must not swallow the next piece's letter.
                text = "".join(map(strip_codes, self._flat.pieces))
            self._plain = without_controls(text)
        return self._plain

    def legacy(self) -> str:
        """With Java Edition's `§` codes. A hex colour becomes the nearest named one."""
        return render.to_legacy(self.spans())

    def json(self) -> str:
        """As a text component that every version of the game accepts."""
        return safe_json(render.to_component(self.spans()))

    def html(self) -> str:
        """As escaped HTML, with inline styles."""
        return render.to_html(self.spans())

    def ansi(self, *, depth: render.ColorDepth | None = None) -> str:
        """For a terminal.

        Args:
            depth: Its bits of colour: 0, 4, 8 or 24. By default, what the environment says.

        Returns:
            The text with ANSI escape codes.
        """
        return render.to_ansi(self.spans(), render.terminal_depth() if depth is None else depth)

    def markdown(self) -> str:
        """For Discord: formats are kept, colours are lost, and nothing in it notifies anyone."""
        return to_markdown(self.spans())

    def lines(self) -> list["Text"]:
        """Each line with its styles, without the line ends. An empty text is one empty line."""
        return [_from_spans(line) for line in split_lines(self.spans())]

    def strip(self) -> "Text":
        """Without the padding at both ends of each line, with which servers centre a MOTD."""
        return _from_spans(strip_padding(self.spans()))

    def spans(self) -> tuple[Span, ...]:
        """The runs of text with their styles, for a renderer of your own."""
        if self._spans is None:
            runs: Iterable[tuple[str, Style]] = zip(
                self._flat.pieces, self._flat.styles(), strict=False
            )
            has_codes_or_controls = self.plain() != self._flat.joined
            if has_codes_or_controls:
                runs = (
                    span
                    for piece, style in runs
                    for span in apply_codes(without_controls(piece), style, self._bedrock)
                )
            self._spans = merge_spans(runs)
        return self._spans

    def __add__(self, other: "Text | str") -> "Text":
        other = Text(other) if isinstance(other, str) else other
        if not isinstance(other, Text):
            return NotImplemented
        return _from_spans(merge_spans(self.spans() + other.spans()))

    def __radd__(self, other: str) -> "Text":
        return Text(other) + self if isinstance(other, str) else NotImplemented

    def __eq__(self, other: object) -> bool:
        return self.spans() == other.spans() if isinstance(other, Text) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.spans())

    def __bool__(self) -> bool:
        return bool(self.plain())

    def __str__(self) -> str:
        return self.plain()

    def __repr__(self) -> str:
        return f"Text({self.legacy()!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_spans, (self.spans(),)


def read_text(component: object, warnings: list[str], *, bedrock: bool = False) -> Text:
    """The text of a decoded component, or of a string with `§` codes."""
    text = Text.__new__(Text)
    text._flat = flatten(component, warnings)
    text._bedrock = bedrock
    text._plain = None
    text._spans = None
    return text


def beginning(text: Text, length: int, lines: int) -> Text:
    """The start of a text, at a cost that does not depend on how much follows.

    `§` codes count towards `length`, and each component counts as eight characters more.
    """
    runs: list[Span] = []
    for piece, style in text._spans or zip(text._flat.pieces, text._flat.styles(), strict=False):
        kept = "\n".join(piece[:length].split("\n")[:lines])
        runs += apply_codes(without_controls(kept), style, text._bedrock)
        length, lines = length - len(kept) - 8, lines - kept.count("\n")
        if kept != piece or length <= 0:
            break
    return _from_spans(merge_spans(runs))


def fingerprint(text: Text) -> int:
    """A number that changes when a text does, for a fraction of the cost of rendering it."""
    return hash((text._bedrock, text._flat.fingerprint(), text._spans))


def _from_spans(spans: tuple[Span, ...]) -> Text:
    # Stored pickles name this function, so it must keep its name, module and argument.
    text = Text("".join(span.text for span in spans))
    text._spans = spans
    return text
