import json
from collections import Counter
from pathlib import Path

import pytest
from msgspec.structs import replace

import pingstone
from pingstone.conditions.lexicon import phrases, split_phrase
from pingstone.conditions.rules import Role
from pingstone.errors import rejection
from pingstone.protocol import bedrock, legacy
from pingstone.protocol.document import decode_status
from pingstone.protocol.query_reply import decode_stat
from pingstone.report import report_of, report_of_failure
from tests.conditions.samples import SAMPLES, reply
from tests.support import replay, servers, wire

CASES = {
    path.stem: json.loads(path.read_bytes())
    for path in sorted(Path(__file__).with_name("cases").glob("*.json"))
}


def decode(document):
    return decode_status(wire.framed(json.dumps(document).encode()))


@pytest.fixture
def addresses(start):
    return {name: start(**replay.scripts(case)).address for name, case in CASES.items()}


def assert_right(report):
    condition = CASES[report.name]["expect"]["condition"]
    online = condition not in ("starting", "stopped")
    assert (report.name, report.condition, report.online) == (report.name, condition, online)
    assert (report.error and report.error.kind) == (None if online else "rejected")
    assert bool(report.evidence) == (condition != "running") and report.motd is not None


def test_the_cases_one_by_one(api, addresses):
    assert len(addresses) == 32
    for name, address in addresses.items():
        assert_right(replace(api.check(address), name=name))


def test_the_cases_in_a_list(addresses):
    rows = [pingstone.Server(address, name) for name, address in addresses.items()]
    reports = list(pingstone.check_many(rows))
    assert len(reports) == len(CASES)
    for report in reports:
        assert_right(report)


def test_the_samples():
    wrong = [
        (document["description"], condition, found)
        for condition, document in SAMPLES
        if (found := decode(document).condition) != condition
    ]
    assert wrong == []


def test_no_phrase_has_two_roles():
    roles = [role for role in Role if role is not Role.NETWORK]
    counts = Counter(words for role in roles for words in set(map(split_phrase, phrases(role))))
    assert [words for words, count in counts.items() if count > 1 or not words] == []


def test_status_still_returns_a_stand_in_and_the_report_keeps_it(start):
    document = reply("This server is offline.", "● Offline", -1)
    status = pingstone.status(start(servers.java(wire.response(document))).address)
    report = report_of("a", status)
    assert (status.condition, report.version, report.players_max) == ("stopped", "● Offline", 20)
    assert report.error.message == "the server is stopped"
    assert report.evidence[0] == 'the version name is "● Offline"'


@pytest.mark.parametrize("declared", ["running", "maintenance", "sleeping", "starting", "stopped"])
def test_a_declaration_outranks_every_guess(declared):
    motd, key = "Server is offline", {"pingstone": {"condition": declared}}
    statuses = [
        decode(reply(motd, "Offline", -1) | key),
        decode(reply("Maple Hollow", online="500") | key),
        decode(key),
        bedrock.decode_pong(
            wire.pong(f"MCPE;{motd};1;1;0;1;4;a;Survival;1;2;3;pingstone={declared};")
        ),
        bedrock.decode_nethernet(json.dumps(wire.NETHERNET | key).encode()),
        decode_stat(wire.full_stat(hostname=motd, numplayers="0", pingstone=declared)),
    ]
    assert {status.condition for status in statuses} == {declared}


@pytest.mark.parametrize("value", [{"condition": "down"}, {"condition": ["stopped"]}, "stopped"])
def test_a_bad_declaration_costs_a_warning(value):
    status = decode(reply("Server is sleeping") | {"pingstone": value})
    assert (status.condition, len(status.warnings)) == ("sleeping", 1)


def test_every_protocol_is_judged():
    motd = "Server is sleeping"
    statuses = [
        legacy.decode_reply(wire.kick(f"{motd}§0§20")),
        decode_stat(wire.full_stat(names=(), hostname=motd, numplayers="0")),
        bedrock.decode_nethernet(json.dumps({"name": motd, "players": 0}).encode()),
        bedrock.decode_pong(
            wire.pong("MCPE;Maple;766;1.21.50;0;1;42;Join to wake it up;Survival;")
        ),
    ]
    assert {status.condition for status in statuses} == {"sleeping"}


@pytest.mark.parametrize(
    ("message", "condition"),
    [
        ("Still loading the world, try again shortly.", "starting"),
        ("This server is offline", "stopped"),
        ("Connection throttled! Please wait before reconnecting.", "down"),
        ("You are banned", "down"),
        ("This server is in offline mode", "down"),
    ],
)
def test_a_message_in_place_of_the_status(message, condition):
    report = report_of_failure("a", rejection(pingstone.Text(message), "status"))
    assert (report.condition, report.online, report.error.kind) == (condition, False, "rejected")


def test_evidence_is_short_and_harmless():
    status = decode(reply("Server is offline\n" + wire.HOSTILE * 1000, wire.HOSTILE, -1))
    assert status.condition == "stopped"
    assert all(wire.is_harmless(line) and len(line) < 130 for line in status.evidence)
