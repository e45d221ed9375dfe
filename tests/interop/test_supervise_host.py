"""`supervise` on a real terminal, as process 1, on a small disk, and killed at random."""

import json
import os
import random
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.commands import PINGSTONE, Daemon
from tests.support.servers import eventually
from tests.support.supervised import GAME, ServerFolder, ServersFile, kill, type_line

pytestmark = pytest.mark.interop


@pytest.fixture
def folder(tmp_path):
    folder = ServerFolder(tmp_path / "server", relays=True)
    yield folder
    folder.disconnect_players()


@pytest.fixture
def supervise(folder, tmp_path):
    started = []

    def supervise(*flags, before=(), **options):
        arguments = ["supervise", folder.path, *folder.flags, *flags, "--", *GAME]
        started.append(Daemon(tmp_path / "log", arguments, [*before, *PINGSTONE], **options))
        return started[-1].ready()

    yield supervise
    for each in started:
        each.stop()
        assert "Traceback" not in each.log, each.log


@pytest.mark.parametrize("ending", ["ctrl-c", "closed"])
def test_a_terminal_reaches_the_game_only_through_us(folder, supervise, program, ending):
    keyboard, terminal = os.openpty()
    # The tests themselves may run under `nohup`, which a real terminal session does not inherit.
    session = ["env", "--default-signal", program("setsid"), "--ctty"]
    supervisor = supervise(before=session, stdin=terminal, stdout=terminal)
    os.close(terminal)
    with open(keyboard, "wb", buffering=0) as keys:  # noqa: PTH123
        folder.join().expect_play()
        keys.write(b"say hello\n")
        folder.wait_for("typed say hello")
        with folder.holding("saving"):
            if ending == "closed":
                keys.close()
                folder.wait_for("typed stop")
            else:
                keys.write(b"\x03")
                folder.wait_for("typed stop")
                keys.write(b"\x03")
                eventually(lambda: "still waiting" in supervisor.log)
            assert supervisor.process.poll() is None
        assert supervisor.process.wait(20) == 0
    assert folder.events()[-2:] == ["typed stop", "saved"]


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def test_as_process_1_it_reaps_orphans_and_obeys_sigterm(folder, supervise, program):
    as_root = ["--map-root-user"] if os.geteuid() else []
    container = [program("unshare"), *as_root, "--pid", "--fork", "--mount-proc", "--kill-child"]
    orphans = "true & true & exec true"
    outside = supervise("--on-start", orphans, before=container, stdin=subprocess.DEVNULL)
    (pid,) = children(outside.process.pid)
    try:
        folder.join().expect_play()
        assert Path(f"/proc/{pid}/status").read_text().count(f"NSpid:\t{pid}\t1\n") == 1
        # The game's keeper and its standby are left, and no zombie of the hook's.
        eventually(lambda: len(children(pid)) == 2)
    finally:
        os.kill(int(pid), signal.SIGTERM)
    assert outside.process.wait(20) == 0
    assert folder.events()[-2:] == ["typed stop", "saved"]


def test_a_stalled_reader_of_our_output_holds_up_nothing(folder, supervise):
    supervisor = supervise("--idle", 0.3, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with supervisor.process.stdin as console, supervisor.process.stdout:
        player = folder.join().expect_play()
        console.write((b"say " + b"a" * 1000 + b"\n") * 500)
        console.flush()
        folder.wait_for("typed say", 500)
        player.close()
        folder.wait_for("saved")
        folder.join().expect_play()
        assert supervisor.stop() == 0


def test_a_small_disk_does_not_fill_while_our_output_is_not_read(folder, supervise, program):
    as_root = ["--map-root-user"] if os.geteuid() else []
    disk = folder.path / ".pingstone"
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=8m none "$0" && exec "$@"'
    small_disk = [program("unshare"), *as_root, "--mount", "sh", "-c", mount, disk]
    folder.set_game(flood=30)
    supervisor = supervise(before=small_disk, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    with supervisor.process.stdout:
        folder.join().expect_play()
        seen_by_it, free = f"/proc/{supervisor.process.pid}/root{disk}", []
        eventually(lambda: free.append(os.statvfs(seen_by_it).f_bavail) or folder.events("flooded"))
        assert min(free) > 0 and supervisor.stop() == 0


def wait_for_lines(supervisor, count, seconds):
    """Let it take about this many steps, if it has any to take."""
    enough, give_up_at = supervisor.log.count("\n") + count, time.monotonic() + seconds
    while supervisor.log.count("\n") < enough and time.monotonic() < give_up_at:
        time.sleep(0.005)


def test_killing_us_at_random_never_gives_two_games_or_too_many(tmp_path):
    chance, file = random.Random(24), ServersFile(tmp_path, max_running=2)
    timeline, hook = tmp_path / "timeline.log", "echo $(basename $PWD) hook >> ../timeline.log"
    file.add("plain", idle=0.2, on_start=hook, on_stop=hook)
    looping = file.add("looping", idle=0.2)
    file.tables["looping"]["command"] = looping.script("while true; do GAME || exit; sleep 3; done")
    trapping = file.add("trapping", idle=0.2)
    file.tables["trapping"]["command"] = trapping.script("GAME & wait")
    file.add_external("external", idle=0.2)
    for each in file.folders:
        # Without a lock, only we can keep two games apart.
        each.set_game(lock=False, timeline=str(timeline), lifetime=900)
    file.save()

    def start():
        arguments = ["supervise", "--config", file.path]
        # Without compiled files, most of this test's time would go into compiling.
        compiled = {
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(tmp_path / "compiled"),
        }
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        return Daemon(tmp_path / "log", arguments, env=os.environ | compiled, **streams)

    for _ in range(int(os.environ.get("SUPERVISE_KILLS", "200"))):
        supervisor = start()
        with supervisor.process.stdin:
            try:
                if chance.random() < 0.9:
                    supervisor.ready()
                    for folder in chance.sample(file.folders, chance.randint(0, 3)):
                        folder.join(protocol=47)
                    type_line(supervisor, chance.choice([b"", b"plain restart", b"looping stop"]))
                    wait_for_lines(
                        supervisor, chance.randint(0, 8), chance.choice([0.2] * 4 + [0.8] * 3 + [3])
                    )
                time.sleep(chance.expovariate(20))
            finally:
                kill(supervisor)
        assert "Traceback" not in supervisor.log and "had saved" not in supervisor.log, (
            supervisor.log
        )
        for folder in file.folders:
            folder.disconnect_players()
    last = start().ready()
    with last.process.stdin:
        type_line(last, b"exit")
        last.process.wait(60)

    running, starts = set(), 0
    for name, event, *_ in map(str.split, timeline.read_text().splitlines()):
        assert event not in ("started", "hook") or name not in running, timeline
        if event == "started":
            running.add(name)
            starts += 1
        elif event == "saved":
            running.remove(name)
        assert len(running) <= 2, timeline
    print(starts, "starts")
    for state in tmp_path.glob("**/state.json"):
        assert not json.loads(state.read_text())["is_unsaved"], state
    assert not running and all(folder.events("saved") for folder in file.folders)


@pytest.mark.parametrize("stays_open", [False, True])
def test_a_game_in_tmux_saves_sleeps_and_wakes(folder, program, tmp_path, stays_open):
    tmux = [program("tmux"), "-S", "./tmux.socket"]
    ours, work = shlex.join(tmux), '"GAME; echo copied >> events.log"'
    text = (
        f"{ours} new -d sh; {ours} send-keys {work} Enter"
        if stays_open
        else f"{ours} new -d {work}"
    )
    arguments = ["supervise", folder.path, *folder.flags, "--idle", 0.1, "--", *folder.script(text)]
    supervisor = Daemon(tmp_path / "log", arguments, stdin=subprocess.DEVNULL).ready()
    try:
        for _ in range(2):
            folder.join().expect_play().close()
            folder.wait_for("signalled", len(folder.events("started")))
    finally:
        assert supervisor.stop() == 0
        subprocess.run([*tmux, "kill-server"], cwd=folder.path, capture_output=True)
    assert folder.steps() == ["started", "bound", "login", "signalled", "saved", "copied"] * 2
