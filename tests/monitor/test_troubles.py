"""The recorder under its own troubles, in this process, against servers on loopback."""

import sqlite3
from contextlib import ExitStack, closing, contextmanager

import pytest

from pingstone._common.options import Options
from pingstone.apps.monitor.checking.recorder import Recorder
from pingstone.apps.monitor.config import MonitorConfig
from pingstone.lists import ListError
from tests.support import servers, webhook, wire
from tests.support.scripted import scripted
from tests.support.servers import eventually

# On a busy machine or under Wine, a check of a live server can take most of a second.
SHORT_TIMEOUT = 2


@pytest.fixture
def config(tmp_path):
    def config(*rows, **settings):
        (tmp_path / "list").write_text("".join(f"{row}\n" for row in rows), encoding="utf-8")
        usual = {"list_file": str(tmp_path / "list"), "db": tmp_path / "db", "interval": 0.1}
        return MonitorConfig(**usual | {"notify_after": 2} | settings)

    return config


@pytest.fixture
def hook():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(webhook.webhook())


@contextmanager
def running(config):
    with closing(Recorder(config)) as recorder:
        recorder.start(on_end=tuple)
        try:
            yield recorder
        finally:
            recorder.stop()


def states(recorder):
    return [target.memory.state for target in recorder.targets.values()]


def kinds(recorder):
    return [trouble.kind for trouble in recorder.troubles]


def query(config, statement):
    with closing(sqlite3.connect(config.db)) as database:
        return database.execute(statement).fetchall()


class Flapping:
    """A server's script that fails every other check."""

    outages, is_down = 0, False

    def __call__(self, peer):
        self.is_down = not self.is_down
        self.outages += self.is_down
        servers.java(wire.framed(b"\0" + wire.framed(b"<html>")) if self.is_down else None)(peer)


def test_an_alert_waits_through_a_restart_and_reaches_each_destination_once(config, start, hook):
    server, steady, broken = scripted(start), hook(), hook()
    server.script, broken.works = servers.hangs_up, False
    settings = config(server.address, notify=(steady.url, broken.url))
    with running(settings) as recorder:
        eventually(lambda: steady.messages and kinds(recorder) == ["alerts"])
    assert b"s3cret" not in settings.db.read_bytes()
    server.script, broken.works = servers.java(), True
    with running(settings):
        eventually(lambda: all("up again" in "".join(each.messages) for each in (steady, broken)))
    for each in (steady, broken):
        lines = "\n".join(each.messages).splitlines()
        assert [line.split()[2] for line in lines] == ["down", "up"]
    assert query(settings, "SELECT * FROM outbox") == []
    assert len(query(settings, "SELECT * FROM outages")) == 1


def test_unstable_and_reminders_go_to_their_tag_and_outlive_a_restart(config, start, hook):
    server, ours, theirs = scripted(start), hook(), hook()
    notify = f"ours={ours.url}", f"theirs={theirs.url}"
    rows = "address,notify", f"{server.address},ours"
    options = Options(edition="java", ping=False)
    settings = config(*rows, notify=notify, notify_after=4, remind=0.3, options=options)
    server.script = flaps = Flapping()
    with running(settings):
        assert "is unstable (rejected): 3 short outages" in eventually(lambda: ours.messages)[0]
    with running(settings):
        flaps.outages = 0
        eventually(lambda: flaps.outages > 4)
        server.script = servers.java()
        assert "has settled" in eventually(lambda: ours.messages[1:], 60)[0]
        server.script = servers.hangs_up
        eventually(lambda: "is still down after" in ours.messages[-1])
    assert "is down (closed)" in ours.messages[2] and theirs.messages == []


def test_many_outages_at_once_are_one_message(config, start, hook):
    address, taker = start().address, hook()
    rows = [f"{address}?row={number}" for number in range(40)]
    with running(config(*rows, notify=(taker.url,), interval=0.3)):
        (message,) = eventually(lambda: taker.messages)
    assert message.startswith("40 servers are down:") and message.count("is down (refused)") == 40


def test_a_silent_resolver_is_said_once_and_is_nobodys_outage(config, start, name_server, hook):
    records, taker = {"a.test": None}, hook()
    dns = name_server(records, ttl=0).address
    options = Options(dns=dns, timeout=SHORT_TIMEOUT, edition="java")
    settings = config(f"a.test:{start(servers.java()).port}", options=options, notify=(taker.url,))
    with running(settings) as recorder:
        eventually(lambda: taker.messages)
        assert (kinds(recorder), states(recorder)) == (["resolver"], ["unknown"])
    with running(settings) as recorder:
        eventually(lambda: kinds(recorder) == ["resolver"])
        records.update({"a.test": (), "a.test A": ["127.0.0.1"]})
        eventually(lambda: taker.messages[1:], 60)
        assert kinds(recorder) == []
    blind, sees_again = taker.messages
    assert "cannot check: the resolver is failing" in blind and "again" in sees_again
    assert query(settings, "SELECT * FROM outages") == []


def test_a_canary_that_answers_makes_silence_on_every_network_an_outage(config, start, hook):
    try:
        farm = [scripted(start, host=f"127.{number}.0.1") for number in (1, 2, 3)]
    except OSError:
        pytest.skip("this system has only one loopback address")
    options = Options(timeout=SHORT_TIMEOUT, edition="java")
    rows = [server.address for server in farm]
    for canaries, state in (((), "unknown"), ((start(servers.silent).address,), "down")):
        for server in farm:
            server.script = servers.java()
        with running(config(*rows, options=options, canaries=canaries)) as recorder:
            eventually(lambda: all(target.latest for target in recorder.targets.values()))
            eventually(lambda: states(recorder) == ["up"] * 3)
            for server in farm:
                server.script = servers.silent
            eventually(lambda state=state: states(recorder) == [state] * 3)
            eventually(
                lambda canaries=canaries: kinds(recorder) == ([] if canaries else ["network"])
            )


def test_a_deleted_database_is_said_once_and_keeps_the_waiting_alerts(config, start, hook):
    taker = hook()
    taker.works = False
    settings = config(start().address, notify=(taker.url,))
    with running(settings) as recorder:
        eventually(lambda: taker.refused)
        try:
            settings.db.unlink()
        except PermissionError:
            pytest.skip("this system does not delete an open file")
        eventually(lambda: "storage" in kinds(recorder))
        eventually(lambda: len(query(settings, "SELECT * FROM outbox")) == 2)
        assert recorder.storage_works
        taker.works = True
        down, repaired = eventually(lambda: taker.messages[1:] and taker.messages, 90)
    assert "is down" in down and "the database was deleted" in repaired


def test_each_row_has_its_own_options(config, start):
    handshakes = []
    first, second = (start(servers.java(seen=handshakes)).address for _ in range(2))
    with running(config("address,virtual_host", f"{first},lobby.test", f"{second},")) as recorder:
        eventually(lambda: states(recorder) == ["up", "up"])
    assert {b"lobby.test" in handshake for handshake in handshakes} == {True, False}


GOOD = "name,address\nA,a.test\nB,b.test:25570\nC,c.test:25570\n"


@pytest.mark.parametrize(
    "saved",
    ["", "\n", "name,address\n", "name,addr", GOOD[:27], GOOD[:-3], "\0" * 40, '[{"ip": ', None],
)
def test_an_emptied_or_half_saved_list_is_not_used(config, tmp_path, saved):
    with closing(Recorder(config(*GOOD.split()))) as recorder:
        targets = recorder.targets
        (tmp_path / "list").unlink()
        if saved is not None:
            (tmp_path / "list").write_text(saved)
        recorder.reload_list()
        assert recorder.targets is targets and recorder.list_state.error
        assert kinds(recorder) == ["list"]
        (tmp_path / "list").write_text("name,address,muted\nRenamed,a.test,yes")
        recorder.reload_list()
        (target,) = recorder.targets.values()
        assert target is targets[target.id] and (target.title, target.muted) == ("Renamed", True)
        assert (recorder.list_state.error, kinds(recorder)) == (None, [])


def test_clearing_the_last_cell_of_a_file_without_a_final_line_break_is_an_edit(config, tmp_path):
    with closing(Recorder(config("address,muted", "a.test,yes"))) as recorder:
        (tmp_path / "list").write_text("address,muted\na.test,")
        recorder.reload_list()
        assert [target.muted for target in recorder.targets.values()] == [False]


def test_skipped_and_repeated_rows_and_bad_values_are_noted(config):
    rows = ["a.test,,", "a b,,", "a.test,,", "A.test:25565,,", "b.test,soon,", "c.test,,never"]
    with closing(Recorder(config("address,timeout,maintenance", *rows))) as recorder:
        assert len(recorder.targets) == 4
        assert [(note.line, note.kind) for note in recorder.list_state.notes] == [
            *((3, "skipped"), (4, "repeated"), (5, "repeated"), (6, "setting"), (7, "setting"))
        ]


def test_a_tag_that_no_destination_has_is_noted(config, hook):
    rows = "address,notify", "a.test,Ops", "b.test,ops opps"
    with closing(Recorder(config(*rows, notify=(f"ops={hook().url}",)))) as recorder:
        (note,) = recorder.list_state.notes
    assert (note.line, note.message) == (3, "notify 'opps' is ignored: no --notify has that tag")


def test_the_lists_encoding(config, tmp_path):
    def read(**settings):
        chosen = config(**settings)
        (tmp_path / "list").write_bytes("name,address\nМир,a.test\n".encode("cp1251"))
        with closing(Recorder(chosen)) as recorder:
            return next(iter(recorder.targets.values())).title, recorder.list_state.notes

    assert read(encoding="windows-1251") == ("Мир", ())
    assert "--encoding" in read()[1][0].message


def test_a_list_of_only_bad_rows_stops_the_start_before_a_database_is_made(config):
    settings = config("a b")
    with pytest.raises(ListError, match="names a server"):
        Recorder(settings)
    assert not settings.db.exists()


def test_our_own_dead_proxy_is_unknown_and_no_outage(config, start):
    settings = config(
        start(servers.java()).address, options=Options(socks=f"socks5://{start().address}")
    )
    with running(settings):
        eventually(lambda: len(query(settings, "SELECT * FROM checks")) >= 3)
    assert query(settings, "SELECT DISTINCT online, error FROM checks") == [(None, "proxy")]
    assert (
        query(settings, "SELECT * FROM outages") == query(settings, "SELECT * FROM rollups") == []
    )
