"""Carries conversations out: sockets, timers and DNS.

A `Task` performs one conversation's steps on any event loop that can watch a socket. The blocking
driver gives it our own `SelectorLoop`; the asyncio driver gives it the caller's loop.
"""
