import asyncio
import itertools
import os
import socket
import sys
from contextlib import suppress
from types import SimpleNamespace

import pycares
import pytest
from hypothesis import HealthCheck, settings

import pingstone
from tests.support import names
from tests.support.commands import Daemon
from tests.support.servers import Server, drops, eventually

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_serial = itertools.count(1)


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("this needs Linux")


@pytest.fixture
def start():
    """Starts scripted servers, which stop with the test."""
    started = []

    def start(*scripts, **options):
        has_own_ip = options.get("host", "127.0.0.1") not in ("127.0.0.1", "::1")
        if sys.platform == "win32" and has_own_ip and options.get("udp") not in (None, drops):
            pytest.skip("under Wine, a UDP reply from another loopback address never arrives")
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
def use_name_server(monkeypatch, tmp_path):
    """Makes a test's name server the machine's only one, so that no look-up leaves loopback."""
    path, real = tmp_path / "resolv.conf", socket.getaddrinfo

    def numbers_only(host, port, family=0, type=0, proto=0, flags=0):
        return real(host, port, family, type, proto, flags | socket.AI_NUMERICHOST)

    class Channel(pycares.Channel):
        # pycares frees its `resolvconf_path` before c-ares has read it, so we cannot use that.
        def __init__(self, servers, **options):
            super().__init__(servers=servers or path.read_text().split()[1:], **options)

    def use_name_server(server):
        replacement = tmp_path / "resolv.new"
        replacement.write_text(f"nameserver {server.address}\n")
        replacement.replace(path)

    monkeypatch.setattr("pycares.Channel", Channel)
    monkeypatch.setattr("pingstone.net.resolver.RESOLV_CONF", str(path))
    monkeypatch.setattr("socket.getaddrinfo", numbers_only)
    return use_name_server


@pytest.fixture
def own_ip():
    """A loopback address that no other test has, for the default ports."""
    ip = f"127.{os.getpid() % 250 + 1}.{os.getpid() // 250 % 256}.{next(_serial) % 250 + 2}"
    with socket.socket() as sock:
        try:
            sock.bind((ip, 0))
        except OSError:
            pytest.skip("this system has only one loopback address, as macOS does")
    return ip


@pytest.fixture(autouse=sys.platform == "win32")
def turn_at_the_default_ports(request):
    """Under Wine, loopback addresses share their ports. So tests with `own_ip` take turns."""

    def try_to_lock():
        with suppress(OSError):
            lock.bind(("127.0.0.1", 25564))
            return True

    with socket.socket() as lock:
        if "own_ip" in request.fixturenames:
            eventually(try_to_lock, 120)
        yield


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
