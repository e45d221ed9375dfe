"""`bare_server.py PORT STATUS STAT`: a server on uvloop that parses nothing."""

import asyncio
import sys
from pathlib import Path

import uvloop

port, status, stat = (
    int(sys.argv[1]),
    Path(sys.argv[2]).read_bytes(),
    Path(sys.argv[3]).read_bytes(),
)


class Canned(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if data[0] == 9:
            self.transport.write(data)
            self.transport.close()
        else:
            self.transport.write(status)

    def datagram_received(self, data, peer):
        self.transport.sendto(data[2:7] + (b"1234567\0" if data[2] else stat), peer)


async def main():
    loop = asyncio.get_running_loop()
    await loop.create_datagram_endpoint(Canned, ("127.0.0.1", port))
    await (await loop.create_server(Canned, "127.0.0.1", port, backlog=4096)).serve_forever()


uvloop.run(main())
