"""Writes files as Minetrack does: its database, its daily copies and its servers.json."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

DAY = 86_400
PINGS = "CREATE TABLE pings (timestamp BIGINT NOT NULL, ip TINYTEXT, playerCount MEDIUMINT)"
REST = """
    CREATE TABLE players_record
        (timestamp BIGINT, ip TINYTEXT NOT NULL PRIMARY KEY, playerCount MEDIUMINT);
    CREATE INDEX ip_index ON pings (ip, playerCount);
    CREATE INDEX timestamp_index on PINGS (timestamp);
"""
NAMES = ("Maple Hollow", "Ironreach", "Skyward", "Deepslate", "Coral Bay", "Emberfall")
COLORS = ("#e6792b", "#3b82f6", "#22c55e", "#a855f7", "#ec4899", "#eab308")

# Each server has a daily and a weekly wave, and grows or fades over the years. It is down for two
# hours every 41 days, and Minetrack itself was off for the three days from the 200th day back.
_ROUNDS = """
    WITH RECURSIVE rounds(t) AS (
        SELECT :first UNION ALL SELECT t + :step FROM rounds WHERE t + :step <= :last
    )
    INSERT INTO pings
    SELECT t * 1000, ip, iif((t + n * 500000) % (41 * 86400) < 7200, NULL, CAST(
        size * (0.55 + iif(n % 3 = 2, -0.4, 0.4) * ((t - :first) * 2.0 / (:last - :first + 1) - 1))
        * (0.4 + abs((t + n * 5000) % 86400 - 43200) / 72000.0)
        * (0.8 + abs(t % 604800 - 302400) / 1512000.0) AS INTEGER))
    FROM rounds CROSS JOIN temp.hosts
    WHERE t NOT BETWEEN :last - 200 * 86400 AND :last - 197 * 86400
"""


def write_pings(path, pings, records=(), *, is_daily_copy=False):
    """`pings` and `records` are rows of (milliseconds, host, players)."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(PINGS if is_daily_copy else f"{PINGS}; {REST}")
        database.executemany("INSERT INTO pings VALUES (?, ?, ?)", pings)
        if records:
            database.executemany("INSERT INTO players_record VALUES (?, ?, ?)", records)
    return path


def write_minetrack(directory, servers=6, days=1095, step=600, *, port=1, is_bare=False):
    """A ping of each server every `step` seconds until now. Return the database and the list.

    The servers are at 127.0.1.1, 127.0.1.2 and so on, so a monitor of them stays on loopback.
    `is_bare` leaves out the index of hosts and the records, which take most of the time to make.
    """
    entries = [
        {
            "name": NAMES[n % 6] + (f" {n // 6 + 1}" if n >= 6 else ""),
            "ip": f"127.0.{1 + n // 250}.{1 + n % 250}",
            "port": port,
            "type": "PC",
            "color": COLORS[n % 6],
        }
        for n in range(servers)
    ]
    database_path, list_path = Path(directory, "database.sql"), Path(directory, "servers.json")
    list_path.write_text(json.dumps(entries, indent=2))
    last = int(time.time()) // step * step
    hosts = [(n, entry["ip"], 3000 // (1 + n % 6)) for n, entry in enumerate(entries)]
    with closing(sqlite3.connect(database_path)) as database, database:
        database.executescript(
            f"PRAGMA journal_mode = OFF; {PINGS}; CREATE TEMP TABLE hosts (n, ip, size)"
        )
        database.executemany("INSERT INTO temp.hosts VALUES (?, ?, ?)", hosts)
        database.execute(_ROUNDS, {"first": last - int(days * DAY), "last": last, "step": step})
        if is_bare:
            database.execute("CREATE INDEX timestamp_index on PINGS (timestamp)")
            return database_path, list_path
        database.executescript(REST)
        database.execute(
            "INSERT INTO players_record SELECT timestamp, ip, max(playerCount) FROM temp.hosts "
            "JOIN pings USING (ip) GROUP BY ip"
        )
    return database_path, list_path
