import asyncio
import itertools
import os
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

import pingstone
from tests.support import names
from tests.support.commands import Daemon
from tests.support.servers import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_serial = itertools.count(1)


@pytest.fixture
def start():
    """Starts scripted servers, which stop with the test."""
    started = []

    def start(*scripts, **options):
        started.append(Server(*scripts, **options))
        return started[-1]

    yield start
    for server in started:
        server.stopping.set()
    for server in started:
        server.close()


@pytest.fixture
def name_server(start):
    return lambda records, **options: start(udp=names.zone(records, **options))


@pytest.fixture
def own_ip():
    """A loopback address that no other test has, for the default ports."""
    return f"127.{os.getpid() % 250 + 1}.{os.getpid() // 250 % 256}.{next(_serial) % 250 + 2}"


@pytest.fixture
def daemon(tmp_path):
    started = []

    def daemon(*arguments, **options):
        started.append(Daemon(tmp_path / f"daemon{len(started)}.log", arguments, **options))
        return started[-1].ready()

    yield daemon
    for each in started:
        each.stop()
        assert "Traceback" not in each.log, each.log


@pytest.fixture(params=["blocking", "asyncio"])
def api(request):
    """The library's calls through each driver."""
    if request.param == "blocking":
        return pingstone

    def blocking(call):
        return lambda *args, **options: asyncio.run(call(*args, **options))

    calls = ("status", "query", "check", "diagnose")
    return SimpleNamespace(**{name: blocking(getattr(pingstone.aio, name)) for name in calls})
