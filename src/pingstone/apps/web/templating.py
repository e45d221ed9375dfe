"""Renders the pages of both sites from Jinja templates."""

from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse

from pingstone._common import formatting
from pingstone.apps.web.motd import styled_html
from pingstone.text import Text, one_line

_LONGEST_PLAIN_TEXT = 500


class Pages:
    """The templates of one site: those in `package`, and then the shared ones.

    Every template gets `site_title`, the `constants`, and `root`, the relative path to `/`.
    """

    def __init__(self, package: str, *, title: str, **constants: Any) -> None:
        self.environment = Environment(
            loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
            autoescape=True,
            auto_reload=False,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.environment.globals |= {"site_title": title, **constants}
        self.environment.filters |= {
            "count": formatting.count,
            "duration": formatting.duration,
            "latency": formatting.latency,
            "moment": formatting.moment,
            "percent": formatting.percent,
            "plain": plain,
            "plural": formatting.plural,
            "signal_bars": formatting.signal_bars,
            "styled_html": styled_html,
        }

    def render(
        self, request: Request, template: str, /, *, status: int = 200, **values: Any
    ) -> HTMLResponse:
        html = self.environment.get_template(template).render(root=_root(request), **values)
        # A page that came back from a cache would show old news as current.
        return HTMLResponse(html, status, {"Cache-Control": "no-store"})


def plain(text: str) -> str:
    """A server's text on one line, without its `§` codes and control characters."""
    return one_line(Text(text[:_LONGEST_PLAIN_TEXT]).plain())


def _root(request: Request) -> str:
    """Links are relative, so that a site works under any prefix that a reverse proxy gives it."""
    # The raw path is used because a browser does not count `%2F` as a level.
    depth: int = request.scope["raw_path"].count(b"/") - 1
    return "../" * depth or "./"
