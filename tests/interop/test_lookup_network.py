"""The look-up service where public and private addresses both exist, in a network namespace.

The namespace has only a loopback interface, so nothing can leave it. The test runs this very file
inside it, as a script.
"""

import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.support import names, servers
from tests.support.lookup import Service

pytestmark = pytest.mark.interop

PUBLIC, PUBLIC_WITHOUT_ROUTE = "11.0.0.1", "12.0.0.1"
PRIVATE = ["10.0.0.5", "172.16.0.5", "192.168.0.5", "100.64.0.5", "169.254.0.5"]


@pytest.mark.parametrize("scene", ["private_network", "no_route"])
def test_in_a_network_of_its_own(program, scene):
    command = [program("unshare"), "--net", "--map-root-user", sys.executable, "-m"]
    arguments = ["tests.interop.test_lookup_network", scene, program("ip")]
    subprocess.run([*command, *arguments], cwd=Path(__file__).parents[2], check=True, timeout=120)


def private_network(start, serve):
    public = start(servers.java(), servers.raknet(), host=PUBLIC, port=25565)
    start(udp=servers.raknet(), host=PUBLIC, port=19132)
    private = [start(servers.java(), servers.raknet(), host=ip, port=25565) for ip in PRIVATE]
    api = serve(
        {
            "public.test A": [PUBLIC],
            "both.test A": [*PRIVATE, PUBLIC],
            "inside.test A": PRIVATE,
            "split.test A": [PUBLIC],
            "_minecraft._tcp.split.test SRV": ["0 0 25565 inside.test."],
            "stale.test A": [PUBLIC],
            "_minecraft._tcp.stale.test SRV": ["0 0 25565 missing.test."],
        }
    )
    assert api.get("/v1/check/public.test").json["online"] and public.connections == 1
    assert api.get("/v1/check/both.test").json["ip"] == PUBLIC
    for ip in PRIVATE:
        assert api.get(f"/v1/check/{ip}").json["error"]["kind"] == "forbidden"
    for route in ("/v1/check/", "/v1/doctor/", "/3/", "/v2/status/java/", "/?doctor=1&address="):
        for name in ("both.test", "split.test"):
            reply = api.get(route + name)
            assert reply.status == 200, reply.text
            assert not [secret for secret in (*PRIVATE, "inside.test") if secret in reply.text]

    def verdict(name):
        report = api.get(f"/v1/check/{name}").json | {"latency_ms": None, "checked_at": None}
        findings = api.get(f"/v1/doctor/{name}").json["findings"]
        return str((report, findings)).replace(name, "NAME")

    assert verdict("split.test") == verdict("stale.test")
    assert [(each.connections, each.datagrams) for each in private] == [(0, [])] * len(PRIVATE)


def no_route(_start, serve):
    api = serve({})
    for route in ("/v1/check/", "/v1/doctor/", "/3/", "/bedrock/simple/"):
        assert api.get(route + PUBLIC_WITHOUT_ROUTE).status == 503, route
    assert api.get(f"/v1/check/{PUBLIC}").json["error"]["kind"] == "refused"


def main(scene, ip):
    assert not subprocess.check_output([ip, "route"]), "this is not a network of our own"
    subprocess.run([ip, "link", "set", "lo", "up"], check=True)
    for address in (PUBLIC, *PRIVATE):
        subprocess.run([ip, "address", "add", f"{address}/32", "dev", "lo"], check=True)
    with ExitStack() as stack:

        def start(*scripts, **options):
            return stack.enter_context(closing(servers.Server(*scripts, **options)))

        def serve(records):
            dns = start(udp=names.zone(records)).address
            return stack.enter_context(closing(Service(dns=dns, timeout=2)))

        globals()[scene](start, serve)


if __name__ == "__main__":
    main(*sys.argv[1:])
