"""Writes a MOTD as HTML in its styles, for the macro `motd` in parts.html.

This is not done in the template because a gradient has a span for each letter, and Jinja takes
longer over fifty such MOTDs than over all the rest of a page.
"""

from functools import lru_cache
from html import escape

from pingstone.apps.web.contrast import readable
from pingstone.text import Style, Text
from pingstone.text.style import FORMATS


def styled_html(text: Text) -> str:
    """The text is escaped, so a template may mark the result as safe."""
    return "".join([f"{_start_tag(style)}{escape(run)}</font>" for run, style in text.spans()])


@lru_cache(maxsize=4096)
def _start_tag(style: Style) -> str:
    """It is `font` because the page's policy forbids inline styles, and any colour may occur."""
    color = f' color="{readable(style.color)}"' if style.color else ""
    classes = " ".join(name for name in FORMATS if getattr(style, name))
    return f'<font{color} class="{classes}">'
