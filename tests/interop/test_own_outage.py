"""The monitor with 300 servers in network namespaces, under the soak test's hardest faults."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.interop

FAULTS = ("our_link_is_down_for_9_seconds", "a_rack_dies", "we_are_out_of_descriptors")


def test_only_real_outages_are_announced(program):
    for name in ("nsenter", "ip", "nft"):
        program(name)
    allowed = subprocess.run([program("unshare"), "--net", "--map-root-user", "true"])
    if allowed.returncode:
        pytest.skip("network namespaces are not allowed here")
    command = [sys.executable, "-m", "benchmarks.soak", "--networks=6", "--interval=2", "--seed=1"]
    result = subprocess.run(
        [*command, *(f"--fault={name}" for name in FAULTS)],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=900,
    )
    summary = f"{len(FAULTS)} faults, 0 wrong; 50 real outages"
    assert result.returncode == 0 and summary in result.stdout, result.stdout + result.stderr
