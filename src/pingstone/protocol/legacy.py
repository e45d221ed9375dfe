"""The pings of Beta 1.8 to 1.6, for both roles.

Those versions have no status packet. The server answers with a kick, whose text holds the status.
"""

import re
from typing import Literal

from pingstone.conditions import with_condition
from pingstone.errors import rejection
from pingstone.protocol import lenient
from pingstone.protocol.framing import Buffer, utf16_units
from pingstone.results import Players, Status
from pingstone.text import Text, read_text

PING, KICK, LOGIN = 0xFE, 0xFF, 0x02
KICK_HEADER_SIZE = 3

BETA_REQUEST = b"\xfe"
REQUEST_1_4 = b"\xfe\x01"
START_1_6 = b"\xfe\x01\xfa"

_PROTOCOL_1_6 = 78
NO_LEGACY_PROTOCOL = 127  # Modern servers report this, so that no old client tries to join.
_MAX_UNITS, _MAX_BETA_UNITS = 256, 100
_BETA_REPLY = re.compile(r"(.*)§(-?[0-9]+|\?\?\?)§(-?[0-9]+|\?\?\?)", re.DOTALL)


def encode_request_1_6(host: str, port: int) -> bytes:
    details = bytes([_PROTOCOL_1_6]) + _string(host) + port.to_bytes(4)
    return START_1_6 + _string("MC|PingHost") + len(details).to_bytes(2) + details


def decode_request_1_6(request: Buffer) -> tuple[str, int] | None:
    """The host and protocol number, if the request is whole; many clients send just its start."""
    details = request[29:]
    size = 2 * int.from_bytes(details[1:3])
    if len(details) < 7 + size:
        return None
    return details[3 : 3 + size].decode("utf-16-be", "replace"), details[0]


def is_kick(start: Buffer) -> bool:
    """Tell a kick from a modern frame whose length also starts with FF.

    The third byte of such a frame starts its packet id: it is 00, or 80 if the id is padded.
    """
    if start[0] != KICK or start[1] >= 0x80:
        return False
    if start[2] == 0x80:
        # A kick of 128 characters starts with FF 00 80, but no JSON follows in it.
        return start[1] == 0 and b'{"' not in start[3:16]
    return start[2] != 0


def kick_size(header: Buffer) -> int:
    """The size in bytes of the whole kick packet that starts with `header`."""
    return KICK_HEADER_SIZE + 2 * int.from_bytes(header[1:3])


def encode_kick(text: str) -> bytes:
    return bytes([KICK]) + _string(_cut(text, _MAX_UNITS))


def encode_reply(
    form: Literal["beta", "1.4"], motd: Text, version: str, online: int, maximum: int
) -> bytes:
    """The answer to a ping of this form, with the MOTD cut to what an old client accepts."""
    if form == "beta":
        counts = f"§{online}§{maximum}"
        return encode_kick(_cut(_first_line(motd.plain()), _MAX_BETA_UNITS - len(counts)) + counts)
    head = f"§1\0{NO_LEGACY_PROTOCOL}\0{_cut(version.replace(chr(0), ''), 64)}\0"
    counts = f"\0{online}\0{maximum}"
    room = _MAX_UNITS - utf16_units(head + counts)
    return encode_kick(head + _cut(_first_line(motd.legacy()), room).removesuffix("§") + counts)


def decode_reply(kick: Buffer) -> Status:
    """Read a kick packet in either format, whichever request it answers."""
    text = kick[KICK_HEADER_SIZE:].decode("utf-16-be", "replace")
    # Some servers count characters rather than units. Otherwise, what follows the count is padding.
    if int.from_bytes(kick[1:3]) not in lenient.character_counts(text):
        text = kick[KICK_HEADER_SIZE : kick_size(kick)].decode("utf-16-be", "replace")
    warnings = ["the reply is cut short"] if len(kick) < kick_size(kick) else []
    if text.startswith("§1\0"):
        fields = text.split("\0")[1:]
        while len(fields) > 5 and not fields[-1]:
            fields.pop()
        if len(fields) > 5:
            fields[2:-2] = ["\0".join(fields[2:-2])]
        if warnings:
            fields.pop()  # The last field may have lost digits.
        raw = dict(zip(("protocol", "version", "motd", "online", "max"), fields, strict=False))
    else:
        match = _BETA_REPLY.fullmatch(text.rstrip("\0"))
        if match is None:
            raise rejection(read_text(text, []), "legacy")
        raw = {"motd": match[1], "online": match[2], "max": "" if warnings else match[3]}
    status = Status(
        edition="java",
        via="legacy",
        motd=read_text(raw.get("motd", ""), warnings),
        players=Players(
            lenient.digits(raw.get("online"), "the player count", warnings),
            lenient.digits(raw.get("max"), "the player limit", warnings),
        ),
        version=raw.get("version"),
        protocol=lenient.digits(raw.get("protocol"), "the protocol number", warnings),
        _raw=raw,
        warnings=tuple(warnings),
    )
    return with_condition(status)


def _string(text: str) -> bytes:
    encoded = text.encode("utf-16-be", "replace")
    return (len(encoded) // 2).to_bytes(2) + encoded


def _cut(text: str, units: int) -> str:
    return text.encode("utf-16-be", "replace")[: 2 * units].decode("utf-16-be", "ignore")


def _first_line(text: str) -> str:
    return text.partition("\n")[0]
