import subprocess
import sys

import pytest

import pingstone

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="`make windows` has no quarry")


@pytest.fixture(scope="module")
def quarry():
    command = [sys.executable, "-m", "tests.support.quarry_server"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        yield f"127.0.0.1:{int(process.stdout.readline())}"
        process.kill()


def test_status_against_quarry(api, quarry):
    status = api.status(quarry)
    assert (status.motd.plain(), status.players.max, status.protocol) == ("Quarry é", 7, 47)
    assert status.warnings == ()


def test_doctor_on_quarry(quarry):
    findings = pingstone.diagnose(quarry).findings
    assert [(f.code, f.severity) for f in findings if f.severity != "info"] == [
        ("protocol-rejected", "error")
    ]
    assert pingstone.check(quarry, protocol=776, edition="java").error.kind == "closed"
