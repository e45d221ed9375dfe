"""The machine's own resolver, with dnsmasq, in a network and mounts of the test's own."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.interop

PROGRAM = """
import asyncio, pathlib, pingstone, pingstone.testing, subprocess, sys, threading
from tests.support.servers import eventually

def name_server(ip, *records):
    flags = "-k --conf-file=/dev/null --pid-file= --no-resolv --no-hosts --bind-interfaces"
    flags += f" --user= --group= --local=/test/ --local-ttl=300 --listen-address={ip}"
    process = subprocess.Popen(["dnsmasq", *flags.split(), *records])
    eventually(lambda: pingstone.check("no.test:1", dns=ip).error.kind == "dns")
    return process

def rows():
    for ip in ("127.0.0.2", "127.0.0.3"):
        pathlib.Path(sys.argv[1]).write_text(f"nameserver {ip}\\n")
        answered.clear()
        yield f"mc.test:{server.port}"
        answered.wait()

async def with_aio():
    return [answered.set() or (await pingstone.aio.check(row)).online for row in rows()]

answered = threading.Event()
old, new = name_server("127.0.0.2"), name_server("127.0.0.3", "--host-record=mc.test,127.0.0.1")
with pingstone.testing.FakeServer() as server:
    print([answered.set() or report.online for report in pingstone.check_many(rows())])
    print(asyncio.run(with_aio()))
    print([answered.set() or pingstone.check(row).online for row in rows()])
"""


def test_a_change_of_name_server_is_picked_up(tmp_path):
    (path := tmp_path / "resolv.conf").touch()
    prepare = 'ip link set lo up && mount --bind "$0" /etc/resolv.conf && "$@" "$0"'
    # The process namespace ends the name servers along with the program.
    command = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child"]
    command += ["sh", "-c", f"PATH=$PATH:/usr/sbin; {prepare}", path, sys.executable, "-c", PROGRAM]
    assert subprocess.check_output(command, text=True, timeout=120) == "[False, True]\n" * 3
