"""Bytes in, values out, for both roles. Nothing here touches a socket or a clock."""
