"""`watch`, which turns checks into events, and the poller that it shares with the monitor."""

from pingstone.watching.blocking import watch

__all__ = ["watch"]
