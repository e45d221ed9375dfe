"""What a user installs works away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.interop

ROOT = Path(__file__).parents[2]


def install(folder, requirement):
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    pip = [
        folder / "env/bin/pip",
        "install",
        "--quiet",
        "--constraint",
        ROOT / "requirements-dev.txt",
    ]
    subprocess.run([*pip, requirement], check=True)
    command = folder / "env/bin/pingstone"
    assert "Maple Hollow" in subprocess.check_output([command, "demo"], cwd=folder, text=True)
    return command


def test_a_wheel_with_the_monitor(tmp_path, daemon):
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True
    )
    command = install(tmp_path, f"{next(tmp_path.glob('*.whl'))}[monitor]")
    demo = daemon("demo", "--monitor", "--port", 0, program=[command], cwd=tmp_path)
    assert "Frostpeak" in demo.text("/") and "MIT" in demo.text("/static/uplot/LICENSE")


def test_a_git_url_without_extras(tmp_path):
    command = install(tmp_path, f"git+{ROOT.as_uri()}")
    for arguments, extra in (
        (["monitor", "--probe"], "monitor"),
        (["check", "a", "--socks=socks5://a"], "socks"),
    ):
        result = subprocess.run([command, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 2 and extra in result.stderr and "extra" in result.stderr
