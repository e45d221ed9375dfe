"""The recorder and the archive, on a clock of the test's own."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from pingstone import Failure, Player, Report, Server, Text
from pingstone._common.options import Options
from pingstone.bulk.limits import Limits
from pingstone.monitor.alerts.rules import AlertRules
from pingstone.monitor.checking.recorder import Recorder
from pingstone.monitor.storage import schema
from pingstone.monitor.storage.reader import HistoryReader, Summary
from pingstone.monitor.storage.schema import DAY, HOUR, DatabaseError
from pingstone.monitor.storage.writer import HistoryWriter
from tests.support import wire

START = 1_798_200_000
SERVERS = [Server("a.test", "A"), Server("b.test", "B")]


def up(*names, online=None):
    players = tuple(Player(name, wire.UUID) for name in names)
    return {
        "online": True,
        "edition": "java",
        "version": "26.2",
        "latency_ms": 20.0,
        "players": players,
        "players_online": online or len(names),
        "players_complete": not online,
        "motd": "Hi",
        "motd_text": Text("§aHi"),
        "favicon": wire.data_uri(wire.image()),
    }


def down(kind="refused", message="nothing listens"):
    return {
        "online": None if kind == "local" else False,
        "error": Failure(kind, "connect", message),
    }


class Bench:
    def __init__(self, path, interval=30):
        self.path, self.interval, self.now, self.alerts = path, interval, START, []
        self.recorder = None
        self.restart()

    def restart(self):
        if self.recorder:
            self.recorder.close()
        notifier = SimpleNamespace(send=lambda alert: self.alerts.append(alert.text), close=tuple)
        rules = AlertRules(after_failures=2, players=True)
        self.recorder = Recorder(
            self.path, SERVERS, self.interval, Options(), Limits(), rules, notifier
        )
        self.recorder.watching_since = self.now + 1
        self.ids = list(self.recorder.schedule.watched)

    def see(self, *outcomes, server=0):
        for outcome in outcomes:
            self.now += self.interval
            self.recorder.record(
                [Report(address=SERVERS[server].address, name=self.ids[server], **outcome)],
                self.now,
            )

    def read(self, what, *arguments):
        with closing(schema.open_for_reading(self.path)) as database:
            archive = HistoryReader(database, self.recorder.watching_since, self.now)
            entry = archive.entry(self.ids[0])
            return getattr(archive, what)(entry, *arguments) if what else entry


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path / "history.db")
    yield bench
    bench.recorder.close()


def test_outages_uptime_peak_and_record(bench):
    bench.see(up("a"), up(online=9), down(), down("timeout"), up(), up(), up(), down("dns"))
    assert [(o["kind"], o["seconds"], o["end"]) for o in bench.read("outages")] == [
        ("dns", 0, None),
        ("refused", 60, START + 150),
    ]
    assert bench.read("summary", DAY) == Summary(pytest.approx(5 / 7, abs=1e-4), 9)
    assert bench.read(None).memory.record_players == 9
    points = bench.read("history", "hour")
    assert [(p.online, p.players_online, p.error) for p in points[1:3]] == [
        (True, 9, None),
        (False, None, "refused"),
    ]
    (rolled,) = bench.read("history", "week")
    assert (rolled.players_online, rolled.players_peak, rolled.latency_ms) == (2, 9, 20)


def test_time_that_we_did_not_see_is_unknown(bench):
    bench.see(up(), down(), down(), *[down("local")] * 20, up(), down())
    bench.now += 15
    bench.restart()
    assert bench.read(None).state == "unknown"
    bench.see(up())
    assert [outage["seconds"] for outage in bench.read("outages")] == [0, 30]
    assert bench.read("summary", DAY).uptime == pytest.approx(2 / 3, abs=1e-4)


def test_a_monitor_that_falls_behind_still_sees_one_outage(bench):
    bench.interval = 600
    bench.see(down(), down(), down(), up())
    assert [outage["seconds"] for outage in bench.read("outages")] == [1800]


def test_a_second_monitor_and_a_damaged_file_are_refused(bench, tmp_path):
    with pytest.raises(DatabaseError, match="another monitor"):
        HistoryWriter(bench.path)
    sound = Path(__file__).with_name("format-1.db").read_bytes()
    (tmp_path / "damaged.db").write_bytes(sound[:4096].ljust(len(sound), b"\xff"))
    with (
        pytest.raises(DatabaseError, match="malformed"),
        closing(HistoryWriter(tmp_path / "damaged.db")) as store,
    ):
        store.memories()


def test_a_server_that_left_the_list_is_forgotten_in_the_end(bench):
    bench.see(up())
    bench.recorder.set_list([])
    for days, remembered in ((90, True), (100, False)):
        bench.recorder._store.prune(bench.now + days * DAY)
        assert (bench.ids[0] in bench.recorder._store.memories()) == remembered


def test_alerts_are_not_repeated_after_a_restart(bench):
    bench.see(up(), down(), up(), down(), down("local"), down(message="@everyone <!here>"))
    bench.restart()
    bench.see(down(), up())
    bench.restart()
    bench.see(up())
    assert bench.alerts == [
        "A (a.test) is down (refused): ＠everyone ‹!here›",
        "A (a.test) is up again after 30 s",
    ]


def test_joins_and_leaves_only_where_the_list_is_complete(bench):
    bench.see(up("a"), up("a", "b"), up("c", online=30), up("d"), up())
    assert bench.alerts == ["b joined A", "d left A"]


def test_a_change_of_colour_alone_is_noticed(bench):
    for color in ("red", "red", "gold"):
        bench.see(up() | {"motd_text": Text("Hi", color=color)})
        assert color in bench.read(None).memory.motd


def test_each_icon_is_stored_once(bench):
    bench.see(up(), up(), down())
    bench.see(up(), server=1)
    with closing(sqlite3.connect(bench.path)) as database:
        assert database.execute("SELECT png FROM icons").fetchall() == [(wire.image(),)]
    assert bench.read("icon") == wire.image()


def test_the_file_stops_growing(tmp_path):
    bench, pages = Bench(tmp_path / "history.db", interval=2 * HOUR), []
    for _ in range(3):
        for _ in range(100):
            bench.see(*[up()] * 11, down())
            bench.recorder._store.prune(bench.now)
        pages.append(bench.recorder._store._database.execute("PRAGMA page_count").fetchone()[0])
    assert len(bench.read("history", "month")) == 360 and pages[2] <= pages[1]
    bench.recorder.close()


@pytest.mark.parametrize("kind", ["newer", "foreign", "text"])
def test_a_newer_or_foreign_file_is_refused_untouched(tmp_path, kind):
    path = tmp_path / "other.db"
    if kind == "text":
        path.write_text("notes")
    else:
        with closing(
            schema.open_for_writing(path) if kind == "newer" else sqlite3.connect(path)
        ) as database:
            database.executescript("CREATE TABLE theirs (x); PRAGMA user_version = 99;")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(DatabaseError, match="newer" if kind == "newer" else "not a pingstone"):
        schema.open_for_writing(path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_database_of_format_1_opens_whole(tmp_path):
    """The fixture never changes. Each new format adds one, and a test like this."""
    shutil.copy(Path(__file__).with_name("format-1.db"), tmp_path / "old.db")
    bench = Bench(tmp_path / "old.db")
    bench.now = START + 180
    entry = bench.read(None)
    assert (entry.id, entry.name, entry.state, entry.report["error"]["kind"]) == (
        "c3b9ab0ef319",
        "A",
        "down",
        "timeout",
    )
    assert (entry.memory.version, entry.memory.record_players) == ("26.2", 9)
    assert [point.players_online for point in bench.read("history", "hour")] == [
        1,
        9,
        None,
        0,
        None,
        None,
    ]
    assert [outage["kind"] for outage in bench.read("outages")] == ["timeout", "refused"]
    assert bench.read("summary", DAY) == Summary(pytest.approx(0.6, abs=1e-4), 9) and bench.read(
        "icon"
    ).startswith(b"\x89PNG")
    bench.see(down("timeout"), up())
    assert bench.alerts == ["A (a.test) is up again after 1 min"]
    bench.recorder.close()
