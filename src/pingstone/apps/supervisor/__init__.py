"""`pingstone supervise`: runs a game server only while people play.

Start with `lifecycle`, which makes every decision and does no I/O. `service` carries those
decisions out with the other modules:

- `listeners` has the server's ports while the game does not; `layout` says which those are.
- `clients` decides what each connection gets: `players` holds it, `relay` passes it to the game,
  and `messages` has the words.
- `runner` follows one game from start to end. `game` is its process, `probe` asks for its status,
  and `checks` says why it cannot start.
- `console`, `controls` and `hooks` serve the operator.
- `folder` is what we keep on disk, and `locks` tells us who else uses the server's folder.
"""
