"""Turns one server's reports into events, for `watch` and for the monitor's alerts. No I/O."""

from pingstone.engine.events.event import Event

__all__ = ["Event"]
