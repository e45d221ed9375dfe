import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import pingstone
from examples import list_site, virtual_hosts
from pingstone.testing import FakeServer
from tests.support import client


def test_list_site(start):
    with (
        FakeServer(pingstone.Listing("<b>")) as server,
        closing(sqlite3.connect(":memory:")) as site,
    ):
        site.execute(
            "CREATE TABLE servers (id INTEGER PRIMARY KEY, address, online, players, motd_html)"
        )
        site.executemany(
            "INSERT INTO servers (address) VALUES (?)", [[server.address], [start().address]]
        )
        list_site.poll(site, public_only=False)
        rows = site.execute("SELECT online, players, motd_html FROM servers").fetchall()
    assert rows == [(1, 0, "&lt;b&gt;"), (0, None, None)]


def test_virtual_hosts():
    async def main():
        async with virtual_hosts.responder("127.0.0.1", 0) as responder:
            address = f"127.0.0.1:{responder.port}"
            status = await pingstone.aio.status(address, virtual_host="Survival.example.org")
            return status, await asyncio.to_thread(client.join, responder.port)

    status, refusal = asyncio.run(main())
    assert status.motd.legacy() == "§aSurvival§r is back at noon"
    assert refusal["text"] == "Sorry, player_one.\nThere is no server by that name"


@pytest.mark.interop
def test_they_type_check_as_a_users_code_would(tmp_path):
    examples = Path(list_site.__file__).parent
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", tmp_path, examples]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
