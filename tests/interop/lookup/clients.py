"""`clients.py CLIENT BASE_URL EDITION,HOST,PORT...` prints what a published client finds.

Each client is changed in nothing but its base URL.
"""

import asyncio
import json
import os
import sys


def python_mcstatus(base, edition, host, port):
    os.environ["BASE_MCSTATUS_URL"] = f"{base}/v2"
    from python_mcstatus import statusBedrock, statusJava

    status = (statusJava if edition == "java" else statusBedrock)(host, port)
    return status.online and [status.motd.clean, status.players.online]


def mcstatusio(base, edition, host, port):
    from mcstatusio import BedrockServer, JavaServer

    for name in ("JavaServer", "BedrockServer"):
        sys.modules[f"mcstatusio.{name}"].BASE_URL = f"{base}/v2"
    status = (JavaServer if edition == "java" else BedrockServer)(host, port, timeout=30).status()
    return status.online and [status.motd.clean, status.players.online]


def mcsrvstatus(base, edition, host, port, version=3):
    from mcsrvstatus import MinecraftServerStatus
    from mcsrvstatus.exceptions import ServerNotFoundError

    MinecraftServerStatus.BASE_URL = base
    with MinecraftServerStatus() as client:
        ask = client.get_server_status if edition == "java" else client.get_bedrock_status
        try:
            status = ask(f"{host}:{port}", version)
        except ServerNotFoundError:
            return False
    names = [status.players.list] if version == 2 else []
    return [status.motd.text, status.players.online, *names]


def mcsrvstatus_version_2(*question):
    return mcsrvstatus(*question, version=2)


def pymcsrvstatus(base, _edition, host, _port):
    """It knows only Java, and cannot send a port."""
    from pymcsrvstatus import McSrvStatusClient, api
    from yarl import URL

    api._URL = URL(base)

    async def fetch():
        async with McSrvStatusClient() as client:
            return await client.fetch(host)

    status = asyncio.run(fetch())
    return status.online and [status.motd.clean[0], status.players.online]


if __name__ == "__main__":
    client, base, *rest = sys.argv[1:]
    questions = [text.split(",") for text in rest]
    ask = globals()[client.replace("-", "_")]
    print(json.dumps([ask(base, edition, host, int(port)) for edition, host, port in questions]))
