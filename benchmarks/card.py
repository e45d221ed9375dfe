"""What a card costs: once warm, as a process's first, and for replies made to be slow."""

import statistics
import subprocess
import sys
import time
from io import BytesIO
from random import Random

import msgspec
from PIL import Image

from benchmarks import harness as h
from pingstone import Text, card
from pingstone._common.favicon import png_size, to_uri
from tests.drawing.samples import PICTURES, SAMPLES, answering, png_of

FIRST_CARD = """
import sys, time, pingstone
assert "PIL" not in sys.modules
motd = pingstone.Text("§6§lMaple Hollow §r枫叶谷 欢迎来到我们的服务器\\n§aЗелёный Край §7한국어 ★")
report = pingstone.Report(address="mc.example.org", online=True, motd_text=motd)
started = time.perf_counter()
assert pingstone.card(report).startswith(b"\\x89PNG")
print(time.perf_counter() - started)
"""


def run(directory):
    h.heading("A card, once warm: CPU for each (target: under 10 ms)")
    for name in ("plain", "gradient", "chinese", "russian", "dead", "players"):
        cost, png = _cost(SAMPLES[name], players=name == "players")
        expected = Image.open(PICTURES / f"{name}.png").tobytes()
        assert Image.open(BytesIO(png)).tobytes() == expected
        h.row(name, f"{cost:.1f} ms")
    noise = to_uri(png_of(Image.frombytes("RGB", (64, 64), Random(1).randbytes(64 * 64 * 3))))
    full = answering("§l§n" + "Maple Hollow Network " * 6, favicon=noise)
    h.row("two full lines, and an icon of noise", f"{_cost(full)[0]:.1f} ms")

    h.heading("A process's first card, imports included (target: under 200 ms)")
    runs = [float(subprocess.check_output([sys.executable, "-c", FIRST_CARD])) for _ in range(7)]
    h.row("Latin, Cyrillic, Chinese and Korean", f"{statistics.median(runs) * 1000:.0f} ms")

    h.heading("A card for a hostile reply: CPU for each")
    huge_icon = to_uri(png_of(Image.new("RGBA", (1024, 1024), "red")))
    for name, report in {
        "a MOTD of 200,000 letters": answering("W" * 200_000),
        "a tower of 50,000 combining marks": answering("a" + "\u0301" * 50_000),
        "an icon of 1,024 by 1,024": answering("", favicon=huge_icon),
    }.items():
        h.row(name, f"{_cost(report)[0]:.1f} ms")


def _cost(report, players=False, count=60):
    """Milliseconds for a card, and the card. Each has a fresh MOTD, as after a new check."""
    motd = (report.motd_text or Text()).json()
    fresh = [msgspec.structs.replace(report, motd_text=Text.from_json(motd)) for _ in range(count)]
    png = card(report, players=players)
    assert png_size(png)[0] == 610
    started = time.process_time()
    for each in fresh:
        assert card(each, players=players) == png
    return (time.process_time() - started) / count * 1000, png
