"""PORT ICON: a game for the relay's benchmark. A player's name says what they are sent.

`echo` gets its own bytes back, `play` gets 5,000 bytes on each of 20 ticks a second, and `flood`
gets as much as the connection takes.
"""

import asyncio
import base64
import json
import sys
from contextlib import suppress
from pathlib import Path

import uvloop

from pingstone.protocol.status import encode_json_packet

PORT, ICON = int(sys.argv[1]), Path(sys.argv[2]).read_bytes()
STATUS = {
    "version": {"name": "26.2", "protocol": 776},
    "players": {"max": 500, "online": 0},
    "description": "Maple Hollow",
    "favicon": "data:image/png;base64," + base64.b64encode(ICON).decode(),
}
playing = set()


async def read_short_frame(reader):
    return await reader.readexactly((await reader.readexactly(1))[0])


async def serve(reader, writer):
    with suppress(OSError, asyncio.IncompleteReadError):
        await read_short_frame(reader)
        name = (await read_short_frame(reader))[2:]
        if not name:
            writer.write(encode_json_packet(json.dumps(STATUS).encode()))
        else:
            writer.write(b"!")
        while name == b"flood":
            writer.write(bytes(2**16))
            await writer.drain()
        if name == b"play":
            playing.add(writer)
        while data := await reader.read(2**16):
            if name == b"echo":
                writer.write(data)
    playing.discard(writer)
    writer.close()


async def tick():
    loop = asyncio.get_running_loop()
    due = loop.time()
    while True:
        for writer in playing:
            if not writer.is_closing():
                writer.write(bytes(5000))
        due += 0.05
        await asyncio.sleep(max(due - loop.time(), 0))


async def main():
    await asyncio.start_server(serve, "127.0.0.1", PORT, backlog=512)
    ticking = asyncio.create_task(tick())
    await asyncio.to_thread(sys.stdin.readline)
    ticking.cancel()


uvloop.run(main())
