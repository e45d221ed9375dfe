import asyncio
import logging
import sys
import threading

import pytest

from pingstone.apps.supervisor import players, runner, service
from pingstone.apps.supervisor.config import Config
from tests.support.servers import eventually
from tests.support.supervised import GAME, ServerFolder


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

    def __init__(self, folder, config, caplog):
        self._folder = folder
        self._caplog = caplog
        self._error = None
        self._thread = threading.Thread(target=self._run, args=[config], daemon=True)
        ready_lines = self.log.count("listening on")
        self._thread.start()
        eventually(lambda: self._error or self.log.count("listening on") > ready_lines)
        if self._error:
            raise self._error

    def _run(self, config):
        async def main():
            self._loop = asyncio.get_running_loop()
            self._supervisor = service.Supervisor(config)
            await self._supervisor.run()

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
            self._folder.disconnect_players()
            self.shut_down()
            self._thread.join(20)
        assert not self._thread.is_alive()
        if self._error:
            raise self._error


@pytest.fixture
def supervise(caplog, monkeypatch):
    """Starts supervisors whose every wait is short."""
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(service, "SLOW_TICK", 0.05)
    monkeypatch.setattr(runner, "PROCESS_POLL", 0.02)
    monkeypatch.setattr(runner, "FASTEST_POLL", 0.03)
    monkeypatch.setattr(players, "REQUEST_INTERVAL", 0.05)
    monkeypatch.setattr(players, "_MOST_UNANSWERED", 1000)
    monkeypatch.setattr("pingstone.apps.supervisor.lifecycle._FIRST_BACK_OFF", 0.1)
    started = []

    def supervise(folder, command=GAME, **options):
        if folder.relays:
            options |= {"host": "127.0.0.1", "port": folder.port}
        config = Config(directory=folder.path, command=command, **options)
        started.append(SupervisorThread(folder, config, caplog))
        return started[-1]

    yield supervise
    for each in started:
        each.stop()
    assert "Traceback" not in "".join(map(logging.Formatter().format, caplog.get_records("call")))
