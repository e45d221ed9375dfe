"""Minecraft's styled text, for every layer that reads or shows a server's words.

value                    `Text`, the public type
components, flattening   read JSON components, within limits
codes                    reads section-sign codes
spans                    joins, splits and trims styled runs
render, markdown         write `§` codes, JSON, HTML, ANSI and Discord's Markdown
safety                   keeps a stranger's text from acting as a command
"""

from pingstone.text.markdown import escape_markdown
from pingstone.text.safety import one_line, printable, safe_json, spreadsheet_cell, well_formed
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
    "spreadsheet_cell",
    "well_formed",
]
