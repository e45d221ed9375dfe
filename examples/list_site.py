"""A server list's polling round, over a table servers(id, address, online, players, motd_html).

python examples/list_site.py site.db
"""

import sqlite3
import sys
from contextlib import closing

import pingstone


def poll(database: sqlite3.Connection, *, public_only: bool = True) -> None:
    # The rows are fetched first, because `check_many` reads its input on another thread.
    rows = database.execute("SELECT id, address FROM servers").fetchall()
    servers = (pingstone.Server(address, line=key) for key, address in rows)
    with database:
        for report in pingstone.check_many(servers, per_server=3, public_only=public_only):
            if report.online is None:
                continue  # The trouble was our own, so we keep what we knew.
            # A host that answers for a stopped server is not online, and its words are no MOTD.
            motd = report.motd_text if report.online else None
            players = report.players_online if report.online else None
            database.execute(
                "UPDATE servers SET online = ?, players = ?, motd_html = coalesce(?, motd_html) "
                "WHERE id = ?",
                (report.online, players, motd.strip().html() if motd else None, report.line),
            )


if __name__ == "__main__":
    with closing(sqlite3.connect(sys.argv[1])) as site:
        poll(site)
