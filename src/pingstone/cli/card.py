"""One server in the terminal, like its entry in the game's list. `drawing` makes the PNG card."""

from collections.abc import Iterator, Sequence

from rich.color import Color
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.style import Style
from rich.table import Table
from rich.text import Text as RichText

from pingstone._common.favicon import pixels, to_png
from pingstone._common.formatting import latency, signal_bars
from pingstone.address import join_address
from pingstone.report import Report
from pingstone.results import Condition
from pingstone.text import Text, one_line, printable

_ICON_SIDE = 16
_WIDEST, _NARROWEST_WITH_ICON = 92, 60
_MOST_NAMES, _MOST_LINES, _LONGEST_VALUE = 100, 8, 2000
_CONDITION_COLORS: dict[Condition | None, str] = {
    "maintenance": "yellow",
    "sleeping": "blue",
    "starting": "yellow",
    "stopped": "red",
}


def print_card(console: Console, report: Report) -> None:
    """Print a panel in colour on a terminal, and plain lines anywhere else."""
    if console.is_terminal and console.color_system:
        console.print(_panel(report, min(console.width, _WIDEST), console.encoding))
        return
    print(one_line(report.address))
    for line in _motd_lines(report.motd or ""):
        print(f"  {line}")
    for label, value in _details(report):
        print(f"{label + ':':<9} {value}")


def styled(text: Text) -> RichText:
    """A server's text for rich, which fits the colours to the terminal."""
    return RichText.from_ansi(text.ansi(depth=24)[: 20 * _LONGEST_VALUE])


def _motd_lines(motd: str) -> list[str]:
    return printable(motd[:_LONGEST_VALUE]).splitlines()[:_MOST_LINES]


def _panel(report: Report, width: int, encoding: str) -> Panel:
    has_blocks = encoding.startswith("utf")
    color = _CONDITION_COLORS.get(report.condition, "green")
    styles = {"Condition": f"bold {color}", "Warning": "yellow"}
    details = Table.grid(padding=(0, 2))
    details.add_column(style="dim", no_wrap=True)
    details.add_column(overflow="fold")
    for label, value in _details(report):
        cell = RichText(value, style=styles.get(label, ""))
        if label == "Latency" and has_blocks:
            cell = _signal(report.latency_ms or 0) + " " + cell
        details.add_row(label, cell)
    motd = styled(report.motd_text or Text()).split()[:_MOST_LINES]
    body: RenderableType = Group(*motd, "", details) if report.motd else details
    icon = _icon(report.favicon) if has_blocks and width >= _NARROWEST_WITH_ICON else None
    if icon:
        columns = Table.grid(padding=(0, 2))
        columns.add_column(width=_ICON_SIDE, no_wrap=True)
        columns.add_row(icon, body)
        body = columns
    title = RichText(one_line(report.address), style="bold not dim")
    return Panel(body, title=title, title_align="left", border_style=color, width=width)


def _details(report: Report) -> Iterator[tuple[str, str]]:
    counts = " / ".join(
        "?" if n is None else f"{n:,}" for n in (report.players_online, report.players_max)
    )
    real = [player.name for player in report.players or () if player.kind == "player"]
    adverts = [Text(p.name).plain().strip() for p in report.players or () if p.kind == "advert"]
    protocol = f"(protocol {report.protocol})" if report.protocol is not None else ""
    where = join_address(report.ip, report.port or 0) if report.ip else "through the proxy"
    plugins = [f"{plugin.name} {plugin.version or ''}".strip() for plugin in report.plugins or ()]
    mods = [f"{mod.id} {mod.version or ''}".strip() for mod in report.mods or ()]
    rows = {
        "Condition": None if report.condition == "running" else report.condition,
        "Evidence": "; ".join(report.evidence),
        "Players": counts,
        "Online" if report.players_complete else "Sample": _listed(real),
        "Tooltip": _listed([line for line in adverts if line], " · "),
        "Version": f"{Text(report.version or '').plain()} {protocol}".strip(),
        "Software": report.software,
        "Plugins": _listed(plugins),
        "Mods": _listed(mods) + (" (list cut by the server)" if report.mods_truncated else ""),
        "Map": report.map,
        "Contact": report.contact,
        "Latency": latency(report.latency_ms),
        "Server": f"{where} ({(report.edition or '').title()}, {report.via})",
    }
    for label, value in (*rows.items(), *(("Warning", warning) for warning in report.warnings)):
        if value:
            yield label, one_line(value[:_LONGEST_VALUE])


def _listed(items: Sequence[str], separator: str = ", ") -> str:
    more = f" and {len(items) - _MOST_NAMES:,} more" if len(items) > _MOST_NAMES else ""
    return separator.join(items[:_MOST_NAMES]) + more


def _signal(latency_ms: float) -> RichText:
    bars = signal_bars(latency_ms)
    color = ("red", "yellow", "yellow", "green", "green")[bars - 1]
    return RichText.assemble(("▁▂▄▆█"[:bars], color), ("▁▂▄▆█"[bars:], "bright_black"))


def _icon(favicon: str | None) -> RichText | None:
    """The icon in half blocks, which give two pixels to a character cell."""
    rgba = pixels(to_png(favicon), _ICON_SIDE) if favicon else None
    if not rgba:
        return None
    colors = [
        Color.from_rgb(*rgba[start : start + 3]) if rgba[start + 3] >= 128 else None
        for start in range(0, len(rgba), 4)
    ]
    rows = [colors[start : start + _ICON_SIDE] for start in range(0, len(colors), _ICON_SIDE)]
    return RichText("\n").join(
        RichText.assemble(*map(_cell, upper, lower))
        for upper, lower in zip(rows[::2], rows[1::2], strict=True)
    )


def _cell(upper: Color | None, lower: Color | None) -> tuple[str, Style]:
    if upper:
        return "▀", Style(color=upper, bgcolor=lower)
    return "▄" if lower else " ", Style(color=lower)
