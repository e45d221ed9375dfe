import json
import shutil
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support import servers
from tests.support.ports import unused_port
from tests.support.servers import eventually

pytestmark = pytest.mark.interop

DEPLOY = Path(__file__).parents[2] / "deploy"
PROBER = ("monitor", "--probe", "--probe-private", "--port", 0)


def test_promtool_objects_only_to_the_inherited_names(program, daemon, start, tmp_path):
    up, down = start(servers.java()).address, start().address
    (tmp_path / "list").write_text(f"{up}\n{down}")
    monitor = daemon(*PROBER, tmp_path / "list", "--db", tmp_path / "db")
    eventually(lambda: monitor.text("/metrics").count("minecraft_status_healthy{") == 2)
    for path in ("/metrics", f"/probe?target={up}", f"/probe?target={down}"):
        command = [program("promtool"), "check", "metrics"]
        result = subprocess.run(command, input=monitor.text(path), capture_output=True, text=True)
        remarks = {line.split()[0] for line in (result.stdout + result.stderr).splitlines()}
        assert remarks <= {
            "minecraft_status_players_online_count",
            "minecraft_status_players_max_count",
        }


def test_prometheus_shards_over_two_probers(program, daemon, start, spawn, tmp_path):
    subprocess.run([program("promtool"), "check", "config", DEPLOY / "prometheus.yml"], check=True)
    probers = [daemon(*PROBER).address for _ in "ab"]
    # Enough that a shard is all but never empty.
    expected = {start(servers.java()).address: "1" for _ in range(23)} | {start().address: "0"}
    config = (DEPLOY / "prometheus.yml").read_text().replace("30s", "2s").replace("10s", "2s")
    for letter, prober in zip("ab", probers, strict=True):
        config = config.replace(f"prober-{letter}.example.org:8765", prober)
    (tmp_path / "prometheus.yml").write_text(config)
    shutil.copy(DEPLOY / "alerts.yml", tmp_path)
    (tmp_path / "targets.yml").write_text(
        json.dumps([{"labels": {"edition": "java"}, "targets": [*expected]}])
    )
    flags = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
    port = unused_port()
    spawn([program("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{port}"], port)

    def scraped():
        url = f"http://127.0.0.1:{port}/api/v1/query?query=probe_success"
        try:
            response = build_opener(ProxyHandler({})).open(url, timeout=10)
        except HTTPError as still_starting:
            return still_starting.close()
        with response:
            series = json.load(response)["data"]["result"]
        return len(series) == len(expected) and series

    series = eventually(scraped, 90)
    assert {each["metric"]["instance"]: each["value"][1] for each in series} == expected
    assert {each["metric"]["prober"] for each in series} == set(probers)
