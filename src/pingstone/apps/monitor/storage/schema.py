"""The database's tables, and the steps that bring an older file up to them.

docs/history.md describes what is kept. `files.py` runs the steps when a file is opened.
"""

APPLICATION_ID = int.from_bytes(b"PSTN")

MINUTE, HOUR, DAY = 60, 3600, 86_400

# The first of January 2009. The game is not older, so an earlier time comes from a wrong clock.
EARLIEST = 1_230_768_000

# Checks are filed in slots of this length.
SLOT = 10 * MINUTE
CHECKS_KEPT = 6 * HOUR

# Each check is added to one rollup of each width. Daily rollups are kept for good.
WIDTHS = (5 * MINUTE, HOUR, DAY)
ROLLUPS_KEPT = {5 * MINUTE: 2 * DAY, HOUR: 92 * DAY}

# Each entry takes a file one version further. A released entry never changes.
#
# History is keyed by time first: a round of checks then writes a few neighbouring pages rather
# than one for each server, and old rows go as one range. Readers look their slots up one by one.
MIGRATIONS = (
    """
    CREATE TABLE servers (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        address TEXT NOT NULL,
        edition TEXT NOT NULL,
        name TEXT,
        position INTEGER,  -- in the list; NULL once it has left
        state TEXT NOT NULL DEFAULT 'unknown',
        checked_at REAL,
        players INTEGER,
        latency_ms REAL,
        icon TEXT,
        search TEXT NOT NULL DEFAULT '',
        memory TEXT NOT NULL DEFAULT '{}',
        report TEXT
    );
    CREATE TABLE checks (
        slot INTEGER, server INTEGER, time REAL,
        online INTEGER, players INTEGER, latency_ms REAL, error TEXT,
        PRIMARY KEY (slot, server, time)
    ) WITHOUT ROWID;
    CREATE TABLE rollups (
        width INTEGER, start INTEGER, server INTEGER,
        up_seconds REAL NOT NULL, down_seconds REAL NOT NULL,
        answers INTEGER NOT NULL, latency_sum REAL NOT NULL,
        counts INTEGER NOT NULL, players_sum INTEGER NOT NULL, players_peak INTEGER,
        PRIMARY KEY (width, start, server)
    ) WITHOUT ROWID;
    CREATE TABLE outages (
        server INTEGER, start REAL, end REAL NOT NULL, kind TEXT NOT NULL, message TEXT NOT NULL,
        PRIMARY KEY (server, start)
    ) WITHOUT ROWID;
    CREATE TABLE icons (digest TEXT PRIMARY KEY, png BLOB NOT NULL);
    """,
    """
    ALTER TABLE checks ADD COLUMN condition TEXT;  -- NULL where `online` says it all
    ALTER TABLE rollups ADD COLUMN sleeping_seconds REAL NOT NULL DEFAULT 0;
    ALTER TABLE rollups ADD COLUMN maintenance_seconds REAL NOT NULL DEFAULT 0;
    ALTER TABLE outages ADD COLUMN causes TEXT;  -- JSON; NULL if the first cause is the only one

    -- Format 1 believed every count. A rollup that one has entered cannot be corrected.
    UPDATE checks SET players = NULL WHERE players NOT BETWEEN 0 AND 1000000;
    UPDATE rollups SET counts = 0, players_sum = 0, players_peak = NULL
    WHERE players_peak NOT BETWEEN 0 AND 1000000 OR players_sum < 0;

    INSERT INTO rollups
    SELECT 86400, start / 86400 * 86400, server, sum(up_seconds), sum(down_seconds), sum(answers),
        sum(latency_sum), sum(counts), sum(players_sum), max(players_peak), 0, 0
    FROM rollups WHERE width = 3600 GROUP BY 2, 3;

    -- The long texts come last, so that a search of all rows does not have to read them.
    ALTER TABLE servers RENAME TO old_servers;
    CREATE TABLE servers (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        public_id TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(8)))),
        address TEXT NOT NULL,
        edition TEXT NOT NULL,
        name TEXT,
        position INTEGER,  -- in the list; NULL once it has left
        public_title TEXT NOT NULL DEFAULT 'Server',
        group_name TEXT,
        public_group TEXT,
        color TEXT,
        hidden INTEGER NOT NULL DEFAULT 0,
        muted INTEGER NOT NULL DEFAULT 0,
        state TEXT NOT NULL DEFAULT 'unknown',
        condition TEXT,
        in_maintenance INTEGER NOT NULL DEFAULT 0,
        checked_at REAL,
        first_seen REAL,
        last_up REAL,
        players INTEGER,
        latency_ms REAL,
        record_players INTEGER,
        record_at REAL,
        icon TEXT,
        search TEXT NOT NULL DEFAULT '',
        maintenance TEXT,
        problems TEXT NOT NULL DEFAULT '[]',
        memory TEXT NOT NULL DEFAULT '{}',
        report TEXT
    );
    INSERT INTO servers (
        number, id, address, edition, name, position, state, condition, checked_at, last_up,
        players, latency_ms, record_players, record_at, icon, search, memory, report
    )
    SELECT number, id, address, edition, name, position, state,
        CASE state WHEN 'up' THEN 'running' WHEN 'down' THEN 'down' END,
        checked_at, iif(state = 'up', checked_at, NULL),
        iif(players BETWEEN 0 AND 1000000, players, NULL), latency_ms,
        iif(json_valid(memory), json_extract(memory, '$.record_players'), NULL),
        iif(json_valid(memory), json_extract(memory, '$.record_at'), NULL),
        icon, search, memory, report
    FROM old_servers;
    DROP TABLE old_servers;

    UPDATE servers SET first_seen = seen.first, last_up = coalesce(last_up, seen.up)
    FROM (
        SELECT server, min(start) AS first, max(iif(answers, start, NULL)) AS up
        FROM rollups WHERE width = 3600 GROUP BY server
    ) AS seen WHERE seen.server = number;
    UPDATE servers SET last_up = record_at WHERE last_up IS NULL;
    UPDATE servers SET (record_players, record_at) = (
        SELECT players_peak, start FROM rollups
        WHERE width = 86400 AND server = number AND players_peak NOT NULL
        ORDER BY players_peak DESC, start LIMIT 1
    ) WHERE record_players NOT BETWEEN 0 AND 1000000;

    -- Alerts that a destination has not taken yet.
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        destination TEXT NOT NULL, time REAL NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE TABLE notes (key TEXT NOT NULL UNIQUE, text TEXT NOT NULL);
    -- The stretches of time that an import has filled, in milliseconds, both ends included.
    CREATE TABLE imported (
        server INTEGER, first INTEGER, last INTEGER NOT NULL, PRIMARY KEY (server, first)
    ) WITHOUT ROWID;
    """,
    """
    -- How each server is now comes from the monitor's memory, so those columns go.
    ALTER TABLE servers RENAME TO old_servers;
    CREATE TABLE servers (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        public_id TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(8)))),
        public_number INTEGER,  -- what a public page calls it, if it has no name
        merged_into INTEGER,
        address TEXT NOT NULL,
        edition TEXT NOT NULL,
        virtual_host TEXT,  -- '' for none; NULL if it was not noted
        name TEXT,
        group_name TEXT,
        position INTEGER,  -- in the list; NULL once it has left
        checked_at REAL,
        first_seen REAL,
        last_up REAL,
        players INTEGER,
        record_players INTEGER,
        record_at REAL,
        icon TEXT,
        memory TEXT NOT NULL DEFAULT '{}',
        report TEXT
    );
    INSERT INTO servers
    SELECT number, id, public_id,
        iif(
            public_title GLOB 'Server [1-9]*' AND coalesce(name, address) = address
                AND position NOT NULL AND NOT hidden,
            CAST(substr(public_title, 8) AS INTEGER), NULL
        ),
        NULL, address, edition, NULL, name, group_name, position, checked_at, first_seen, last_up,
        players, record_players, record_at, icon, memory, report
    FROM old_servers;
    DROP TABLE old_servers;

    -- The part of the sleep and the maintenance in which the server was not online.
    ALTER TABLE rollups ADD COLUMN excused_seconds REAL NOT NULL DEFAULT 0;
    UPDATE rollups SET excused_seconds = maintenance_seconds
    WHERE maintenance_seconds AND NOT answers;

    ALTER TABLE checks ADD COLUMN is_waking INTEGER NOT NULL DEFAULT 0;
    -- The check before this one lasts until it, if it came no more than this much earlier.
    ALTER TABLE checks ADD COLUMN watched_ms INTEGER NOT NULL DEFAULT 0;
    -- Format 2 did not note that, so it is taken to be twice one server's median gap.
    WITH gaps AS (
        SELECT time - lag(time) OVER (ORDER BY time) AS gap FROM checks
        WHERE server = (SELECT server FROM checks LIMIT 1)
    )
    UPDATE checks SET watched_ms = coalesce((
        SELECT round(2000 * gap) FROM gaps ORDER BY 1 LIMIT 1 OFFSET (SELECT count(*) / 2 FROM gaps)
    ), 0) WHERE online NOT NULL;

    ALTER TABLE outages ADD COLUMN unwatched_within REAL NOT NULL DEFAULT 0;
    ALTER TABLE outages ADD COLUMN unwatched_after REAL NOT NULL DEFAULT 0;

    CREATE TABLE motds (server INTEGER PRIMARY KEY, component TEXT);

    -- Failed pings at either end of an import, too few for an outage unless the next adds to them.
    CREATE TABLE short_failures (
        server INTEGER, start REAL, end REAL NOT NULL, PRIMARY KEY (server, start)
    ) WITHOUT ROWID;
    """,
)
VERSION = len(MIGRATIONS)

# The tables in which history is filed under the `number` of its server.
HISTORY_TABLES = ("checks", "rollups", "outages", "imported", "short_failures", "motds")

# Enterprise distributions still ship this one. `make old-sqlite` runs the tests with it.
OLDEST_SQLITE = (3, 34)


class DatabaseError(Exception):
    """The file cannot serve as our database. The message says why, for the user."""
