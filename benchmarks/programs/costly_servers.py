"""`costly_servers.py SPANS_PORT VERSION_PORT`: what the greedy caller of `api_fairness` asks about.

They listen on every loopback address. The name server on port 53 is slow to give SRV records.
"""

import asyncio
import sys
from contextlib import suppress

from tests.support import names, wire

SRV_DELAY = 0.35
SPANS = [{"text": "x", "color": f"#{number:06x}"} for number in range(40_000)]
ZONE = names.zone(
    {
        "_minecraft._tcp.slow.test SRV": ["0 0 25565 right.test."],
        "slow.test A": ["127.0.0.3"],
        "right.test A": ["127.0.0.4"],
    },
    ttl=0,
)


class NameServer(asyncio.DatagramProtocol):
    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, datagram, sender):
        delay = SRV_DELAY if b"_minecraft" in datagram else 0
        asyncio.get_running_loop().call_later(delay, self.transport.sendto, *ZONE(datagram), sender)


def answering(reply):
    async def converse(reader, writer):
        with suppress(OSError):
            await reader.read(1024)
            writer.write(reply)
            writer.write(await reader.read(1024))
        writer.close()

    return converse


async def main(spans_port, version_port):
    await asyncio.get_running_loop().create_datagram_endpoint(NameServer, ("127.0.0.1", 53))
    spans = wire.response(description={"text": "", "extra": SPANS})
    version = wire.response(version={"name": "<" * 1_600_000, "protocol": 1})
    await asyncio.start_server(answering(spans), "0.0.0.0", spans_port)
    await (await asyncio.start_server(answering(version), "0.0.0.0", version_port)).serve_forever()


asyncio.run(main(*map(int, sys.argv[1:])))
