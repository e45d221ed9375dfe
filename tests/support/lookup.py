"""The look-up service on a thread of the test's own process, and a plain HTTP client for it."""

import asyncio
import json
import socket
import threading
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage

from pingstone.apps.lookup.app import run
from pingstone.apps.lookup.config import LookupConfig
from pingstone.net.binding import bind


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        assert self.status == 200, self.body
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.body)


def fetch(port, path, headers=None, *, method="GET", source="127.0.0.1"):
    with closing(HTTPConnection("127.0.0.1", port, 30, (source, 0))) as connection:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())


class Service:
    def __init__(self, host="127.0.0.1", **settings):
        self._listener = bind(host, 0, socket.SOCK_STREAM)
        self.port = self._listener.getsockname()[1]
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
        serving = run(LookupConfig(**settings), self._listener, self._stop)
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[serving])
        self._thread.start()

    def get(self, path, headers=None, **options):
        return fetch(self.port, path, headers, **options)

    def metric(self, name):
        lines = self.get("/metrics").text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(name))

    def close(self):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._loop.close()
        self._listener.close()
