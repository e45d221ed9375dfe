"""HTTP services on loopback, for the monitor's alerts and second opinions."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class _Handler(BaseHTTPRequestHandler):
    def handle_call(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        self.server.calls.append(call)
        status, headers, content = self.server.answer(call)
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = handle_call  # noqa: N815

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def http_service(answer, host="127.0.0.1"):
    """`answer` takes each of its `calls`, and gives the status, the headers and the body."""
    with _Server((host, 0), _Handler) as server:
        server.calls, server.answer, server.address = [], answer, f"{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def webhook(host="127.0.0.1"):
    """Has `url`, the `messages` that it took, and those that it `refused` while not `works`."""

    def answer(call):
        works = server.works
        (server.messages if works else server.refused).append(json.loads(call.body)["message"])
        return 200 if works else 503, {}, b""

    with http_service(answer, host) as server:
        server.messages, server.refused, server.works = [], [], True
        server.url = f"json://{server.address}/s3cret"
        yield server
