"""The database as a file: older formats, foreign files, and losing it while the monitor runs."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from pingstone import Server
from pingstone.apps.monitor.storage import files
from pingstone.apps.monitor.storage.outbox import Message
from pingstone.apps.monitor.storage.reader import HistoryReader
from pingstone.apps.monitor.storage.schema import DAY, DatabaseError
from pingstone.apps.monitor.storage.sums import Sums
from pingstone.apps.monitor.storage.writer import HistoryWriter
from tests.support.history import START, Bench, down, dump, sql, up
from tests.support.servers import eventually

FORMAT_1 = Path(__file__).with_name("format-1.db")
FORMAT_2 = Path(__file__).with_name("format-2.db")
FORMAT_3 = Path(__file__).with_name("format-3.db")
PAGE = 4096


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.db"


@pytest.fixture
def old(path):
    shutil.copy(FORMAT_1, path)
    return path


@pytest.fixture
def bench(path):
    """A running monitor with 2,000 days of history, an alert that waits, and a note."""
    with closing(Bench(path)) as bench:
        days = [Sums(START - n * DAY, DAY, 0, 1, 1, 1, 5, 5) for n in range(1, 2001)]
        bench.writer.add_sums(bench.targets[0].id, DAY, days)
        bench.writer.record([], [Message("x", START, "failure", "A is down")], {"message": "17"})
        bench.restart()
        bench.see(up(7))
        yield bench


def test_a_database_of_format_1_opens_whole(old):
    """The fixture never changes. Each new format adds one, and a test like this."""
    with closing(Bench(old)) as bench:
        bench.now = START + 180
        entry = bench.read()
        assert (entry.id, entry.name, entry.memory.state) == ("c3b9ab0ef319", "A", "down")
        assert entry.report["error"]["kind"] == "timeout"
        assert (entry.memory.version, entry.record_players, entry.first_seen) == ("26.2", 9, START)
        counts = [point.players_online for point in bench.read("history", "hour")]
        assert counts == [1, 9, None, 0, None, None]
        assert [outage["kind"] for outage in bench.read("outages")] == ["timeout", "refused"]
        for range_name in ("day", "month", "all"):
            (point,) = bench.read("history", range_name)
            assert (point.uptime, point.players_peak) == (pytest.approx(0.6, abs=1e-4), 9)
        assert bench.icon().startswith(b"\x89PNG")
        bench.see(down("timeout"), up())
        assert bench.read("outage_count") == 2


def test_a_database_of_format_2_opens_whole(path):
    shutil.copy(FORMAT_2, path)
    with closing(Bench(path, now=START + 210)) as bench:
        entry = bench.read()
        assert (entry.id, entry.record_players) == ("c3b9ab0ef319", 30)
        assert (entry.first_seen, entry.memory.version) == (START - 400 * DAY, "26.2")
        conditions = [point.condition for point in bench.read("history", "hour")]
        assert conditions == ["running", "running", "down", "down", "sleeping", "running", "down"]
        seconds = [sum(point.seconds) for point in bench.read("history", "hour")]
        assert seconds == [30] * 6 + [0.001]
        imported, today = bench.read("history", "all")
        assert (imported.players_peak, today.players_peak, round(today.sleeping_seconds)) == (
            30,
            9,
            30,
        )
        causes = [[cause["kind"] for cause in each["causes"]] for each in bench.read("outages")]
        assert causes == [["timeout"], ["refused", "timeout"]]
        assert bench.icon().startswith(b"\x89PNG")
        assert (bench.writer.note("message"), bench.writer.outbox.counts()) == ("17", {"x": 1})
        bench.see(down("timeout"), up())
        assert bench.read("outage_count") == 2
    for query in ("SELECT * FROM imported", "SELECT id, public_id FROM servers"):
        assert sql(path, query) == sql(shutil.copy(FORMAT_2, path.with_name("kept.db")), query)


def test_a_server_keeps_the_number_that_a_public_page_of_format_2_gave_it(path):
    shutil.copy(FORMAT_2, path)
    unnamed = "name = NULL, public_title = 'Server 7', position = 1, hidden = FALSE"
    sql(path, f"UPDATE servers SET {unnamed} WHERE address = 'b.test'")
    listed = [Server("192.0.2.1"), Server("a.test", "A"), Server("b.test")]
    with closing(Bench(path, listed)) as bench:
        assert [target.public_number for target in bench.targets] == [8, None, 7]


def test_a_database_of_format_3_opens_whole(path):
    """It ends in a wake, whose grace runs out after the restart."""
    shutil.copy(FORMAT_3, path)
    with closing(Bench(path, now=START + 600)) as bench:
        entry = bench.read()
        assert (entry.id, entry.record_players, entry.memory.version) == (
            "c3b9ab0ef319",
            30,
            "26.2",
        )
        assert "green" in bench.targets[0].motd and bench.icon().startswith(b"\x89PNG")
        assert (bench.writer.note("message"), bench.writer.outbox.counts()) == ("17", {"x": 1})
        bench.see(down("timeout"))
        outages = [
            (o["start"], o["seconds"], o["unwatched_seconds"]) for o in bench.read("outages")
        ]
        assert outages == [(START + 280, 0.001, 349.999), (START + 60, 30, 130)]
        imported, today = bench.read("history", "all")
        assert (imported.players_peak, [round(each) for each in today.seconds]) == (
            30,
            [60, 30, 30, 0],
        )


def test_a_new_file_has_the_tables_of_the_newest_fixture(path):
    """A change to a released migration would pass every other test, and break users' files."""
    query = (
        "SELECT m.name, c.* FROM sqlite_master AS m, pragma_table_info(m.name) AS c ORDER BY 1, 2"
    )
    files.open_for_writing(path).close()
    assert sql(path, query) == sql(shutil.copy(FORMAT_3, path.with_name("kept.db")), query)


def test_an_absurd_record_of_format_1_gives_way_to_the_real_one(old):
    sql(old, "UPDATE servers SET memory = json_set(memory, '$.record_players', 2000000000)")
    absurd = 3600, START - 3600, 1, 30, 0, 1, 20, 1, 2 * 10**9, 2 * 10**9
    sql(old, "INSERT INTO rollups VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *absurd)
    with closing(Bench(old)) as bench:
        assert bench.read().record_players == bench.read("history", "all")[0].players_peak == 9


def test_a_migration_that_is_killed_leaves_format_1(old):
    before = dump(old)
    program = (
        "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]);"
        "database.execute('PRAGMA cache_size = 1');"
        "database.set_trace_callback(lambda step: 'COMMIT' in step and os._exit(9));"
        "from pingstone.apps.monitor.storage.files import migrate; migrate(database, 2)"
    )
    assert subprocess.run([sys.executable, "-c", program, old], check=False).returncode == 9
    assert dump(old) == before and files.version_of(old) == 1
    with closing(Bench(old)) as bench:
        assert bench.read().record_players == 9


def test_a_migration_that_fills_the_disk_leaves_format_1(old):
    before = dump(old)
    with closing(sqlite3.connect(old)) as database:
        database.execute(f"PRAGMA max_page_count = {old.stat().st_size // PAGE + 3}")
        with pytest.raises(sqlite3.OperationalError, match="full"):
            files.migrate(database, 2)
    assert dump(old) == before and files.version_of(old) == 1


def test_a_file_in_use_is_neither_taken_nor_migrated(old):
    with closing(files.lock(old)), pytest.raises(DatabaseError, match="another monitor"):
        HistoryWriter(old)
    assert old.read_bytes() == FORMAT_1.read_bytes()


@pytest.mark.parametrize("kind", ["newer", "foreign", "text"])
def test_a_newer_or_foreign_file_is_refused_untouched(tmp_path, path, kind):
    if kind == "text":
        path.write_text("notes")
    else:
        connect = files.open_for_writing if kind == "newer" else sqlite3.connect
        with closing(connect(path)) as database:
            database.executescript("CREATE TABLE theirs (x); PRAGMA user_version = 99;")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(DatabaseError, match="newer" if kind == "newer" else "not a pingstone"):
        HistoryWriter(path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_an_sqlite_that_is_too_old_is_named_before_any_file_is_made(tmp_path, path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    with pytest.raises(DatabaseError, match=r"needs SQLite 3\.34 or later.* has SQLite 3\.31\.1"):
        HistoryWriter(path)
    assert not list(tmp_path.iterdir())


def heal(bench):
    def recovery():
        bench.writer.heal()
        return bench.writer.recovery

    return eventually(recovery, 60).text


def days_kept_and_going_on(bench):
    bench.see(up(8))
    assert (bench.read().report["players_online"], bench.writer.trouble) == (8, None)
    return len(bench.read("history", "all")) - 1


def overwrite(path, offset, size):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * size)


deletes_an_open_file = pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids it")


@deletes_an_open_file
@pytest.mark.parametrize("pattern", ["history.db", "history.db*", "history.db-wal"])
def test_a_deleted_database_comes_back_whole(bench, path, pattern):
    bench.writer.heal()
    assert bench.writer.recovery is None
    for file in list(path.parent.glob(pattern)):
        file.unlink()
    assert "deleted" in heal(bench)
    assert days_kept_and_going_on(bench) == 2000
    assert [point.players_online for point in bench.read("history", "hour")] == [7, 8]
    assert (bench.writer.note("message"), bench.writer.outbox.counts()) == ("17", {"x": 1})
    bench.restart()
    assert days_kept_and_going_on(bench) == 2000


@deletes_an_open_file
def test_a_file_put_in_its_place_is_kept(bench, path):
    path.unlink()
    path.write_text("notes")
    text = heal(bench)
    assert path.with_name(text.split()[-1]).read_text() == "notes"
    assert days_kept_and_going_on(bench) == 2000


@deletes_an_open_file
def test_without_its_folder_the_monitor_says_so_and_loses_nothing(bench, path):
    shutil.rmtree(path.parent)
    bench.writer.heal()
    bench.see(up(1))
    assert "deleted" in bench.writer.trouble and str(path.parent) not in bench.writer.trouble
    with pytest.raises(DatabaseError), HistoryReader.open(path) as reader:
        reader.ids()
    path.parent.mkdir()
    heal(bench)
    assert [point.players_online for point in bench.read("history", "hour")] == [7, 1]


def test_damage_in_old_pages_is_found_and_costs_only_those(bench, path):
    overwrite(path, path.stat().st_size - 6 * PAGE, PAGE)
    damaged = path.read_bytes()
    text = heal(bench)
    kept = path.with_name(text.split()[-1]).read_bytes()
    assert "damaged" in text and b"\xff" * PAGE in kept
    if sys.platform != "win32":  # There it is closed before it is renamed, and closing writes.
        assert kept == damaged
    assert 1800 < days_kept_and_going_on(bench) < 2000
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("harm", ["emptied", "overwritten"])
def test_a_file_that_is_ruined_in_place_is_replaced(bench, path, harm):
    path.write_bytes(b"" if harm == "emptied" else b"\xff" * path.stat().st_size)
    heal(bench)
    assert days_kept_and_going_on(bench) >= 0


@pytest.mark.parametrize(("harm", "days"), [("cut", 500), ("servers", 2000), ("everything", 0)])
def test_a_file_that_is_damaged_at_the_start_is_set_aside(bench, path, harm, days):
    bench.close()
    if harm == "cut":
        path.write_bytes(path.read_bytes()[: -5 * PAGE])
    elif harm == "servers":
        ((page,),) = sql(path, "SELECT rootpage FROM sqlite_master WHERE name = 'servers'")
        overwrite(path, (page - 1) * PAGE, PAGE)
    else:
        overwrite(path, 100, path.stat().st_size - 100)
    damaged = path.read_bytes()
    bench.restart()
    assert path.with_name(bench.writer.recovery.text.split()[-1]).read_bytes() == damaged
    assert days_kept_and_going_on(bench) >= days


def test_a_damaged_file_of_format_1_is_salvaged_and_migrated(old):
    ((page,),) = sql(old, "SELECT rootpage FROM sqlite_master WHERE name = 'checks'")
    overwrite(old, (page - 1) * PAGE, PAGE)
    with closing(Bench(old)) as bench:
        assert "damaged" in bench.writer.recovery.text
        assert (bench.read().record_players, bench.read("outage_count")) == (9, 2)
