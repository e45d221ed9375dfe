"""A server's history follows it through edits of the list, and `history merge` joins the rest."""

from contextlib import closing

import pytest
from click.testing import CliRunner

from pingstone import Report, Server
from pingstone.apps.monitor.checking.recorder import Recorder
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.apps.monitor.storage.reader import Summary
from pingstone.apps.monitor.storage.schema import DAY, HOUR
from pingstone.apps.monitor.target import target_id
from pingstone.cli import pingstone
from tests.support.history import START, Bench, down, dump, sql, up

HEADER = "name,address,edition,virtual_host"


class Monitor:
    """A recorder that is never started, so that it sends nothing. Each edit gives the rows' ids."""

    def __init__(self, folder, is_running):
        self.list, self.is_running, self.recorder = folder / "list.csv", is_running, None
        self.config = MonitorConfig(list_file=str(self.list), db=folder / "history.db")

    def edit(self, *rows):
        lines = [HEADER, *(row + "," * (3 - row.count(",")) for row in rows), ""]
        self.list.write_text("\n".join(lines))
        if self.recorder and self.is_running:
            self.recorder.reload_list()
        else:
            self.close()
            self.recorder = Recorder(self.config)
        return list(self.recorder.targets)

    def see(self, key, outcome, time):
        target = self.recorder.targets[key]
        check = target.observe(Report(address=target.server.address, **outcome), time, 0)
        self.recorder.writer.record([(target, check)])
        return target

    def close(self):
        if self.recorder:
            self.recorder.close()


@pytest.fixture(params=["running", "stopped"])
def monitor(request, tmp_path):
    with closing(Monitor(tmp_path, request.param == "running")) as monitor:
        yield monitor


@pytest.mark.parametrize(
    ("before", "after", "was"),
    [
        (["A,a.test", "B,b.test"], ["B,b.test", "A,new.test"], [1, 0]),
        (["A,a.test"], ["Renamed,a.test"], [0]),
        (["A,a.test"], [",a.test"], [0]),
        ([",a.test"], [",A.test:25565"], [0]),
        ([",a.test"], [",a.test,java"], [0]),
        ([",a.test"], [",a.test,,lobby.test"], [0]),
        (["A,a.test", "B,b.test"], ["A,b.test", "B,a.test"], [0, 1]),
        (["A,a.test"], ["Old,a.test", "A,b.test"], [None, 0]),
        (["A,a.test"], ["B,b.test"], [None]),
        (["A,a.test"], ["A,b.test", "A,c.test"], [None, None]),
        (["A,a.test", "A,b.test"], ["A,c.test"], [None]),
        (["A,a.test"], ["A,a.test,bedrock", "A,a.test"], [None, 0]),
        ([",a.test,java", ",a.test,bedrock"], [",a.test,bedrock", ",a.test,java"], [1, 0]),
        ([",a.test,,x"], [",a.test,,y", ",a.test,,x"], [None, 0]),
        ([",a.test,,x", ",a.test,,y"], [",a.test,,y"], [1]),
    ],
)
def test_a_row_that_keeps_its_name_or_its_address_is_the_same_server(monitor, before, after, was):
    old, new = monitor.edit(*before), monitor.edit(*after)
    assert [old.index(key) if key in old else None for key in new] == was
    assert monitor.edit(*after) == new


def test_a_moved_server_keeps_its_open_outage_and_public_id_but_not_its_edition(monitor):
    (key,) = monitor.edit("A,a.test")
    monitor.see(key, up(9, ip="8.8.8.8"), START)
    public_id = monitor.see(key, down(), START + 30).public_id
    assert monitor.edit("A,b.test") == [key]
    target = monitor.recorder.targets[key]
    assert (target.server.address, target.public_id) == ("b.test", public_id)
    assert (target.memory.edition, target.memory.has_public_address) == (None, False)
    assert "green" in target.motd
    monitor.see(key, down(), START + 60)
    query = (
        "SELECT address, record_players, start, end FROM servers JOIN outages ON server = number"
    )
    assert sql(monitor.config.db, query) == [("b.test", 9, START + 30, START + 60)]


def test_a_new_rows_id_comes_from_its_address_unless_that_is_taken(monitor):
    assert monitor.edit("A,a.test") == [target_id("a.test", "auto")]
    monitor.edit("A,b.test")
    moved, taken, free = monitor.edit("A,b.test", "B,a.test", "C,c.test")
    assert moved == target_id("a.test", "auto") != taken and free == target_id("c.test", "auto")


def test_a_server_outlives_a_mistyped_address(monitor):
    ids = monitor.edit("A,a.test", "B,b.test")
    assert monitor.edit("A,not an address", "B,b.test") == ids[1:]
    assert monitor.edit("A,new.test", "B,b.test") == ids


def test_a_virtual_host_that_has_left_gives_its_history_to_no_other(monitor):
    (left, _) = monitor.edit(",a.test,,x", ",b.test")
    monitor.edit(",b.test")
    assert left not in monitor.edit(",b.test", ",a.test,,y")
    assert left in monitor.edit(",b.test", ",a.test,,y", ",a.test,,x")


def test_of_two_virtual_hosts_the_first_keeps_the_id_that_an_earlier_format_gave_it(tmp_path):
    with closing(Monitor(tmp_path, is_running=False)) as monitor:
        (given,) = monitor.edit(",a.test,,x")
        sql(monitor.config.db, "UPDATE servers SET virtual_host = NULL")
        first, second = monitor.edit(",a.test,,x", ",a.test")
        assert first == given != second and not monitor.recorder.list_state.notes


OLD, NEW = Server("old.test", "Old"), Server("new.test", "New")


def merge(path, *words, status=0):
    result = CliRunner().invoke(pingstone, ["history", "merge", *words, "--db", str(path)])
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def bench(tmp_path):
    with closing(Bench(tmp_path / "history.db", [OLD], interval=60, now=START - 60)) as bench:
        yield bench


def relist(bench, *servers):
    bench.servers = servers
    bench.restart()


def test_a_merge_joins_sums_checks_outages_and_records_beside_a_running_monitor(bench):
    bench.see(up(40), down(), down(), *[up(4)] * 4)
    old = bench.targets[0]
    relist(bench, NEW)
    bench.see(up(2), down(), up(2))
    assert "Merged Old" in merge(bench.path, "old", bench.targets[0].id)
    bench.see(up(2))
    assert (bench.read().record_players, bench.read().first_seen) == (40, START)
    assert [outage["seconds"] for outage in bench.read("outages")] == [60, 120]
    for name in ("hour", "day", "week", "all"):
        summary = Summary.of(bench.read("history", name))
        assert (summary.uptime, summary.players_peak) == (pytest.approx(6 / 9, abs=1e-4), 40)
    with bench.reader() as reader:
        assert reader.successor(old.public_id, public=True) == bench.targets[0].id
        assert reader.successor(old.id, public=False) == bench.targets[0].id
        assert reader.successor(old.id, public=True) is None and old.id not in reader.ids()
    assert "no server" in merge(bench.path, "Old", "New", status=2)


def test_where_both_were_watched_the_new_servers_own_time_stands(bench):
    bench.see(*[up(5)] * 60)
    relist(bench, NEW, OLD)
    bench.see(*[(up(7), down())] * 61)
    relist(bench, NEW)
    merge(bench.path, "old.test", "New")
    for name in ("day", "week", "all"):
        points = bench.read("history", name)
        assert round(sum(point.up_seconds for point in points)) == 2 * HOUR - 60
        assert round(sum(point.down_seconds for point in points)) == 0
    assert bench.read("outages") == []
    assert sql(bench.path, f"SELECT count(*) FROM rollups WHERE width = {DAY}") == [(1,)]


def test_a_merge_that_cannot_be_meant_changes_nothing(bench):
    relist(bench, NEW, Server("twin.test", "New"), Server("c.test", "C"))
    bench.see(up())
    before = dump(bench.path)
    for words, reason in (
        (("Old", "Nobody"), "no server"),
        (("Old", "New"), bench.targets[1].id),
        (("C", "c.test"), "the same server"),
        (("C", "Old"), "name the old server first"),
        (("C", "new.test"), "out of its list first"),
    ):
        assert reason in merge(bench.path, *words, status=2)
    assert dump(bench.path) == before
    assert "no history" in merge(bench.path.with_name("other.db"), "a", "b", status=2)
    bench.close()
    assert "take the old server out of the list" in merge(bench.path, "C", "new.test")
