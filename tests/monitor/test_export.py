"""`pingstone history export` and `backup`, beside a monitor that is running."""

import csv
import io
import json
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from pingstone import Server
from pingstone.apps.monitor.storage import files
from pingstone.apps.monitor.storage.schema import DAY
from pingstone.cli import pingstone
from pingstone.server import ListedServer
from tests.support.commands import PINGSTONE
from tests.support.history import Bench, down, dump, up

YESTERDAY = (int(time.time()) // DAY - 1) * DAY
SERVERS = [
    ListedServer("secret.test", ' =HYPERLINK("x"),\né', group="@all"),
    ListedServer("staff.test", "Staff", hidden=True),
    Server("192.0.2.7"),
]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(Bench(tmp_path / "pingstone.db", SERVERS, now=YESTERDAY)) as bench:
        bench.see((up(2), up(1), down()), (up(5), up(1), down()))
        yield bench


def run(*arguments, status=0):
    result = CliRunner().invoke(pingstone, ["history", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_csv_is_safe_in_a_spreadsheet_and_agrees_with_json(bench):
    rows = list(csv.DictReader(io.StringIO(run("export"))))
    lines = [json.loads(line) for line in run("export", "--format", "jsonl").splitlines()]
    assert [row["address"] for row in rows] == [server.address for server in SERVERS]
    assert list(rows[0]) == list(lines[0])
    assert rows[0]["name"].startswith("'") and rows[0]["group"] == "'@all"
    assert (rows[0]["players_online"], rows[0]["players_peak"]) == ("3.5", "5")
    assert (rows[2]["online"], rows[2]["players_online"], rows[2]["uptime"]) == (
        "false",
        "0.0",
        "0.0",
    )
    assert (lines[0]["name"], lines[0]["time"]) == (SERVERS[0].name, YESTERDAY)
    assert run("export", "--range", "hour").count("\n") == 1


def test_a_server_that_left_the_list_is_exported(bench):
    bench.writer.set_list(bench.targets[:2])
    assert "192.0.2.7" in run("export")


def test_the_monitors_variable_names_the_database(bench, monkeypatch):
    monkeypatch.setenv("PINGSTONE_DB", "other.db")
    assert "no history in other.db" in run("backup", "copy.db", status=2)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_an_export_to_a_full_disk_says_so(bench):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run(
            [*PINGSTONE, "history", "export"], stdout=full, stderr=subprocess.PIPE
        )
    assert result.returncode == 1
    assert result.stderr == b"pingstone: cannot write the history: No space left on device\n"


def test_a_backup_holds_what_is_only_in_the_log(bench):
    run("backup", "copy.db")
    assert [path.name for path in Path().glob("*copy*")] == ["copy.db"]
    assert sorted(dump(Path("copy.db"))) == sorted(dump(bench.path))
    with closing(Bench(Path("copy.db"), SERVERS, now=bench.now)) as restored:
        assert restored.read().record_players == 5


def test_a_backup_overwrites_nothing_and_leaves_nothing_half_done(bench):
    Path("copy.db").write_text("notes")
    before = sorted(Path().iterdir())
    assert "exists" in run("backup", "copy.db", status=2)
    assert "exists" in run("backup", "pingstone.db", status=2)
    reason = "Path not found" if sys.platform == "win32" else "No such file"
    assert reason in run("backup", "nowhere/copy.db", status=2)
    for command in (["backup", "new.db"], ["export"]):
        assert "no history in missing.db" in run(*command, "--db", "missing.db", status=2)
    assert sorted(Path().iterdir()) == before and Path("copy.db").read_text() == "notes"


def test_reading_a_file_of_format_1_does_not_migrate_it(tmp_path):
    old = Path(shutil.copy(Path(__file__).with_name("format-1.db"), tmp_path / "old.db"))
    assert run("export", "--db", str(old)).startswith("id,name,")
    run("backup", str(tmp_path / "copy.db"), "--db", str(old))
    assert files.version_of(old) == files.version_of(tmp_path / "copy.db") == 1
