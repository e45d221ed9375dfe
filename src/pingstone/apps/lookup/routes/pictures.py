"""The pictures that the two public services offer: a server's icon, and mcstatus.io's widget."""

from io import BytesIO

from msgspec.structs import replace
from PIL import Image, ImageDraw
from starlette.requests import Request
from starlette.responses import Response

from pingstone._common import favicon
from pingstone.apps.lookup.cache import Answer
from pingstone.apps.lookup.questions import in_own_script
from pingstone.apps.lookup.responses import PNG, View, report_in, unchanging
from pingstone.drawing import card, default_icon
from pingstone.report import Report

_WIDGET_SIZE = 860, 240
_WIDGET_MARGIN = 24
_CORNER_RADIUS = 16
_PANEL_COLORS = {True: ("#232323", "#4A4A4A"), False: ("#FFFFFF", "#C8C8C8")}


async def no_icon(request: Request) -> Response:
    """The icon that stands for a server without one."""
    return unchanging(request, PNG, default_icon())


def report_to_draw(answer: Answer) -> Report:
    """A picture has no room to explain, so an address that we refused to dial is unknown in it."""
    report = report_in(answer)
    report = replace(report, address=in_own_script(report.address, answer.question))
    if report.error and report.error.kind == "forbidden":
        return replace(report, online=None, condition=None)
    return report


def _icon(answer: Answer) -> bytes:
    """Always a sound PNG of 64 by 64, whatever the server sent."""
    report = report_in(answer)
    png = report.icon if report.online else None
    if not (png and (rgba := favicon.pixels(png, favicon.SIDE))):
        return default_icon()
    size = favicon.SIDE, favicon.SIDE
    return png if favicon.png_size(png) == size else _to_png(Image.frombytes("RGBA", size, rgba))


ICON = View(PNG, _icon)


def widget(answer: Answer, dark: bool, rounded: bool, border: bool) -> bytes:
    """The card on a panel that has the size and the options of mcstatus.io's widget."""
    width, height = _WIDGET_SIZE
    panel = Image.new("RGBA", _WIDGET_SIZE)
    fill, outline = _PANEL_COLORS[dark]
    ImageDraw.Draw(panel).rounded_rectangle(
        (0, 0, width - 1, height - 1),
        radius=_CORNER_RADIUS if rounded else 0,
        fill=fill,
        outline=outline if border else None,
        width=2,
    )
    # No whole scale fits the panel, so a larger card is shrunk to fit.
    with Image.open(BytesIO(card(report_to_draw(answer), scale=4, players=True))) as drawn:
        row = drawn.convert("RGB")
    row.thumbnail((width - 2 * _WIDGET_MARGIN, height - 2 * _WIDGET_MARGIN), Image.Resampling.BOX)
    panel.paste(row, ((width - row.width) // 2, (height - row.height) // 2))
    return _to_png(panel)


def _to_png(image: Image.Image) -> bytes:
    file = BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
