"""deploy/nginx.conf, in a real nginx, in front of the monitor that its comments describe."""

import base64
import http.client
import re
import shlex
import socket
import ssl
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import servers
from tests.support.nginx import write_config
from tests.support.ports import unused_port
from tests.support.site import Site

pytestmark = pytest.mark.interop

SHIPPED = (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
PUBLIC, STAFF = "status.example.org", "staff.example.org"


def login(password):
    return {"Authorization": "Basic " + base64.b64encode(f"admin:{password}".encode()).decode()}


class Front:
    """A visitor who trusts our certificate, and for whom every name leads to nginx."""

    def __init__(self, certificate):
        self.http_port, self.https_port = unused_port(), unused_port()
        self._context = ssl.create_default_context(cafile=certificate)

    def get(self, host, path, headers=(), tls=True):
        with closing(http.client.HTTPConnection(host)) as connection:
            port = self.https_port if tls else self.http_port
            sock = socket.create_connection(("127.0.0.1", port), timeout=60)
            connection.sock = self._context.wrap_socket(sock, server_hostname=host) if tls else sock
            connection.request("GET", path, headers=dict(headers))
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers


@pytest.fixture
def front(program, spawn, start, tmp_path):
    subprocess.run(
        [
            *(program("openssl"), "req", "-x509", "-nodes", "-days", "1", "-subj", "/CN=test"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
            *("-addext", f"subjectAltName=DNS:{PUBLIC},DNS:{STAFF}"),
            *("-keyout", tmp_path / "privkey.pem", "-out", tmp_path / "fullchain.pem"),
        ],
        check=True,
        capture_output=True,
    )
    (tmp_path / "pingstone.htpasswd").write_text("admin:{PLAIN}sesame\n")
    front = Front(tmp_path / "fullchain.pem")
    front.backend = start(servers.java()).address
    flags = re.search(r"pingstone monitor servers.csv (.*)", SHIPPED)[1].replace("8080", "0")

    with Site(tmp_path) as site:
        site.write_list({"name": "Lobby", "address": front.backend})
        private = site.start(*shlex.split(flags))
        config = SHIPPED
        replacements = {
            "listen 80;": f"listen 127.0.0.1:{front.http_port};",
            "listen 443 ": f"listen 127.0.0.1:{front.https_port} ",
            "127.0.0.1:8080;": f"{site.public.address};",
            "127.0.0.1:8765;": f"{private.address};",
            f"/etc/letsencrypt/live/{PUBLIC}": str(tmp_path),
            "/etc/nginx": str(tmp_path),
        }
        write_config(tmp_path, config, replacements)
        spawn([program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"], front.https_port)
        yield front


def test_players_get_the_public_site_and_only_staff_the_private_one(front):
    for path in ("/", "/api/servers", "/metrics"):
        status, text, _ = front.get(PUBLIC, path)
        assert status == 200 and "Lobby" in text and "127.0.0.1" not in text
        status, text, _ = front.get(STAFF, path, login("sesame"))
        assert status == 200 and "127.0.0.1" in text
        assert front.get(STAFF, path)[0] == front.get(STAFF, path, login("guess"))[0] == 401

    # Neither a login nor another name gets the private site out of the public one.
    assert front.backend not in front.get(PUBLIC, "/", login("sesame"))[1]
    assert front.get(PUBLIC, "/", {"Host": STAFF})[0] in (401, 421)
    assert front.backend not in front.get(PUBLIC, "/", {"Host": "localhost"})[1]

    status, _, headers = front.get(STAFF, "/compare?range=all", tls=False)
    assert (status, headers["Location"]) == (301, f"https://{STAFF}/compare?range=all")

    path = re.search(r'href="\.(/servers/\w+)"', front.get(PUBLIC, "/")[1])[1]
    assert f"(https://{PUBLIC}/api{path}/badge.svg)" in front.get(PUBLIC, path)[1]
