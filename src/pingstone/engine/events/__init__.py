"""Turns checks into events, for `watch` and for the monitor's alerts. Nothing here does I/O.

    schedule.py   when each server is due
    judge.py      whether a silence is the server's outage or our own, with places.py
    trouble.py    which of our own troubles are going on
    machine.py    which events one server's reports amount to, with names.py

Every time is an argument, so all of it is tested on a clock of the test's own.
"""

from pingstone.engine.events.event import Event

__all__ = ["Event"]
