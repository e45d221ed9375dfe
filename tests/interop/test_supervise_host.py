"""`supervise` on a real terminal, as process 1, and with a reader of its output that stalls."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import PINGSTONE, Daemon
from tests.support.servers import eventually
from tests.support.supervised import GAME, ServerFolder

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
    container = [program("unshare"), *as_root, "--pid", "--fork", "--kill-child"]
    orphans = "echo $PPID > parent; true & true & exec true"
    outside = supervise("--on-start", orphans, before=container, stdin=subprocess.DEVNULL)
    (pid,) = children(outside.process.pid)
    try:
        folder.join().expect_play()
        assert (folder.path / "parent").read_text() == "1\n"
        eventually(lambda: len(children(pid)) == 1)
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
