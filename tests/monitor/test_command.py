"""`pingstone monitor`, as a process of its own."""

import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import commands, servers
from tests.support.scripted import scripted
from tests.support.servers import eventually
from tests.support.webhook import webhook as taking_alerts


@pytest.fixture
def monitor(daemon, tmp_path):
    def monitor(rows, *flags, **options):
        (tmp_path / "list").write_text("\n".join(rows))
        flags = ("--db", tmp_path / "db", "--port", 0, "--interval", 0.2, *flags)
        return daemon("monitor", tmp_path / "list", *flags, **options)

    return monitor


def checked(monitor, state=None):
    def settled():
        listed = monitor.json("/api/servers")["servers"]
        return all(s["checked_at"] and state in (None, s["state"]) for s in listed) and listed

    return eventually(settled)


def metrics(monitor, path="/metrics"):
    families = text_string_to_metric_families(monitor.text(path))
    return {sample.name: sample for family in families for sample in family.samples}


def test_metrics_keep_the_version_and_the_edition_while_it_is_down(monitor, start):
    server = scripted(start, servers.raknet())
    running = monitor([server.address])
    checked(running, "up")
    labels = {
        "server_host": "127.0.0.1",
        "server_port": str(server.port),
        "server_edition": "java",
        "server_version": "1.21.4",
    }
    assert metrics(running)["minecraft_status_players_online_count"][1:3] == (labels, 3)
    server.script = servers.hangs_up
    checked(running, "down")  # although Bedrock would answer
    samples = metrics(running)
    assert samples["minecraft_status_healthy"][1:3] == (labels, 0)
    assert samples["pingstone_check_failures_total"].labels["kind"] == "closed"
    assert (
        "minecraft_status_players_online_count" not in samples
        and "pingstone_monitor_lag_seconds" in samples
    )


def test_edits_to_the_list(monitor, start, tmp_path):
    first, second = start(servers.java()).address, start(servers.java()).address
    running = monitor([first, "a b"])
    assert "skipping line 2" in running.log
    (tmp_path / "list").write_text(second)
    eventually(lambda: [server["address"] for server in checked(running)] == [second])
    (tmp_path / "list").write_text('[{"ip": ')
    eventually(lambda: "keeping the last good list" in running.log)
    assert [server["address"] for server in checked(running)] == [second]


def test_public_mode_is_reached_by_its_flag(monitor, start):
    address = start(servers.java()).address
    running = monitor(["name,address", f"Lobby,{address}"], "--public", "--canary", address)
    assert checked(running, "up")[0]["name"] == "Lobby"
    assert address not in running.text("/") + running.text("/api/servers")


def test_what_the_api_has_shown_survives_a_kill(monitor, start):
    rows = [start(servers.java()).address]
    running = monitor(rows)
    path = f"/api/servers/{checked(running)[0]['id']}/history"
    shown = eventually(lambda: len(points := running.json(path)["points"]) > 3 and points)
    running.process.kill()
    running.process.wait()
    kept = monitor(rows).json(path)["points"][: len(shown)]
    # The newest check lasts until the next, which may have been stored just before the kill.
    kept[-1]["up_seconds"] = shown[-1]["up_seconds"]
    assert kept == shown


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_full_disk_stops_neither_checks_nor_metrics(monitor, start):
    import resource

    server = scripted(start)
    running = monitor([server.address])
    checked(running, "up")
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    eventually(lambda: "cannot write" in running.log)
    server.script = servers.hangs_up
    eventually(lambda: metrics(running)["minecraft_status_healthy"].value == 0)
    assert running.json("/health")["storage_healthy"] is False and running.get("/")[0] == 200
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    checked(running, "down")
    assert running.log.count("cannot write") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_full_disk_does_not_keep_a_row_public(monitor, start, tmp_path):
    import resource

    ports = [start(servers.java()).port for _ in range(4)]
    stays, hides, leaves, gets_a_name = (f"localhost:{port}" for port in ports)
    header = "address,name,hidden"
    rows = [f"{stays},Lobby,", f"{hides},Staffroom,", f"{leaves},Attic,", f"{gets_a_name},,"]
    running = monitor([header, *rows], "--public")
    staffroom = checked(running, "up")[1]["id"]
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    eventually(lambda: "cannot write" in running.log)

    edited = [header, rows[0], f"{hides},Staffroom,yes", f"{gets_a_name},Arena,", ""]
    (tmp_path / "list").write_text("\n".join(edited))
    eventually(lambda: "reloaded" in running.log)
    for path in ("/", "/compare", "/api/servers", "/api/export", "/metrics"):
        text = running.text(path)
        assert "Lobby" in text, path
        assert not [word for word in ("Staffroom", "Attic", "localhost") if word in text], path
    assert running.get(f"/api/servers/{staffroom}")[0] == 404

    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    eventually(lambda: [server["name"] for server in checked(running)] == ["Lobby", "Arena"])


def test_probes(daemon, start, tmp_path):
    server, silent = start(servers.java()), start(servers.silent)
    strict = daemon("monitor", "--probe", "--port", 0, cwd=tmp_path)
    samples = metrics(strict, f"/probe?target={server.address}")
    assert (samples["probe_success"].value, samples["pingstone_probe_failure"].labels) == (
        0,
        {"kind": "forbidden"},
    )
    assert (
        server.connections == 0
        and strict.get("/probe")[0] == 400
        and not list(tmp_path.glob("*.db"))
    )
    prober = daemon(
        "monitor",
        "--probe",
        "--probe-private",
        "--port",
        0,
        "--timeout",
        600,
        "--dns",
        start().address,
    )
    samples = metrics(prober, f"/probe?target={server.address}")
    assert (
        samples["probe_success"].value,
        samples["minecraft_status_players_max_count"].value,
    ) == (1, 20)
    hurry = {"X-Prometheus-Scrape-Timeout-Seconds": "0.6"}
    assert b'kind="timeout"' in prober.get(f"/probe?target={silent.address}", **hurry)[1]
    assert prober.get("/probe?target=mc.test")[0] == 503  # its own resolver is dead


@pytest.fixture
def webhook():
    with taking_alerts() as server:
        yield server


def test_alerts_reach_a_webhook_though_others_hang_or_fail(monitor, start, webhook):
    server = scripted(start)
    urls = [start(servers.silent).address, start().address, f"127.0.0.1:{webhook.server_port}"]
    running = monitor(
        [server.address], "--notify-after", 2, *(f"--notify=json://{url}/s3cret" for url in urls)
    )
    checked(running, "up")
    server.script = servers.hangs_up
    assert "is down (closed)" in eventually(lambda: webhook.messages)[0]
    server.script = servers.java()
    assert "is up again after" in eventually(lambda: webhook.messages[1:])[0]
    assert "number 2 did not take an alert" in running.log
    assert "s3cret" not in running.log + running.text("/") + running.text("/metrics")
    running.stop()
    assert "alerts not taken by --notify number 2: 2" in running.log
    assert "alerts not taken by --notify number 3" not in running.log


def test_a_bad_notify_url_is_not_echoed(tmp_path):
    (tmp_path / "list").touch()
    result = commands.run("monitor", "list", "--port", 0, "--notify", "nope://s3cret", cwd=tmp_path)
    assert result.returncode == 2 and "--notify" in result.stderr and "s3cret" not in result.stderr


@pytest.mark.parametrize("flag", ["--discord-status", "--public-port", "--second-opinion"])
def test_a_prober_refuses_the_flags_that_need_a_list(flag, tmp_path):
    result = commands.run("monitor", "--probe", "--port", 0, flag, "0", cwd=tmp_path)
    assert result.returncode == 2 and "need a FILE" in result.stderr
