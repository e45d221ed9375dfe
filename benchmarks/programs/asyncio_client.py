"""`asyncio_client.py pingstone|mcstatus status|query|list|names FILE`: 200 at a time, on uvloop."""

import asyncio
import json
import sys
from pathlib import Path

import uvloop

library, work, path = sys.argv[1:]

if library == "pingstone":
    from pingstone import aio

    async def status(address, _):
        return (await aio.status(address, ping=False)).players.online == 12

    async def query(address, _):
        return len((await aio.query(address)).players.sample) == 12
else:
    from mcstatus import JavaServer

    def server(address):
        host, port = address.split(":")
        return JavaServer(host, int(port), timeout=5, query_port=int(port))

    async def status(address, _):
        return (await server(address).async_status()).players.online == 12

    async def query(address, _):
        return len((await server(address).async_query()).players.list) == 12


async def write_report(address, line):
    peer = await JavaServer.async_lookup(address, 5) if work == "names" else server(address)
    reply = await peer.async_status()
    sample = [{"name": player.name, "id": player.id} for player in reply.players.sample]
    report = {
        "address": address, "name": None, "line": line, "online": True, "edition": "java",
        "via": "status", "ip": peer.address.host, "port": peer.address.port,
        "latency_ms": reply.latency, "motd": reply.motd.to_plain(), "version": reply.version.name,
        "protocol": reply.version.protocol, "players_online": reply.players.online,
        "players_max": reply.players.max, "players": sample,
        "players_complete": len(sample) == reply.players.online,
        "enforces_secure_chat": reply.enforces_secure_chat, "mods": None, "mods_truncated": None,
        "plugins": None, "software": None, "map": None, "game_type": None, "game_id": None,
        "host_ip": None, "host_port": None, "warnings": [], "error": None,
    }  # fmt: skip
    sys.stdout.write(json.dumps(report) + "\n")
    return True


async def main():
    rows = enumerate(Path(path).read_text().split(), 1)
    ask = {"status": status, "query": query}.get(work, write_report)

    async def worker():
        return sum([await ask(address, line) for line, address in rows])

    right = sum(await asyncio.gather(*(worker() for _ in range(200))))
    if ask is not write_report:
        print(right)


uvloop.run(main())
