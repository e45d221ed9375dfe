"""Recognises other services by their first bytes, so that an error can say what is on the port."""

import re

from pingstone.errors import ProtocolError
from pingstone.protocol.framing import Buffer

BANNER_SIZE = 5

_BANNERS = {
    re.compile(rb"HTTP/|<!DOC|<html", re.IGNORECASE): "an HTTP server",
    re.compile(rb"SSH-"): "an SSH server",
    re.compile(rb"[\x15\x16]\x03[\x00-\x04]"): "a TLS server",
    re.compile(rb"220[ -]"): "an FTP or mail server",
    re.compile(rb"RFB "): "a VNC server",
    re.compile(rb"-ERR "): "a Redis or POP3 server",
}


class NotMinecraftError(ProtocolError):
    """What answered does not even frame its packets as the game does."""


class OtherServiceError(NotMinecraftError):
    """What answered is a service that we can name."""


def other_service(start: Buffer, step: str) -> NotMinecraftError:
    """The error for a reply that begins with `start`, and is not Minecraft's."""
    for banner, name in _BANNERS.items():
        if banner.match(start):
            return OtherServiceError(f"{name} answered, not Minecraft", step, "check the port")
    shown = start[:BANNER_SIZE].hex(" ")
    return NotMinecraftError(
        f"what answered is not Minecraft (it began {shown})", step, "check the port"
    )
