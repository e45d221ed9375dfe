"""Carries conversations out: sockets, timers and DNS. It knows nothing of lists.

Start with `task.py`, which performs one conversation's steps on any event loop that can watch a
socket. `blocking.py` gives it our own loop, and `asynchronous.py` gives it the caller's.
"""
