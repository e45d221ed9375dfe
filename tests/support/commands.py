"""Runs the command as a user does, in a process of its own."""

import json
import os
import re
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from tests.support.servers import eventually

PINGSTONE = [sys.executable, "-m", "pingstone"]


def run(*arguments, **options):
    command = [*PINGSTONE, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=90, **options)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def limited(resource, limit):
    """The command, under a resource limit."""
    code = (
        f"import resource as r; r.setrlimit(r.{resource}, ({limit}, r.getrlimit(r.{resource})[1]))"
    )
    return [sys.executable, "-c", f"{code}; from pingstone.cli import main; main()"]


class Daemon:
    """`serve` or `monitor`, once it says where it listens."""

    def __init__(self, log_path, arguments, program=PINGSTONE, **options):
        self._log_path = log_path
        self._ctrl_c_file = log_path.with_suffix(".ctrl-c")  # See tests/windows/startup.
        if sys.platform == "win32":
            self._ctrl_c_file.unlink(missing_ok=True)
            ctrl_c = {"CTRL_C_FILE": str(self._ctrl_c_file)}
            options["env"] = options.get("env", os.environ) | ctrl_c
        with log_path.open("wb") as log:
            self.process = subprocess.Popen([*program, *map(str, arguments)], stderr=log, **options)

    def ready(self):
        eventually(lambda: "listening on" in self.log or self.process.poll() is not None, 60)
        assert "listening on" in self.log, self.log
        self.port = int(re.search(r"listening on \S*:(\d+)", self.log)[1])
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        return self

    @property
    def log(self):
        return self._log_path.read_text()

    def get(self, path, **headers):
        request = Request(self.url + path, headers=headers)
        try:
            response = build_opener(ProxyHandler({})).open(request, timeout=20)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read(), response.headers

    def text(self, path):
        status, body, _ = self.get(path)
        assert status == 200, body
        return body.decode()

    def json(self, path):
        return json.loads(self.text(path))

    def stop(self):
        if sys.platform == "win32":
            self._ctrl_c_file.touch()
        else:
            self.process.terminate()
        try:
            return self.process.wait(20)
        finally:
            self.process.kill()
