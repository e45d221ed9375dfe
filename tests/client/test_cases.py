import json
from pathlib import Path

import pytest

import pingstone
from pingstone.report import report_of
from tests.support import replay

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
    assert len(CASES) >= 40


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case(api, start, path):
    case = json.loads(path.read_bytes())
    protocol, expected = case["protocol"], case["expect"]
    address = start(**replay.scripts(case)).address
    timeout = 0.4 if expected.get("error") == "timeout" else 10
    flags = {protocol: True} if protocol in ("legacy", "bedrock") else {}
    ask = api.query if protocol == "query" else api.status
    if "error" in expected:
        with pytest.raises(pingstone.Error) as caught:
            ask(address, timeout=timeout, **flags)
        assert (
            caught.value.kind == api.check(address, timeout=timeout).error.kind == expected["error"]
        )
        return
    reports = [report_of(address, ask(address, timeout=timeout, **flags))]
    if protocol != "query":
        reports.append(api.check(address, timeout=timeout))
    for report in reports:
        assert {key: as_expectation(report)[key] for key in expected} == expected
