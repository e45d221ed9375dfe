"""What the alert rules remember of one server, beyond its events. It is stored with the server."""

import msgspec


class AlertState(msgspec.Struct, omit_defaults=True, gc=False):
    """A restart picks this up, so that it repeats nothing. A new field needs a default."""

    failing: str | None = None
    """The kind of its latest failure, while it is failing and no wake explains that."""
    said_down_at: float | None = None
    """When the outage that is going on was announced, or its latest reminder was due."""
    lasted: str | None = None
    """The outage's length in words. It is kept because maintenance can put off the `up`."""
    short_outages: int = 0
    """How many outages that were too short for an alert it has had since it was last steady."""
    unsteady_since: float = 0
    """When the first of those ended."""
    steady_checks: int = 0
    """The checks in a row that it has answered, while it has short outages to its name."""
    checks_elsewhere: int = 0
    """The checks at which only a second opinion reached it, since it last answered us."""
