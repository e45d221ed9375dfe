import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

import pingstone
from examples import chat_bot, virtual_hosts
from pingstone.testing import FakeServer
from tests.support import client

EXAMPLES = Path(chat_bot.__file__).parent


def test_each_that_uses_asyncio_imports_aio_before_its_loop_runs():
    sources = [path.read_text(encoding="utf-8") for path in EXAMPLES.glob("*.py")]
    sources = [source for source in sources if "import asyncio" in source]
    assert len(sources) == 3 and all("\nimport pingstone.aio" in source for source in sources)


def test_chat_bot():
    with FakeServer(pingstone.Listing("§l@everyone", players=["a_b_c"])) as server:
        answer = asyncio.run(chat_bot.status_command(f"`{server.address}`", public_only=False))
        refusal = asyncio.run(chat_bot.status_command(server.address))
    assert "is running" in answer and "@everyone" not in answer and r"a\_b\_c" in answer
    assert refusal == "That is not a public address"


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
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", tmp_path, EXAMPLES]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
