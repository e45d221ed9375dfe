"""Follows docs/guides/status-bot.md, with the stand-in that it starts."""

import subprocess
import sys

from PIL import Image

from tests.support.manual import ROOT, Page


def test_the_programs_print_and_draw_what_the_guide_shows(daemon, tmp_path):
    page = Page("docs/guides/status-bot.md")
    [serve] = page.commands()
    address = daemon(*serve, "--port", 0).address
    for program, shown in zip(page.blocks("python"), page.blocks("text"), strict=True):
        command = [sys.executable, "-c", program.text.replace("mc.example.org", address)]
        assert subprocess.check_output(command, cwd=tmp_path, text=True) == shown.text
    with (
        Image.open(tmp_path / "status.png") as drawn,
        Image.open(ROOT / "docs/images/status-bot.png") as pictured,
    ):
        without_bars = (0, 0, 570, pictured.height)
        assert drawn.crop(without_bars).tobytes() == pictured.crop(without_bars).tobytes()
