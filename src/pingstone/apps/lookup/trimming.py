"""Cuts a report down to size, so that no server can make an answer large or slow to render.

The library reads replies of up to 2 MB, and the game only of 32,767 characters. docs/api.md states
these limits.
"""

from typing import Any, TypeVar

from msgspec.structs import astuple, replace

from pingstone.report import Report, rejection_of
from pingstone.results import Mod, Player, Plugin
from pingstone.text import Text
from pingstone.text.value import beginning

LONGEST_TEXT = 1024
LONGEST_MOTD = 4096
MOST_LINES = 16
LONGEST_ICON = 65_536
MOST_ENTRIES = 1000
LONGEST_LIST = 16_384
# Each `§` code in a name can become an HTML element, so it counts as this many characters.
_COST_OF_A_CODE = 16

_STRINGS = ("version", "software", "map", "game_type", "game_id", "host_ip", "contact")

Listed = TypeVar("Listed", Player, Mod, Plugin)


def trimmed(report: Report) -> Report:
    """The report within the limits, with a warning that names each field that was cut."""
    cut: dict[str, Any] = {}
    for name in _STRINGS:
        if len(text := getattr(report, name) or "") > LONGEST_TEXT:
            cut[name] = text[:LONGEST_TEXT]
    for name in ("players", "mods", "plugins"):
        entries = getattr(report, name) or ()
        if len(kept := _first_entries(entries)) < len(entries):
            cut[name] = kept
    if len(report.favicon or "") > LONGEST_ICON:
        cut["favicon"] = None
    # Even a MOTD that shows little may hold thousands of empty parts, so each one is rebuilt.
    motd, rejection = _beginning(report.motd_text), _beginning(rejection_of(report))
    if motd is not None and motd.plain() != report.motd:
        cut["motd"] = motd.plain()
    # The routes read `raw` only for a Bedrock pong, and a Java server's would double the size.
    raw = report.raw if report.via == "raknet" else None
    report = replace(report, motd_text=motd, _rejection=rejection, _raw=raw, **cut)
    if "players" in cut:
        report = replace(report, players_complete=False)
    if "mods" in cut:
        report = replace(report, mods_truncated=True)
    if cut:
        warning = f"the reply is too large for this service, which cut its {', '.join(cut)}"
        report = replace(report, warnings=(*report.warnings, warning))
    return report


def _beginning(text: Text | None) -> Text | None:
    return None if text is None else beginning(text, LONGEST_MOTD, MOST_LINES)


def _first_entries(entries: tuple[Listed, ...]) -> tuple[Listed, ...]:
    room = LONGEST_LIST
    for count, entry in enumerate(entries):
        text = "".join(filter(None, astuple(entry)))
        room -= len(text) + _COST_OF_A_CODE * text.count("§")
        if room < 0 or count == MOST_ENTRIES:
            return entries[:count]
    return entries
