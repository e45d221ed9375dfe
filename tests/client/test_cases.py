import json
import sys
from pathlib import Path

import pytest

import pingstone
from pingstone.report import report_of
from pingstone.server import ListedServer
from tests.support import replay, servers
from tests.support.patience import despite_load

CASES = sorted(Path(__file__).with_name("cases").glob("*.json"))


def as_expectation(report):
    return {
        **{key: getattr(report, key) for key in ("motd", "version", "protocol", "software", "map")},
        "online": report.players_online,
        "max": report.players_max,
        "players": [player.name for player in report.players or ()],
        "mods": [[mod.id, mod.version] for mod in report.mods or ()],
        "plugins": [[plugin.name, plugin.version] for plugin in report.plugins or ()],
        "favicon": report.favicon is not None,
    }


def test_the_cases_are_there():
    assert len(CASES) >= 43


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(api, start, path):
    case = json.loads(path.read_bytes())
    protocol, expected = case["protocol"], case["expect"]
    address = start(**replay.scripts(case)).address
    timeout = 1 if expected.get("error") == "timeout" else 10
    flags = {protocol: True} if protocol in ("legacy", "bedrock") else {}
    ask = api.query if protocol == "query" else api.status
    if "error" in expected:
        with pytest.raises(pingstone.Error) as caught:
            despite_load(lambda seconds: ask(address, timeout=seconds, **flags), timeout)
        report = despite_load(lambda seconds: api.check(address, timeout=seconds), timeout)
        assert caught.value.kind == report.error.kind == expected["error"]
        return
    reports = [report_of(address, ask(address, timeout=timeout, **flags))]
    if protocol != "query":
        reports.append(api.check(address, timeout=timeout))
    for report in reports:
        assert {key: as_expectation(report)[key] for key in expected} == expected


@pytest.mark.skipif(sys.platform == "win32", reason="under Wine, so many servers hold the list up")
def test_all_cases_as_one_list(start):
    cases = [json.loads(path.read_bytes()) for path in CASES]
    # A silent server would make the list wait, and is covered above.
    cases = [case for case in cases if case["expect"].get("error") != "timeout"]
    rows = []
    for line, case in enumerate(cases):
        # `check` asks Query alone when the game's port hangs up, as with enable-status=false.
        server = start(**{"tcp": servers.hangs_up} | replay.scripts(case))
        options = (("query", case["protocol"] == "query"),)
        edition = "bedrock" if case["protocol"] == "bedrock" else None
        rows.append(ListedServer(server.address, None, edition, line, options=options))
    reports = sorted(pingstone.check_many(rows, timeout=10), key=lambda report: report.line)
    for case, report in zip(cases, reports, strict=True):
        found = as_expectation(report) | {"error": report.error and report.error.kind}
        assert {key: found[key] for key in case["expect"]} == case["expect"], case["about"]
