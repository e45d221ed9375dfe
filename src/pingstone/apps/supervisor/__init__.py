"""`pingstone supervise`: runs game servers only while people play.

Start with `lifecycle`, which makes every decision about one server. It does no I/O, and neither do
`actions`, `occupancy` (who is on), `capacity` (`max_running`) and `routing` (which server is
meant).

- `service` is the whole supervisor, with one `server` for each table of the `config_file`. The
  command without a file is the case with one table.
- `listeners` has the ports while the games do not; `layout` says which those are.
- `clients` decides what each connection gets: `players` holds it, `relay` passes it to the game
  from an address that `sources` chooses, and `messages` has the words.
- `runner` follows one `game` from start to end, and `probe` asks for its status. A `local_game` is
  found among the `processes`, and has a start `script`. An `external_game` is known by its port.
- Every command is one of the `jobs`, which run under a `keeper` and so outlive us.
- `console`, `controls` and `hooks` serve the operator, and `checks` says why a game cannot start.
- `folder` is what we keep on disk, and `locks` tells us who else uses the server's folder.
"""
