"""Encodes and decodes Minecraft's packets, for the client's conversations and for the responder.

Nothing here touches a socket or a clock, so every function can be tested with bytes alone.
docs/protocol.md has the layouts.
"""
