"""The back end of a server list: workers on any number of machines share one PostgreSQL database.

pip install "psycopg[binary]"
export DATABASE_URL=postgresql://site@db.example.org/site
python examples/list_site.py --help
"""

import argparse
import logging
import os
import time
from base64 import b64encode
from hashlib import sha256
from html import escape

import psycopg

import pingstone

BATCH = 200
STORED_FIELDS = ("condition", "motd", "motd_html", "version", "players_online", "error")

SCHEMA = """
CREATE TABLE servers (id bigserial PRIMARY KEY, address text NOT NULL UNIQUE);
CREATE TABLE schedule (
    server bigint REFERENCES servers ON DELETE CASCADE, region text,
    due_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (server, region));
CREATE INDEX ON schedule (region, due_at);
CREATE TABLE icons (hash bytea PRIMARY KEY, png bytea NOT NULL);
CREATE TABLE reports (
    server bigint NOT NULL REFERENCES servers ON DELETE CASCADE, region text NOT NULL,
    checked_at timestamptz NOT NULL, online boolean, icon bytea, report jsonb NOT NULL);
CREATE INDEX ON reports (server, checked_at);
CREATE TABLE claims (
    server bigint NOT NULL REFERENCES servers ON DELETE CASCADE, account text NOT NULL,
    token text NOT NULL DEFAULT right(gen_random_uuid()::text, 12), proven_at timestamptz);
CREATE INDEX ON claims (server);

-- `online` is null when the trouble was our own, and avg() leaves those checks out.
CREATE VIEW uptime AS
    SELECT server, region, round(100 * avg(online::int), 1) AS percent
    FROM reports GROUP BY server, region;

-- A host that answers for a stopped server sends its own icon and MOTD, so those never count.
CREATE VIEW looks AS
    SELECT id AS server, icon, report->>'motd' AS motd, report->>'motd_html' AS motd_html
    FROM servers, LATERAL (
        SELECT * FROM reports WHERE server = id AND online AND report->>'condition' <> 'sleeping'
        ORDER BY checked_at DESC LIMIT 1) AS latest;

CREATE VIEW duplicates AS
    SELECT server, original FROM (
        SELECT server, min(server) OVER (PARTITION BY icon, motd) AS original
        FROM looks WHERE icon IS NOT NULL) AS alike
    WHERE server <> original;

CREATE VIEW owners AS
    SELECT DISTINCT ON (server) server, account FROM claims
    WHERE proven_at IS NOT NULL ORDER BY server, proven_at DESC;

CREATE VIEW listing AS
    SELECT servers.address, png, motd_html, account AS owner, original.address AS duplicate_of,
        (SELECT string_agg(region || ' ' || percent || '%', ', ' ORDER BY region)
         FROM uptime WHERE uptime.server = servers.id) AS uptime
    FROM servers
    LEFT JOIN looks ON looks.server = servers.id
    LEFT JOIN icons ON hash = icon
    LEFT JOIN owners ON owners.server = servers.id
    LEFT JOIN duplicates ON duplicates.server = servers.id
    LEFT JOIN servers AS original ON original.id = duplicates.original
    ORDER BY servers.id;
"""
SCHEDULE_NEW_SERVERS = """
    INSERT INTO schedule SELECT id, %(region)s FROM servers
    WHERE NOT EXISTS (SELECT FROM schedule WHERE server = id AND region = %(region)s)
    ORDER BY id ON CONFLICT DO NOTHING"""
TAKE_BATCH = """
    SELECT id, address FROM schedule JOIN servers ON id = server
    WHERE region = %(region)s AND due_at <= now()
    ORDER BY due_at LIMIT %(size)s FOR UPDATE OF schedule SKIP LOCKED"""
ADD_SERVERS = "INSERT INTO servers (address) SELECT unnest(%s::text[]) ON CONFLICT DO NOTHING"
ADD_ICON = "INSERT INTO icons VALUES (%s, %s) ON CONFLICT DO NOTHING"
ADD_REPORT = "INSERT INTO reports VALUES (%s, %s, to_timestamp(%s), %s, %s, %s)"
FINISH_BATCH = (
    """UPDATE claims SET proven_at = now() FROM looks
       WHERE claims.server = ANY(%(ids)s) AND looks.server = claims.server
       AND proven_at IS NULL AND strpos(motd, token) > 0""",
    "DELETE FROM reports WHERE server = ANY(%(ids)s) AND checked_at < now() - interval '30 days'",
    """UPDATE schedule SET due_at = greatest(due_at + make_interval(secs => %(interval)s), now())
       WHERE server = ANY(%(ids)s) AND region = %(region)s""",
)
CLAIM = "INSERT INTO claims SELECT id, %s FROM servers WHERE address = %s RETURNING token"


def connect() -> psycopg.Connection:
    return psycopg.connect(os.environ.get("DATABASE_URL", ""), autocommit=True)


def check_batch(db: psycopg.Connection, region: str, interval: float, public_only: bool) -> bool:
    """Check some servers that are due, if there are any. Their rows stay locked until the commit.

    So if this worker dies, the database frees the rows, and another worker finds them still due.
    """
    with db.transaction():
        rows = db.execute(TAKE_BATCH, {"region": region, "size": BATCH}).fetchall()
        if not rows:
            return False
        servers = [pingstone.Server(address, line=key) for key, address in rows]
        icons, reports = {}, []
        for report in pingstone.check_many(servers, public_only=public_only):
            digest = None
            if png := report.icon:
                digest = sha256(png).digest()
                icons[digest] = png
            stored = report.to_json(STORED_FIELDS)
            reports.append((report.line, region, report.checked_at, report.online, digest, stored))
        # All workers add icons in the same order, so that no two wait for each other.
        db.cursor().executemany(ADD_ICON, sorted(icons.items()))
        db.cursor().executemany(ADD_REPORT, reports)
        values = {"ids": [key for key, _ in rows], "region": region, "interval": interval}
        for statement in FINISH_BATCH:
            db.execute(statement, values)
    return True


def work(region: str, interval: float, public_only: bool, once: bool) -> None:
    while True:
        try:
            with connect() as db:
                # A machine that loses its power never hangs up, and would keep its rows for hours.
                db.execute("SET idle_in_transaction_session_timeout = '2min'")
                db.execute(SCHEDULE_NEW_SERVERS, {"region": region})
                until = time.monotonic() + interval
                while check_batch(db, region, interval, public_only) and time.monotonic() < until:
                    pass
            if once:
                return
        except (psycopg.OperationalError, psycopg.InternalError) as error:
            if once:
                raise
            logging.warning("The database failed, and will be tried again: %s", error)
        time.sleep(2)


def page(db: psycopg.Connection) -> str:
    lines = ['<!doctype html><meta charset="utf-8"><title>Servers</title>']
    lines += ['<body style="background:#17171a;color:#ddd;font:16px sans-serif">']
    lines += ['<table cellpadding="8"><tr align="left"><th><th>Server<th>Uptime<th>Owner<th>Twin']
    for address, png, motd_html, owner, duplicate_of, uptime in db.execute("SELECT * FROM listing"):
        source = f"data:image/png;base64,{b64encode(png or b'').decode()}"
        icon = f'<img alt="" width="64" src="{source}">' if png else ""
        lines += [f"<tr><td>{icon}<td><b>{escape(address)}</b><br>{motd_html or ''}"]
        lines += [f"<td>{escape(text or '')}" for text in (uptime, owner, duplicate_of)]
    return "\n".join([*lines, "</table>"])


def normal_form(typed: str) -> str:
    try:
        return str(pingstone.parse_address(typed))
    except pingstone.AddressError as error:
        raise argparse.ArgumentTypeError(error.cause) from None


def main() -> None:
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("setup", help="make the tables and views")
    commands.add_parser("page", help="print the list as HTML")
    add = commands.add_parser("add", help="list more servers")
    add.add_argument("addresses", nargs="+", type=normal_form)
    claim = commands.add_parser("claim", help="print a token that proves ownership in a MOTD")
    claim.add_argument("address", type=normal_form)
    claim.add_argument("account")
    worker = commands.add_parser("work", help="check the servers from one region")
    worker.add_argument("region")
    worker.add_argument("--interval", type=float, default=300, help="seconds between two rounds")
    worker.add_argument("--once", action="store_true", help="end after one round")
    worker.add_argument("--allow-private", action="store_true", help="for a trial on your network")
    given = parser.parse_args()
    if given.command == "work":
        work(given.region, given.interval, not given.allow_private, given.once)
        return
    with connect() as db:
        if given.command == "setup":
            db.execute(SCHEMA)
        elif given.command == "add":
            print("Added", db.execute(ADD_SERVERS, [given.addresses]).rowcount)
        elif given.command == "claim":
            found = db.execute(CLAIM, [given.account, given.address]).fetchone()
            print(found[0] if found else parser.error("that server is not listed"))
        else:
            print(page(db))


if __name__ == "__main__":
    main()
