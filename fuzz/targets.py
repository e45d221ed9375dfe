"""One function for each parser. Given any bytes, it may raise nothing but our own errors.

The fuzzer runs them, and so do the property tests.
"""

import json
from contextlib import suppress

from msgspec.structs import replace

from pingstone import Error, Player, Players, Status, Text
from pingstone._common.options import Options
from pingstone.address import handshake_host, is_public, parse_address
from pingstone.conditions import judge_message, with_condition
from pingstone.conversations import steps
from pingstone.conversations.check import check
from pingstone.conversations.nethernet import nethernet_status
from pingstone.conversations.route import Route
from pingstone.conversations.socks import open_tunnel
from pingstone.doctor.exchange import StatusExchange
from pingstone.doctor.reply_rules import judge_reply
from pingstone.lists.files import read_rows
from pingstone.lists.lines import read_lines
from pingstone.lists.rows import Wanted
from pingstone.protocol import bedrock, document, forge, lan, legacy, query, query_reply
from pingstone.protocol.framing import MalformedError, prefixed
from pingstone.protocol.requests import RequestParser
from pingstone.report import report_of
from pingstone.text import safe_json, well_formed

ADDRESS = parse_address("127.0.0.1:1")
ROUTE = Route(ADDRESS, ("127.0.0.1",), 1, Options())


def play(conversation, chunks):
    """Run a conversation with no sockets: its peer sends these chunks, and then hangs up."""
    chunks, value = iter(chunks), None
    try:
        while True:
            match conversation.send(value):
                case steps.Now() | steps.UnixTime() | steps.Send():
                    value = 0.0
                case steps.Connect():
                    value = object(), 0.0
                case steps.Receive():
                    value = next(chunks, b"")
                case steps.Start(child):
                    value = _Finished(child, chunks)
                case steps.Wait(children):
                    value = children[0]
                case steps.LoadTrust():
                    raise Error("no TLS here")
                case _:
                    value = object()
    except StopIteration as stop:
        return stop.value


class _Finished:
    done = True

    def __init__(self, conversation, chunks):
        self._value = self._error = None
        try:
            self._value = play(conversation, chunks)
        except Error as error:
            self._error = error

    def result(self):
        if self._error:
            raise self._error
        return self._value


def _render(status):
    json.loads(report_of("", status).to_json().encode())
    json.dumps(status.raw, ensure_ascii=False).encode()
    status.motd.ansi(depth=8).encode()
    assert status.icon is None or status.icon.startswith(b"\x89PNG")


def java_stream(data):
    play(check("127.0.0.1:1", Options(edition="java")), [data] if data else []).to_json()


def status_json(data):
    with suppress(Error):
        status = document.decode_status(prefixed(data))
        _render(status)
        judge_reply(StatusExchange(ROUTE, status, prefixed(data), "echo"))


def text(data):
    try:
        value = Text.from_json(data)
    except ValueError:
        value = Text(data.decode(errors="surrogateescape"))
    assert Text.from_json(value.json()) == value
    assert "".join(span.text for span in value.spans()) == value.plain()
    assert "<script" not in value.html()


def condition(data):
    version, _, motd = data.decode(errors="surrogateescape").partition("\0")
    players = Players(len(data) % 2, len(data) % 3, (Player(well_formed(motd[::2])),))
    status = Status(edition="java", via="status", motd=Text(motd), players=players)
    judged = with_condition(replace(status, version=well_formed(version)))
    assert bool(judged.evidence) == (judged.condition != "running")
    _render(judged)
    assert judge_message(status.motd).condition in ("starting", "stopped", "down")


def packed_mods(data):
    bits = int.from_bytes(data, "little")
    units = [len(data) & 0x7FFF, 0, *(bits >> n & 0x7FFF for n in range(0, len(data) * 8, 15))]
    for packed in ("".join(map(chr, units)), data.decode(errors="replace")):
        forge.read_mods({"d": packed}, None, [])


def query_stat(data):
    query.decode_challenge(data)
    for body in (data, query.FULL_START + data):
        with suppress(Error):
            _render(query_reply.decode_stat(body))


def legacy_reply(data):
    with suppress(Error):
        _render(legacy.decode_reply(data))


def raknet_pong(data):
    bedrock.pong_serial(data)
    _render(bedrock.decode_pong(bytes(33) + min(len(data), 0xFFFF).to_bytes(2) + data))


def nethernet(data):
    with suppress(Error):
        _render(bedrock.decode_nethernet(data))
    with suppress(Error):
        play(nethernet_status(ROUTE, 1.0), [data] if data else [])


def socks(data):
    with suppress(Error):
        options = Options(socks="socks5://a:b@127.0.0.1")
        play(open_tunnel("127.0.0.1", 1, options, 1.0), [data] if data else [])


def announcement(data):
    if game := lan.decode_announcement(data):
        game[0].plain().encode()


def client_request(data):
    for proxy_protocol in (False, True):
        reader = RequestParser(proxy_protocol)
        reader.feed(data)
        with suppress(MalformedError):
            for _ in range(3):
                reader.next_event()
            reader.event_if_quiet()


def address(data):
    with suppress(Error):
        parsed = parse_address(data.decode(errors="surrogateescape"))
        assert handshake_host(parsed).isascii()
        assert str(parse_address(str(parsed))) == str(parsed)
        if parsed.is_ip:
            is_public(parsed.host)


def server_list(data):
    with suppress(ValueError):  # which `read_list` words as a `ListError`
        lines = read_lines([data[:7], data[7:]], None, lambda warning: None)
        for server in read_rows(lines, Wanted(True, True), lambda warning: None, is_pipe=False):
            safe_json([server.address, server.name, server.data])


TARGETS = {
    target.__name__: target
    for target in (
        java_stream, status_json, text, packed_mods, query_stat, legacy_reply, raknet_pong,
        nethernet, socks, announcement, client_request, address, server_list, condition,
    )
}  # fmt: skip
