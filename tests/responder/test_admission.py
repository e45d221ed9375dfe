import asyncio
import json
import os
from uuid import UUID

import pytest

from pingstone import Request
from pingstone.protocol.login import offline_id
from pingstone.protocol.status import Handshake
from pingstone.responder.admission import Admission
from pingstone.responder.joins import JoinAttempt
from tests.support import wire

MOJANG_ID, OTHER_ID = UUID(wire.UUID), UUID("069a79f4-44e9-4726-a5be-fca90e38aaf5")
PLAYER = {"uuid": wire.UUID, "name": "player_one"}
OFFLINE_PLAYER = {"uuid": "2464a131-7756-30c3-b336-d7ff23997903", "name": "stale"}
IP = {"ip": "192.0.2.1"}
NOT_LISTED = "You are not white-listed on this server!"
BANNED = "You are banned from this server.\nReason: Banned by an operator."
IP_BANNED = "Your IP address is banned from this server.\nReason: Banned by an operator."


def attempt(name="player_one", id=None, ip="192.0.2.1", host="a", intent=2, edition="java"):
    request = Request(via="join", peer=(ip, 1), player=name, edition=edition)
    return JoinAttempt(request, Handshake(769, host, 25565, intent), id)


class Folder:
    def __init__(self, path):
        self.path = path
        self.admission = Admission(path)

    def write(self, properties="", **lists):
        (self.path / "server.properties").write_text(properties)
        for name, entries in lists.items():
            data = entries if isinstance(entries, bytes) else json.dumps(entries).encode()
            (self.path / f"{name.replace('_', '-')}.json").write_bytes(data)

    def refusal(self, *arguments, **options):
        text = asyncio.run(self.admission.refusal(attempt(*arguments, **options)))
        return None if text is None else text.plain()


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_without_files_any_real_name_may_wake(folder):
    assert folder.refusal() is None
    assert folder.refusal(None) == "Invalid player data"
    assert folder.refusal("a b") == folder.refusal("é") == "Invalid characters in username"
    assert folder.refusal(intent=3) == "Server does not accept transfers"
    folder.write("accepts-transfers=true", whitelist=[PLAYER | {"name": "é"}])
    assert folder.refusal(intent=3) is folder.refusal("é") is None


def test_online_mode_goes_by_the_claimed_id_or_the_name(folder):
    folder.write("white-list=true", whitelist=[PLAYER, {"name": "no_id"}, None, {"uuid": "x"}])
    assert folder.refusal("PLAYER_ONE") is folder.refusal("renamed", MOJANG_ID) is None
    assert folder.refusal("stranger", OTHER_ID) == folder.refusal("no_id") == NOT_LISTED


def test_offline_mode_goes_by_the_id_that_follows_from_the_name(folder):
    folder.write("white-list=true\nonline-mode=false", whitelist=[PLAYER])
    assert folder.refusal("player_one", MOJANG_ID) == NOT_LISTED
    folder.write("white-list=true\nonline-mode=false", ops=[OFFLINE_PLAYER])
    assert folder.refusal("player_one") is None
    assert folder.refusal("Player_one") == folder.refusal("stale") == NOT_LISTED


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("spigot.yml", "settings:\n  bungeecord: true\n"),
        ("config/paper-global.yml", "proxies:\r\n  velocity:\r\n    enabled: true\r\n"),
    ],
    ids=range(2),
)
def test_behind_a_forwarding_proxy_players_have_their_real_ids(folder, name, text):
    folder.write("white-list=true\nonline-mode=false", whitelist=[PLAYER])
    (folder.path / "config").mkdir()
    (folder.path / name).write_bytes(text.replace("true", "false").encode())
    assert folder.refusal() == NOT_LISTED
    (folder.path / name).write_bytes(text.encode())
    assert folder.refusal() is None


@pytest.mark.parametrize("sign", ["mods/pcf.jar", "config/proxy-compatible-forge.toml"])
def test_so_may_those_of_a_modded_server(folder, sign):
    offline = {"uuid": str(offline_id("renamed")), "name": "stale"}
    folder.write("white-list=true\nonline-mode=false", whitelist=[PLAYER, offline])
    (folder.path / sign).parent.mkdir()
    (folder.path / sign).touch()
    assert (
        folder.refusal() is folder.refusal("other", MOJANG_ID) is folder.refusal("renamed") is None
    )
    assert folder.refusal("stranger") == NOT_LISTED


@pytest.mark.parametrize("meanwhile", [b"", b"[", b'[{"ip": "192.0'])
def test_bans_hold_while_their_file_is_rewritten(folder, meanwhile):
    folder.write(banned_ips=[IP], banned_players=[PLAYER])
    assert folder.refusal("other") == IP_BANNED
    folder.write(banned_ips=meanwhile, banned_players=meanwhile)
    assert (folder.refusal("other"), folder.refusal(ip="192.0.2.9")) == (IP_BANNED, BANNED)
    folder.write(banned_ips=b"")
    os.utime(folder.path / "banned-ips.json", (0, 0))  # It was emptied on purpose, long ago.
    assert folder.refusal("other") is None


def test_floodgates_prefix_is_not_in_the_login(folder):
    entry = {"uuid": "00000000-0000-0000-0009-01f64f65c7c3", "name": ".Gamer"}
    folder.write("white-list=true", whitelist=[entry, PLAYER | {"name": ".Other"}])
    assert (folder.refusal("Gamer"), folder.refusal("Other")) == (None, NOT_LISTED)


def test_the_games_order(folder):
    properties = "white-list=true\nmax-players=0"
    folder.write(properties, ops=[PLAYER], banned_players=[PLAYER], banned_ips=[IP])
    assert folder.refusal() == BANNED
    assert folder.refusal("stranger") == NOT_LISTED
    folder.write(properties, banned_players=[])
    assert folder.refusal() == IP_BANNED
    assert folder.refusal(ip="192.0.2.10") == "The server is full!"
    folder.write(properties, ops=[PLAYER | {"bypassesPlayerLimit": True}])
    assert folder.refusal(ip="192.0.2.10") is None


def test_a_ban_follows_the_account_and_not_its_old_name(folder):
    folder.write(banned_players=[PLAYER])
    assert folder.refusal("renamed", MOJANG_ID) == folder.refusal("Player_One") == BANNED
    assert folder.refusal("player_one", OTHER_ID) is None


@pytest.mark.parametrize(
    ("expires", "message"),
    [
        ("forever", BANNED),
        ("2001-01-31", BANNED),
        (None, BANNED),
        ("2001-01-31 18:00:00 XYZ", BANNED),
        *((f"2001-01-31 18:00:00 {zone}", None) for zone in ("+0100", "UTC", "GMT+1:00", "PST")),
        (
            "9999-12-31 23:00:00 -0500",
            BANNED + "\nYour ban will be removed on 9999-12-31 at 23:00:00 UTC-05:00",
        ),
    ],
    ids=range(9),
)
def test_a_ban_ends_only_at_a_date_in_the_games_format(folder, expires, message):
    folder.write(banned_players=[PLAYER | {"expires": expires}])
    assert folder.refusal() == message


def test_ip_bans_are_exact_and_are_all_that_bedrock_is_judged_by(folder):
    bans = [IP | {"reason": "Spam"}, {"ip": "2001:db8::1"}, {"ip": "198.51.100.0/24"}]
    folder.write("white-list=true", banned_ips=bans)
    assert folder.refusal(None, edition="bedrock").endswith("Reason: Spam")
    for ip in ("2001:db8::1", "198.51.100.1"):
        assert folder.refusal(None, ip=ip, edition="bedrock") is None


def test_connection_ids(folder):
    folder.write("allowed-connection-ids=one, t wo")
    assert folder.refusal(host="a?_id=t+wo\0FORGE") is None
    assert folder.refusal(host="a?_id=One") == folder.refusal() == "Disconnected"


TEXT = json.dumps([PLAYER | {"note": "é"}], ensure_ascii=False)


@pytest.mark.parametrize(
    "data",
    [TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")]
    + [f"// Friends\r\n{TEXT[:-1]},\r\n]".encode()],
    ids=range(4),
)
def test_a_list_as_people_save_it(folder, data):
    folder.write("white-list=true", whitelist=data)
    assert (folder.refusal(), folder.refusal("stranger")) == (None, NOT_LISTED)


def test_half_a_file_leaves_the_last_good_entries(folder, caplog):
    folder.write("white-list=true", whitelist=TEXT[:30].encode())
    assert folder.refusal() == NOT_LISTED and "whitelist.json" in caplog.text
    folder.write("white-list=true", whitelist=[PLAYER])
    assert folder.refusal() is None
    folder.write("white-list=false\nmotd=\\u1", whitelist=TEXT[:30].encode())
    assert (folder.refusal(), folder.refusal("stranger")) == (None, NOT_LISTED)
    folder.write("white-list=true", whitelist=b"")
    assert folder.refusal() == NOT_LISTED


def test_a_flood_of_joins_shares_its_readings(folder, monkeypatch):
    readings, read = [], folder.admission._read_rules
    monkeypatch.setattr(folder.admission, "_read_rules", lambda: readings.append(1) or read())

    async def flood():
        return await asyncio.gather(*(folder.admission.refusal(attempt()) for _ in range(200)))

    assert asyncio.run(flood()) == [None] * 200 and len(readings) == 2
