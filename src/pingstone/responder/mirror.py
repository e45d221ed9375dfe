"""Answers with another server's status: a live one for `serve --mirror`, or a stored one."""

from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

import msgspec

from pingstone.errors import Error
from pingstone.protocol.document import decode_status
from pingstone.protocol.framing import prefixed
from pingstone.protocol.status import CURRENT_PROTOCOL
from pingstone.responder.listing import Listing
from pingstone.responder.replies import DECLARATION_KEY, OWN_KEYS, as_text
from pingstone.results import Status
from pingstone.text import Text


class _ReflectedListing(Listing):
    """A listing whose version and protocol number are those of a real Java server."""

    _version_suits_bedrock = False


def reflect(own: Listing, real: Status, *, away: bool) -> Listing:
    """The real server's status over our own listing, less whatever the game would refuse.

    While the server is `away`, nobody is on, and what it declared of its condition is out of date.
    """
    players = real.players
    # A server that gave our own number back probably echoes everyone's, so we do the same.
    echoes_protocol = real.protocol == CURRENT_PROTOCOL
    keeps_own_protocol = own.protocol is not None or echoes_protocol
    left_out = (*OWN_KEYS, DECLARATION_KEY) if away else OWN_KEYS
    real_online = players.online or 0
    own_fields = {field.name: getattr(own, field.name) for field in fields(own) if field.init}
    listing: Listing = _ReflectedListing(**own_fields)
    # Each change that would make the status too long is skipped, so the most needed come first.
    changes: tuple[dict[str, Any], ...] = (
        {
            "players_online": 0 if away else real_online,
            "players_max": own.players_max if players.max is None else players.max,
            "players": (),
            "protocol": own.protocol if keeps_own_protocol else real.protocol,
            "enforces_secure_chat": bool(real.enforces_secure_chat),
            "icon": None,
        },
        {"motd": real.motd},
        {"version": real.version or own.version},
        {"players": () if away else (players.sample or ())},
        {"icon": real.icon or own.icon},
        {"extra": {key: value for key, value in real.raw.items() if key not in left_out}},
    )
    for change in changes:
        with suppress(ValueError, RecursionError):
            listing = replace(listing, **change)
    return listing


def with_notice(listing: Listing, notice: str | Text) -> Listing:
    """Keep the first line of the MOTD, and put `notice` in place of the second.

    If the status would then be too long, the notice matters most, and other parts give way.
    """
    motd = _first_line(as_text(listing.motd)) + "\n" + as_text(notice)
    for change in ({"motd": motd}, {"motd": motd, "extra": {}}):
        with suppress(ValueError):
            return replace(listing, **change)
    return replace(listing, motd=notice, extra={}, icon=None)


def dump_status(real: Status) -> bytes:
    """A status as JSON, for `load_status`. Of Bedrock's, only the version is kept."""
    if real.edition == "bedrock":
        version = {"name": real.version, "protocol": real.protocol}
        return msgspec.json.encode({"version": version, "description": ""})
    return msgspec.json.encode(real.raw)


def load_status(data: bytes) -> Status:
    """Raises `ValueError` if this is not what `dump_status` wrote."""
    try:
        return decode_status(prefixed(data))
    except Error as error:
        raise ValueError(f"the stored status is damaged: {error}") from None


def _first_line(text: Text) -> Text:
    return next(iter(text.lines()), Text())
