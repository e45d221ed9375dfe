import pickle

import pytest

import pingstone
from pingstone.address import handshake_host, is_public, parse_address
from pingstone.errors import rejection


@pytest.mark.parametrize(
    ("typed", "host", "port", "is_ip"),
    [
        (" mc.test ", "mc.test", None, False),
        ("my_host.:1", "my_host.", 1, False),
        ("127.0.0.1:25566", "127.0.0.1", 25566, True),
        ("::1", "::1", None, True),
        ("[::1]", "::1", None, True),
        ("[fe80::1%lo]:5", "fe80::1%lo", 5, True),
        ("Bücher.test:7", "xn--bcher-kva.test", 7, False),
        ("Straße.test", "strasse.test", None, False),
    ],
)
def test_forms(typed, host, port, is_ip):
    address = parse_address(typed)
    assert (address.host, address.port, address.is_ip) == (host, port, is_ip)


@pytest.mark.parametrize(
    ("normal", "spellings"),
    [
        ("mc.test", ["MC.Test", "mc.test.", "mc.test:25565", "mc.test.:025565", "ｍｃ．ｔｅｓｔ",
                     "mc。test", "\u200bmc.te\u00adst\u200e", "\ufeff mc.test\u3000", "mc.test?"]),
        ("mc.test:7", ["mc.test：７", "mc.test : 7", "mc.test:\u00a07", "\u202amc.test:7\u202c"]),
        ("10.0.0.1", ["１０。０．０｡１", "10.0.0.1.", "10.0.0.1 :25565", "10.0.0.1\ufe0f"]),
        ("[2001:db8::1]", ["2001:DB8:0::1", "[2001:db8::1]:25565", "［２００１：db8::1］：25565"]),
        ("xn--bcher-kva.test", ["BÜCHER.test", "bu\u0308cher。test."]),
        ("a.test:7?_id=Key", ["Key@A.test:7", "Key＠a.test:7？_id=old", "a.test:7?_o=x&_id=Key"]),
        ("a.test?a=x+y&b", ["a.test?b=&a=x%20y", "a.test?a=1&b&a=x y"]),
    ],
)  # fmt: skip
def test_one_normal_form(normal, spellings):
    assert {str(pingstone.parse_address(typed)) for typed in [normal, *spellings]} == {normal}


@pytest.mark.parametrize("address", ["mc.test", "mc.test:7", "10.0.0.1", "[::1]", "[::1]:7"])
@pytest.mark.parametrize(
    "wrapping",
    ["minecraft://{}", "tcp://{}", "HTTPS://{}/", "`{}`", "```\n{}\n```", '"{}",', "'{}'.", "“{}”",
     "<{}>", "{}/", "{},", "{}.", "{}...", "{}/.", "**`{}`**!", "(<http://{}/>)", "« {} »",
     "minecraft://?addExternalServer=A | B & C?|{}", "minecraft:?addExternalServer=My%20SMP%7C{}"],
)  # fmt: skip
def test_pasted_in_its_usual_wrappings(address, wrapping):
    assert str(parse_address(wrapping.format(address))) == address


def test_a_wrapping_takes_nothing_from_an_id_or_a_property():
    assert parse_address("<tcp://(a)@mc.test/?b=c/.>").properties == "b=c%2F.&_id=%28a%29"


def test_a_link_is_no_name_server_or_canary_since_its_protocol_would_be_ignored():
    with pytest.raises(ValueError, match="dns must be"):
        pingstone.check("127.0.0.1:1", dns="https://127.0.0.1")
    with pytest.raises(ValueError, match="is a link"):
        pingstone.watch(canary="https://127.0.0.1")


def test_bedrocks_link_to_join():
    link = "minecraft://connect/?serverUrl=mc.test&serverPort=19133"
    assert str(parse_address(link)) == "mc.test:19133"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("mc.test:23101/vote", "a path, '/vote'"),
        ("10.0.0.0/24", "a path, '/24'"),
        ("https://chat.test/invite", "web page"),
        ("https://status.test/?server=mc.test", "web page"),
        ("ftp://mc.test", "starts ftp://"),
        ("mc.test:7 (Java)", "several words"),
        ("a.test:7,b.test:7", "several words or addresses"),
        ("IP: mc.test", "several words"),
        ("IP: 10.0.0.1:7", "several words"),
        ("mc.test:7`", "'`' follows the port"),
        ("<mc.test", "cannot hold '<'"),
        ("mc.test:70000/", "the port must be"),
    ],
)
def test_a_refusal_names_the_real_cause(typed, cause):
    with pytest.raises(pingstone.AddressError) as caught:
        parse_address(typed)
    assert cause in caught.value.cause


def test_properties_go_into_the_handshake_and_not_into_the_host():
    address = parse_address("my id@Mc.test:7?next=http://a/é")
    assert (address.host, address.port) == ("Mc.test", 7)
    assert handshake_host(address) == "Mc.test?next=http%3A%2F%2Fa%2F%C3%A9&_id=my+id"


@pytest.mark.parametrize("call", [parse_address, pingstone.check, pingstone.Server])
@pytest.mark.parametrize("value", [None, 25565, b"mc.test", ("mc.test", 1)])
def test_an_address_is_a_string(call, value):
    with pytest.raises(TypeError, match="must be a string"):
        call(value)


@pytest.mark.parametrize(
    "typed",
    ["", ":1", "a:", "a:0", "a:65536", "a:-1", "a:١", "a b", "a..b", "[::1", "[a]:1", "a:1:2",
     "::1%a..b", "http://", "1.2.3", "256.1.1.1", "010.0.0.1", "a\0b", "\ud800", "a" * 64,
     "a." * 10**5, ".", "\u200b", "a@", "?a=b", "a?b=%zz", "http://id@a", "a?b=" + "é" * 500],
    ids=lambda typed: ascii(typed[:12]),
)  # fmt: skip
def test_malformed(typed):
    with pytest.raises(pingstone.AddressError):
        parse_address(typed)


@pytest.mark.parametrize(
    "ip",
    ["0.0.0.0", "10.1.1.1", "100.64.0.1", "127.0.0.1", "169.254.1.1", "172.31.0.1", "192.0.0.8",
     "192.0.2.1", "192.168.0.1", "198.19.0.1", "224.0.2.60", "240.0.0.1", "255.255.255.255", "::",
     "::1", "::ffff:127.0.0.1", "::ffff:a00:1", "::10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1",
     "2002:a00:1::", "2001::1", "2001:db8::1", "fc00::1", "fe80::1%lo", "fec0::1", "ff0e::1"],
)  # fmt: skip
def test_special_ranges_are_not_public(ip):
    assert not is_public(ip)


@pytest.mark.parametrize(
    "ip", ["11.0.0.1", "172.32.0.1", "::ffff:11.0.0.1", "64:ff9b::b00:1", "2a00::1"]
)
def test_ordinary_addresses_are_public(ip):
    assert is_public(ip)


def test_errors_are_what_callers_of_other_libraries_expect():
    assert issubclass(pingstone.Error, OSError)
    assert issubclass(pingstone.TimedOutError, TimeoutError)
    assert issubclass(pingstone.AddressError, ValueError)
    for kind in pingstone.Error.__subclasses__():
        copy = pickle.loads(pickle.dumps(kind("why", "connect")))
        assert (type(copy), str(copy), copy.step) == (kind, "why", "connect")
    reason = pingstone.Text("§cWait")
    assert pickle.loads(pickle.dumps(rejection(reason, "status"))).reason == reason
