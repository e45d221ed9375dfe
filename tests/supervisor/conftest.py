import asyncio
import logging
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from pingstone.apps.supervisor import config_file
from pingstone.apps.supervisor.config import Config, Setup
from pingstone.apps.supervisor.service import Supervisor
from tests.support.commands import PINGSTONE, Daemon
from tests.support.servers import eventually
from tests.support.supervised import GAME, ServerFolder, quick_pace


def _folder(tmp_path, relays):
    folder = ServerFolder(tmp_path / "my server", relays)
    yield folder
    folder.disconnect_players()


@pytest.fixture(params=["hand-over", "relay"])
def folder(request, tmp_path):
    """A server's folder, for each of the two ways in turn."""
    yield from _folder(tmp_path, request.param == "relay")


@pytest.fixture
def hand_over(tmp_path):
    yield from _folder(tmp_path, False)


@pytest.fixture
def relay(tmp_path):
    yield from _folder(tmp_path, True)


class SupervisorThread:
    """A supervisor in this process, on the kind of loop that the command uses."""

    def __init__(self, folders, caplog, *arguments):
        self._folders = folders
        self._caplog = caplog
        self._error = None
        self._thread = threading.Thread(target=self._run, args=arguments, daemon=True)
        ready_lines = self.log.count("listening on")
        self._thread.start()
        eventually(lambda: self._error or self.log.count("listening on") > ready_lines)
        if self._error:
            raise self._error

    def _run(self, *arguments):
        async def main():
            self._loop = asyncio.get_running_loop()
            self._supervisor = Supervisor(*arguments)
            self.has_ended_well = await self._supervisor.run()

        try:
            (asyncio if sys.platform == "win32" else __import__("uvloop")).run(main())
        except Exception as error:
            self._error = error

    @property
    def log(self):
        return self._caplog.text

    @property
    def messages(self):
        return self._caplog.messages

    def wait_for_log(self, text, count=1):
        eventually(lambda: self.log.count(text) >= count)

    def type(self, line):
        self._loop.call_soon_threadsafe(self._supervisor.obey, line.encode())

    def shut_down(self):
        self._loop.call_soon_threadsafe(self._supervisor.shut_down)

    def stop(self):
        if self._thread.is_alive():
            for folder in self._folders:
                folder.disconnect_players()
            with suppress(RuntimeError):  # It has just ended by itself.
                self.shut_down()
        self.wait_for_exit()

    def wait_for_exit(self):
        self._thread.join(20)
        assert not self._thread.is_alive()
        if self._error:
            raise self._error


@pytest.fixture
def start_supervisor(caplog):
    caplog.set_level(logging.INFO)
    started = []

    def start_supervisor(folders, *arguments):
        started.append(SupervisorThread(folders, caplog, *arguments))
        return started[-1]

    yield start_supervisor
    for each in started:
        each.stop()
    assert "Traceback" not in "".join(map(logging.Formatter().format, caplog.get_records("call")))


@pytest.fixture
def supervise(start_supervisor):
    """Starts a supervisor for one folder, whose every wait is short."""

    def supervise(folder, command=GAME, pace=None, **options):
        if folder.relays:
            options |= {"host": "127.0.0.1", "port": folder.port}
        pace = quick_pace(**pace or {})
        config = Config(directory=folder.path, command=command, pace=pace, **options)
        return start_supervisor([folder], Setup((config,)))

    return supervise


@pytest.fixture
def supervise_file(start_supervisor):
    """Starts a supervisor for a `ServersFile`, whose every wait is short."""

    def supervise_file(file, **waits):
        file.save()
        setups = config_file.follow(file.path, {"pace": quick_pace(**waits)})
        return start_supervisor(file.folders, *setups)

    return supervise_file


@pytest.fixture
def command(tmp_path):
    """Starts the real command. Its output goes to the file `output`."""
    started = []

    def command(folder, *flags, game=GAME, program=PINGSTONE):
        arguments = ["supervise", folder.path, *folder.flags, *flags, "--", *game]
        with (tmp_path / "output").open("ab") as output:
            log = tmp_path / f"{len(started)}.log"
            started.append(Daemon(log, arguments, program, stdin=subprocess.PIPE, stdout=output))
        return started[-1].ready()

    yield command
    for each in started:
        each.stop()
        with suppress(OSError):
            each.process.stdin.close()
        assert "Traceback" not in each.log, each.log
