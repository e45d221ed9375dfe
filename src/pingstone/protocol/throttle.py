"""BungeeCord's default connection throttle, which the engine and the doctor both keep clear of.

It admits three connections from one address in four seconds, and stops counting a connection only
once its ping is complete. It hangs up on the rest without a word.
"""

THROTTLE_CONNECTIONS = 3
THROTTLE_SECONDS = 4.5
"""How long to stay away. The half second is for the difference between its clock and ours."""
