"""Minecraft's styled text: reading it, building it, and rendering it harmlessly."""

from pingstone.text.markdown import escape_markdown
from pingstone.text.safety import one_line, printable, safe_json, well_formed
from pingstone.text.style import Span, Style
from pingstone.text.value import Text, read_text

__all__ = [
    "Span",
    "Style",
    "Text",
    "escape_markdown",
    "one_line",
    "printable",
    "read_text",
    "safe_json",
    "well_formed",
]
