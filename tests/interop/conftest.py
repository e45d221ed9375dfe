import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.ports import unused_port
from tests.support.servers import eventually

NODE = Path(__file__).with_name("node")


def _missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing: run `make interop`")


@pytest.fixture
def program():
    def find(name):
        path = os.environ["PATH"] + ":/usr/sbin:/usr/games"
        return shutil.which(name, path=path) or _missing(name)

    return find


@pytest.fixture
def node(program):
    if not (NODE / "node_modules").exists():
        _missing("node_modules")
    return lambda script, *arguments: [program("node"), NODE / script, *map(str, arguments)]


@pytest.fixture
def spawn():
    """Starts a peer, and waits for its TCP port or else for a line from it."""
    processes = []

    def listens(port):
        with socket.socket() as sock:
            return sock.connect_ex(("127.0.0.1", port)) == 0

    def spawn(command, port=None):
        processes.append(subprocess.Popen(command, stdout=None if port else subprocess.PIPE))
        if port:
            eventually(lambda: listens(port))
        else:
            assert processes[-1].stdout.readline() == b"ready\n"

    yield spawn
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def node_server(node, spawn):
    def node_server(kind, *arguments):
        spawn(node("servers.cjs", kind, port := unused_port(), *arguments))
        return f"127.0.0.1:{port}"

    return node_server


@pytest.fixture
def dnsmasq(program, spawn):
    def dnsmasq(*records):
        flags = "-k --conf-file=/dev/null --pid-file= --no-resolv --no-hosts --bind-interfaces "
        flags += f"--listen-address=127.0.0.1 --local=/test/ --port={(port := unused_port())}"
        spawn([program("dnsmasq"), *flags.split(), *records], port)
        return f"127.0.0.1:{port}"

    return dnsmasq


@pytest.fixture
def haproxy(program, spawn, tmp_path):
    def haproxy(backend, bind="", server=""):
        config = tmp_path / f"{(port := unused_port())}.cfg"
        timeouts = "".join(f" timeout {side} 10s\n" for side in ("connect", "client", "server"))
        config.write_text(
            f"global\n maxconn 100\nlisten front\n mode tcp\n{timeouts}"
            f" bind 127.0.0.1:{port} {bind}\n server back {backend} {server}\n"
        )
        spawn([program("haproxy"), "-db", "-f", config], port)
        return f"127.0.0.1:{port}"

    return haproxy
