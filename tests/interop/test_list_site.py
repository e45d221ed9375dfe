"""Runs `examples/list_site.py`, and its guide, on a PostgreSQL server of our own."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from pingstone import Listing
from pingstone.testing import FakeServer
from tests.support import servers, wire
from tests.support.manual import ROOT, Page
from tests.support.ports import unused_port
from tests.support.servers import eventually

pytestmark = pytest.mark.interop
SITE = [sys.executable, str(ROOT / "examples/list_site.py")]
SERVERS, ROUNDS = 2000, 3


@pytest.fixture
def postgres(program, monkeypatch):
    """Starts an empty database for `DATABASE_URL`, and gives a function that runs `pg_ctl`."""
    # Debian keeps the server's programs off the path, and they refuse to run as root.
    pg_ctl = max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=0) or program("pg_ctl")
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [pg_ctl, "-s", "-D", "data", "-l", "log", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True)

        port = unused_port()
        control("init", "-o", "--auth=trust --username=site --encoding=UTF8 --no-locale --no-sync")
        control("start", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        monkeypatch.setenv("DATABASE_URL", f"postgresql://site@127.0.0.1:{port}/postgres")
        yield control
        control("stop", "-m", "immediate")


@pytest.fixture
def worker(postgres):
    processes = []

    def worker(region):
        command = [*SITE, "work", region, "--allow-private", "--interval", "3600"]
        name = {"PGAPPNAME": f"worker {len(processes)}"}
        processes.append(subprocess.Popen(command, env=os.environ | name))
        return processes[-1]

    yield worker
    for process in processes:
        with process:
            process.kill()


def site(*arguments):
    command = [*SITE, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def sql(statement):
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        cursor = db.execute(statement)
        return cursor.description and cursor.fetchall()


def make_all_due():
    sql("UPDATE schedule SET due_at = now()")


def one_round(region="eu"):
    make_all_due()
    site("work", region, "--once", "--allow-private")


def wait_for_reports(count):
    eventually(lambda: sql("SELECT count(*) FROM reports")[0][0] >= count, 180)


def test_no_round_is_lost_when_a_worker_is_killed_or_the_database_restarts(postgres, worker):
    def is_stopped_in_a_batch():
        victim.send_signal(signal.SIGSTOP)
        # A transaction has an id once it has locked a row.
        if sql(
            "SELECT 1 FROM pg_stat_activity WHERE application_name = 'worker 0' "
            "AND state = 'idle in transaction' AND backend_xid IS NOT NULL AND query ~ 'LOCKED'"
        ):
            return True
        victim.send_signal(signal.SIGCONT)
        return False

    with FakeServer(Listing(icon=wire.image())) as server:
        site("setup")
        site("add", *(f"{server.address}?n={number}" for number in range(SERVERS)))
        victim = worker("eu")
        eventually(is_stopped_in_a_batch, 60)
        others = worker("eu"), worker("eu")
        # The others pass over the rows that it holds, and take them once it is dead.
        wait_for_reports(SERVERS - 200)
        assert sql("SELECT count(*) FROM reports") == [(SERVERS - 200,)]
        victim.kill()
        for number in range(1, ROUNDS):
            wait_for_reports(number * SERVERS)
            make_all_due()
            if number == 2:
                postgres("restart", "-m", "fast")
        wait_for_reports(ROUNDS * SERVERS)
    rounds = "SELECT count(*) AS n FROM reports GROUP BY server"
    assert sql(f"SELECT n, count(*) FROM ({rounds}) AS each GROUP BY n") == [(ROUNDS, SERVERS)]
    assert sql("SELECT count(*) FROM icons") == [(1,)]
    assert sql("SELECT avg(online::int) FROM reports")[0][0] > 0.9
    assert [process.poll() for process in others] == [None, None]


def test_uptime_duplicates_and_owners(postgres, start):
    looks = Listing("Maple <b>", icon=wire.image())
    version = {"name": "a\0b", "protocol": 769}
    odd = start(servers.java(version=version, players={"online": 2**70, "max": 1}))
    with FakeServer(looks) as first, FakeServer(looks) as copy:
        site("setup")
        assert (
            site("add", first.address, copy.address, odd.address, f"`{odd.address}`") == "Added 3\n"
        )
        token = site("claim", first.address, "robin").strip()
        site("claim", first.address, "impostor")
        one_round()
        assert sql("SELECT * FROM duplicates") == [(2, 1)] and not sql("SELECT * FROM owners")
        first.listing = Listing(f"Maple §a{token}")
        copy.listing = Listing("Rent this address", condition="stopped")
        one_round()
        one_round("us")
    assert sql("SELECT owner, uptime FROM listing") == [
        ("robin", "eu 100.0%, us 100.0%"),
        (None, "eu 50.0%, us 0.0%"),
        (None, "eu 100.0%, us 100.0%"),
    ]
    page = site("page")
    assert "Maple &lt;b&gt;" in page and "Rent" not in page and page.count("<img") == 1


def test_a_private_address_is_not_checked_by_default(postgres, start):
    site("setup")
    site("add", start(servers.java(seen=(seen := []))).address)
    site("work", "eu", "--once")
    assert sql("SELECT report->'error'->>'kind' FROM reports") == [("forbidden",)] and not seen


def test_the_guide(postgres, tmp_path):
    page = Page("docs/guides/list-site.md")
    # The first block makes the database, and the last runs for ever.
    _, *blocks, _ = page.blocks("sh")
    script = "".join(block.text for block in blocks)
    shown = page.blocks("text")[-1].text
    for port in ("25601", "25602", "25603"):
        free = str(unused_port())
        script, shown = script.replace(port, free), shown.replace(port, free)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with (tmp_path / "output").open("w") as output:
        options = {"cwd": tmp_path, "env": os.environ | path, "stdout": output}
        shell = subprocess.Popen(["sh", "-ec", script], start_new_session=True, **options)
    try:
        assert shell.wait(300) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    assert "".join(shown.split()) in "".join((tmp_path / "output").read_text().split())
    assert "<td>robin" in (tmp_path / "list.html").read_text()
