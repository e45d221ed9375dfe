"""What the alert rules remember of one server, beyond its events. It is stored with the server."""

import msgspec


class AlertState(msgspec.Struct, omit_defaults=True):
    """A restart picks this up, so that it repeats nothing. A new field needs a default."""

    said_down_at: float | None = None
    """When the outage that is going on was last announced, or reminded of."""
    short_outages: list[float] = []
    """When each of the latest outages ended that were too short for an alert."""
    is_unstable: bool = False
    """Whether `unstable` has been said, and not yet `settled`."""
    said_elsewhere: bool = False
    """Whether it has been said that it answers only from elsewhere."""
