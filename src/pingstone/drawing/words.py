"""Every fixed text on a card, by the key with which `card(words=...)` replaces it."""

from collections.abc import Mapping

from pingstone.text import Text

ENGLISH = {
    "name": "Minecraft Server",
    "bedrock": "Bedrock Edition {version}",
    "maintenance": "Maintenance",
    "maintenance_detail": "Closed to players for now",
    "sleeping": "Sleeping",
    "sleeping_detail": "Join to wake it up",
    "starting": "Starting",
    "starting_detail": "It is on its way up; try again soon",
    "stopped": "Stopped",
    "stopped_detail": "Its host answers, but the server is not running",
    "down": "Offline",
    "down_detail": "Can't connect to server",
    "unresolved_detail": "Can't resolve hostname",
    "unknown": "Unknown",
    "unknown_detail": "We could not check this server",
    "nobody": "Nobody is on",
    "unnamed": "The server does not say who is on",
    "more": "and {count} more",
    "error_address": "The address is not valid",
    "error_dns": "Its name leads to no address",
    "error_refused": "The connection was refused",
    "error_unreachable": "There is no route to it",
    "error_timeout": "It did not answer in time",
    "error_closed": "It hung up without answering",
    "error_protocol": "What answered is not a Minecraft server",
    "error_rejected": "It turned the request away",
    "error_proxy": "Our proxy failed",
    "error_forbidden": "The address is not public",
    "error_local": "The trouble is on our side",
}


class Words:
    """The caller's wording where there is one, and otherwise English."""

    def __init__(self, own: Mapping[str, str] | None = None) -> None:
        self.own = own or {}
        for key in self.own:
            if key not in ENGLISH:
                raise ValueError(f"a card has no text {key!r}; choose from {', '.join(ENGLISH)}")

    def text(self, key: str, color: str | None = None, **values: str) -> Text:
        wording = self.own.get(key, ENGLISH[key])
        for name, value in values.items():
            wording = wording.replace(f"{{{name}}}", value)
        return Text(wording, color=color)
