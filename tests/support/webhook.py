"""A destination for the monitor's alerts, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        works = self.server.works
        (self.server.messages if works else self.server.refused).append(body["message"])
        self.send_response(200 if works else 503)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook(host="127.0.0.1"):
    """Has `url`, the `messages` that it took, and those that it `refused` while not `works`."""
    with ThreadingHTTPServer((host, 0), _Handler) as server:
        server.messages, server.refused, server.works = [], [], True
        server.url = f"json://{host}:{server.server_port}/s3cret"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
