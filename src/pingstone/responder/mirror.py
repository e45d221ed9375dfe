"""Repeats another server's status."""

from dataclasses import replace

from pingstone.protocol.status import CURRENT_PROTOCOL
from pingstone.responder.listing import Listing
from pingstone.responder.replies import OWN_KEYS
from pingstone.results import Status


def reflect(own: Listing, real: Status, *, away: bool) -> Listing:
    """The real server's status over our own listing, less whatever the game would refuse."""
    players = real.players
    # A server that gave our own number back probably echoes everyone's, so we do the same.
    is_echo = real.protocol == CURRENT_PROTOCOL
    listing = own
    layers = (
        {
            "players_online": 0 if away else players.online or 0,
            "players_max": own.players_max if players.max is None else players.max,
            "players": (),
            "protocol": own.protocol if own.protocol is not None or is_echo else real.protocol,
            "enforces_secure_chat": bool(real.enforces_secure_chat),
            "icon": None,
        },
        {"motd": real.motd},
        {"version": real.version or own.version},
        {"players": () if away else players.sample or ()},
        {"icon": real.icon or own.icon},
        {"extra": {key: value for key, value in real.raw.items() if key not in OWN_KEYS}},
    )
    for layer in layers:
        try:
            listing = replace(listing, **layer)
        except (ValueError, RecursionError):
            continue
    return listing
