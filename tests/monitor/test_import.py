"""`pingstone history import`, with files as Minetrack writes them."""

import json
import random
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from pingstone import Server
from pingstone.apps.monitor.storage import files
from pingstone.apps.monitor.storage.importer import Importer
from pingstone.apps.monitor.storage.reader import HistoryReader
from pingstone.apps.monitor.storage.schema import DAY, HOUR
from pingstone.cli import pingstone
from tests.support.history import Bench, down, dump, sql, up
from tests.support.minetrack import write_minetrack, write_pings

TODAY = int(time.time()) // DAY * DAY
LONG_AGO = TODAY - 400 * DAY
LIST = [{"name": "A", "ip": "a.test", "type": "PC"}, {"name": "B", "ip": "b.test", "type": "PE"}]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("servers.json").write_text(json.dumps(LIST))


def pings(counts, host="a.test", start=LONG_AGO, step=3):
    return [((start + n * step) * 1000, host, count) for n, count in enumerate(counts)]


def run(*sources, status=0, db="pingstone.db", batch_size=50):
    arguments = ["history", "import", *sources, "--list", "servers.json", "--db", db]
    arguments += ["--batch-size", str(batch_size)]
    result = CliRunner().invoke(pingstone, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def read(what=None, *arguments, place=0):
    with closing(files.open_for_reading(Path("pingstone.db"))) as database:
        reader = HistoryReader(database, time.time())
        entry = reader.entry(reader.ids()[place])
        return getattr(reader, what)(entry, *arguments) if what else entry


def history(db):
    tables = ("rollups", "outages")
    records = sql(db, "SELECT id, record_players, record_at, first_seen, last_up FROM servers")
    return [records, *(sql(db, f"SELECT * FROM {table}") for table in tables)]


def test_means_peaks_uptime_outages_and_records():
    rows = pings([10] * 60 + [None] * 30 + [40] * 29 + [None]) + pings([1, 2], "b.test")
    records = [((LONG_AGO - DAY) * 1000, "a.test", 777), (None, "b.test", None)]
    source = write_pings(Path("database.sql"), rows, records)
    before = source.read_bytes(), source.stat().st_mtime_ns
    assert run("database.sql").strip() == "Imported 122 pings of 2 servers."
    assert (source.read_bytes(), source.stat().st_mtime_ns) == before

    (day,) = read("history", "all")
    assert (day.time, day.players_online, day.players_peak) == (LONG_AGO, 14.7, 40)
    assert (day.online, day.up_seconds, day.down_seconds, day.latency_ms) == (True, 267, 93, None)
    assert [(o["start"], o["seconds"]) for o in read("outages")] == [(LONG_AGO + 180, 90)]
    assert (read().record_players, read().record_at) == (777, LONG_AGO - DAY)
    assert (read(place=1).record_players, read(place=1).last_up) == (2, LONG_AGO + 3)


@pytest.mark.parametrize("cut", [21, 30, 45, 55, 69])
@pytest.mark.parametrize("second", ["the whole", "the rest", "the start"])
def test_an_outage_that_an_import_cuts_in_two_is_as_long_as_in_one_go(cut, second):
    rows = pings([5] * 20 + [None] * 50 + [5] * 20)
    parts = {"the whole": (rows[:cut], rows), "the rest": (rows[:cut], rows[cut:])}
    for number, part in enumerate(parts.get(second, (rows[cut:], rows[:cut]))):
        run(str(write_pings(Path(f"{number}.sql"), part)))
    assert [(o["start"], o["seconds"]) for o in read("outages")] == [(LONG_AGO + 60, 150)]


def test_pings_go_to_the_server_of_that_name_after_it_has_moved():
    with closing(Bench(Path("pingstone.db"), [Server("moved.test", "A")])):
        said = run(str(write_pings(Path("database.sql"), pings([5, 6]))))
    assert "took A to be the server that the history has at moved.test" in said
    assert sql("pingstone.db", "SELECT address FROM servers WHERE record_players") == [
        ("moved.test",)
    ]


def test_the_monitor_finds_the_history_in_every_range():
    write_minetrack(".", servers=1, days=100, step=1800)
    run(".", batch_size=1000)
    servers = [Server("127.0.1.1:1", edition="java")]
    with closing(Bench(Path("pingstone.db"), servers, now=time.time())) as bench:
        sizes = [len(bench.read("history", name)) for name in ("hour", "day", "week", "all")]
    assert sizes == pytest.approx([2, 48, 168, 101], abs=1)
    in_source = sql("database.sql", "SELECT count(playerCount), sum(playerCount) FROM pings")
    query = f"SELECT sum(counts), sum(players_sum) FROM rollups WHERE width = {DAY}"
    assert sql("pingstone.db", query) == in_source


ROWS = pings([None if 140 <= n < 150 else 20 + n % 9 for n in range(432)], step=600)


def test_repeating_changes_nothing():
    write_pings("database.sql", ROWS)
    run("database.sql")
    before = dump(Path("pingstone.db"))
    assert "already had 432 pings" in run("database.sql")
    assert dump(Path("pingstone.db")) == before


@pytest.mark.parametrize("order", ["1 2 3", "3 1 2 main", "2 main 1", "main 3", "folder"])
def test_daily_copies_and_the_main_file_add_up_in_any_order(order):
    names = {"main": "database.sql", "folder": "."}
    write_pings("database.sql", ROWS)
    # A copy ends at local midnight, which is not where our days end.
    for day, rows in enumerate((ROWS[:130], ROWS[130:274], ROWS[274:]), 1):
        name = names[str(day)] = f"database_copy_{day + 8}-1-2025.sql"
        write_pings(name, random.Random(1).sample(rows, len(rows)), is_daily_copy=True)
    run("database.sql", db="whole.db")
    for word in order.split():
        run(names[word])
    assert history("pingstone.db") == history("whole.db")


@pytest.mark.parametrize("batches", [1, 2, 7])
def test_an_interrupted_import_goes_on(monkeypatch, batches):
    write_pings("database.sql", ROWS)
    run("database.sql", db="whole.db")
    place, turns = Importer._place, iter(range(batches))

    def interrupted(*arguments):
        if next(turns, None) is None:
            raise KeyboardInterrupt
        return place(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Importer, "_place", interrupted)
        assert "interrupted" in run("database.sql", status=130)
    assert "already had" in run("database.sql")
    assert history("pingstone.db") == history("whole.db")


def test_what_cannot_be_placed_is_said():
    shared = [{"name": f"Hub {n}", "ip": "hub.test", "port": n, "type": "PC"} for n in (1, 2)]
    Path("servers.json").write_text(json.dumps([*LIST, *shared, {"ip": "not an address"}]))
    rows = pings([1, 2], "hub.test") * 2 + pings([3], "gone\x1b.test") + [(5, "a.test", 1)]
    rows += pings([4, 5, 6], "A.test") + pings([4, 9], "A.test")
    write_pings("database.sql", rows, [(None, "a.test", 250_000)])
    said = run("database.sql")
    for sentence in (
        "4 pings of hub.test: Hub 1 and Hub 2 share that host",
        ".test: not in the list",
        "2 pings of A: they are mixed with those of another server",
        "found no history of B",
        "left out the record of A",
        "1 ping: before 2009",
        "skipping line 1",
        "Imported 2 pings of 1 server.",
    ):
        assert sentence in said
    assert "\x1b" not in said and read().record_players == 6


@pytest.mark.parametrize("place", [0, 49, 50, 51, 99])
@pytest.mark.parametrize("count", [9000, 250_000, -1, "many"])
def test_implausible_counts_and_spikes_are_left_out(place, count):
    counts = [5] * 100
    counts[place] = count
    write_pings("database.sql", pings(counts))
    assert "left out 1 count of A" in run("database.sql")
    (day,) = read("history", "all")
    assert (day.players_peak, day.uptime, read().record_players) == (5, 1, 5)


def test_a_running_monitor_keeps_its_own_checks_and_its_list():
    start = TODAY - 10 * DAY
    with closing(Bench(Path("pingstone.db"), [Server("a.test", edition="java")])) as bench:
        bench.interval, bench.now, bench.watching_since = 600, start + HOUR - 600, 0
        bench.see(*[up(7)] * 6, *[down()] * 6, up(7))
        write_pings("database.sql", pings([30] * 12 + [None] * 6, start=start, step=600))
        run("database.sql")
        bench.see(up(7))
        hours = bench.read("history", "month")
        assert [point.players_online for point in hours] == [30, 7, 0, 7]
        assert hours[2].down_seconds <= HOUR and bench.read("outage_count") == 1
        with bench.reader() as reader:
            assert sum(not reader.was_listed(key) for key in reader.ids()) == 1


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("missing.sql", "No such file"),
        ("servers.json", "not an SQLite file"),
        ("ours.db", "no table `pings`"),
        ("cut.sql", "malformed"),
        ("empty", "neither a database.sql"),
    ],
)
def test_a_wrong_file_is_refused_before_anything_is_written(source, reason):
    shutil.copy(Path(__file__).with_name("format-1.db"), "ours.db")
    whole = write_pings(Path("database.sql"), ROWS).read_bytes()
    Path("cut.sql").write_bytes(whole[:9000])
    Path("empty").mkdir()
    assert reason in run("database.sql", source, status=2)
    assert not Path("pingstone.db").exists()


@pytest.mark.parametrize("part", ["row", "index"])
def test_damage_that_sqlite_does_not_name_is_refused(part):
    """The row claims to be gigabytes long. The index gives one host twice, out of order."""
    shutil.copy(Path(__file__).with_name(f"minetrack-damaged-{part}.db"), "database.sql")
    assert "cannot read database.sql" in run("database.sql", status=2)


def test_a_source_that_was_cut_off_in_a_write_is_explained_and_left_alone():
    write_pings("live.sql", ROWS)
    with closing(sqlite3.connect("live.sql")) as database:
        database.execute("PRAGMA cache_size = 1")
        database.executemany("INSERT INTO pings VALUES (?, ?, ?)", ROWS * 5)
        for suffix in ("", "-journal"):
            shutil.copy(f"live.sql{suffix}", f"database.sql{suffix}")
    before = Path("database.sql").read_bytes()
    assert "in the middle of a write" in run("database.sql", status=2)
    assert Path("database.sql").read_bytes() == before


def test_the_file_of_an_older_monitor_that_is_running_is_not_migrated():
    old = Path(shutil.copy(Path(__file__).with_name("format-1.db"), "pingstone.db"))
    write_pings("database.sql", ROWS)
    with closing(files.lock(old)):
        assert "stop it first" in run("database.sql", status=2)
    assert files.version_of(old) == 1


def test_nothing_is_created_beside_a_source_in_wal_mode():
    with closing(sqlite3.connect(write_pings("database.sql", ROWS))) as database:
        database.execute("PRAGMA journal_mode = WAL")
    run("database.sql")
    assert [path.name for path in Path().glob("database*")] == ["database.sql"]
    assert "not a pingstone database" in run("database.sql", db="database.sql", status=2)
