"""Both sites as real commands, with more idle and slow clients than they have descriptors."""

import socket
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from tests.support import servers
from tests.support.commands import PINGSTONE
from tests.support.servers import eventually

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.interop

CLIENTS = 1100


@pytest.fixture
def cramped(daemon, program):
    """Starts a command that can never have more than 1,024 descriptors."""
    command = [program("prlimit"), "--nofile=1024:1024", *PINGSTONE]
    return lambda *arguments: daemon(*arguments, "--port", 0, program=command)


@pytest.fixture
def crowd():
    """Connects the clients to a site. Half send nothing, and half the start of a request."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * CLIENTS), hard))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))

        def crowd(site):
            for number in range(CLIENTS):
                client = stack.enter_context(socket.create_connection(("127.0.0.1", site.port), 30))
                client.sendall(b"GET / HTTP/1.1\r\nHo" * (number % 2))

        yield crowd


def descriptors(site):
    return {int(path.name) for path in Path(f"/proc/{site.process.pid}/fd").iterdir()}


def test_the_monitor_goes_on_checking(cramped, crowd, start, tmp_path):
    watched = [start(servers.java()) for _ in range(5)]
    (tmp_path / "servers.txt").write_text("\n".join(each.address for each in watched))
    monitor = cramped(
        "monitor", tmp_path / "servers.txt", "--db", tmp_path / "db", "--interval", 0.2
    )
    crowd(monitor)
    wanted = [each.connections + 5 for each in watched]
    eventually(lambda: all(each.connections >= n for each, n in zip(watched, wanted, strict=True)))

    assert len(descriptors(monitor)) < 200
    listed = monitor.json("/api/servers")["servers"]
    assert [each["state"] for each in listed] == ["up"] * 5
    for each in listed:
        points = monitor.json(f"/api/servers/{each['id']}/history")["points"]
        assert all(point["online"] for point in points)
    assert "pingstone_check_failures_total{" not in monitor.text("/metrics")
    assert monitor.json("/health")["troubles"] == []


def test_the_look_up_service_goes_on_checking(cramped, crowd, start):
    api = cramped("api", "--allow-private")
    crowd(api)
    assert api.json(f"/v1/check/{start(servers.java()).address}")["online"]
    assert len(descriptors(api)) < 320


def test_a_site_with_no_descriptor_left_still_answers(cramped, start):
    api, server = cramped("api", "--allow-private", "--timeout", 0.5), start(servers.java())
    with socket.create_connection(("127.0.0.1", api.port), 30) as first:
        # Once this is answered, the site has opened all that it keeps open.
        first.sendall(b"GET /health HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
        while first.recv(4096):
            pass
    in_use = descriptors(api)
    lowest_free = next(number for number in count() if number not in in_use)
    resource.prlimit(api.process.pid, resource.RLIMIT_NOFILE, (lowest_free, 1024))
    assert [api.get("/health")[0] for _ in range(3)] == [200] * 3
    assert api.get(f"/v1/check/{server.address}")[0] == 503

    resource.prlimit(api.process.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    assert api.json(f"/v1/check/{server.address}")["online"]
