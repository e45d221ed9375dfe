"""`pingstone supervise`: runs a game server only while people play.

Start with `lifecycle`, which makes every decision and does no I/O. `service` carries those
decisions out with the other modules:

- `front` listens on the server's ports while the game does not, and `listings` words the entry.
- `players` holds a player who joins, and `relay` then connects them to the game.
- `game` starts the game or finds a running one, and `checks` says why it cannot start.
- `console` and `hooks` serve the operator.
- `folder` is what we keep on disk, and `locks` tells us who else uses the server's folder.
"""
