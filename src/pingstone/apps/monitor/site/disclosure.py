"""What the public may learn from the database, and of the monitor itself.

A `Row` of the board decides what is public about a server. These functions apply that to what was
stored. Each builds its value anew from allowed fields, so a new field stays private.
"""

from typing import Any

from pingstone.apps.monitor.board import Row
from pingstone.apps.monitor.board.row import plain_cause
from pingstone.apps.monitor.storage.entries import Entry, empty_report
from pingstone.apps.monitor.target import TargetState
from pingstone.apps.monitor.uptime import Outage
from pingstone.engine.blame.trouble import Trouble

_MEASURED = (
    *("online", "condition", "edition", "latency_ms", "protocol"),
    *("players_online", "players_max", "checked_at"),
)
_OWN_WORDS = ("motd", "version")
_TROUBLES = {
    "network": "The monitor cannot reach the network, so the servers' state is unknown.",
    "resolver": "The monitor cannot look up names, so some servers' state is unknown.",
    "storage": "The monitor has had trouble with its database, so history may be missing.",
    "list": "The list of servers cannot be read, so the last good one is shown.",
    "alerts": "The monitor cannot deliver its alerts.",
}
_OTHER_TROUBLE = "The monitor cannot make its checks, so some servers' state is unknown."


def public_entry(entry: Entry, row: Row) -> Entry:
    allowed = (*_MEASURED, *_OWN_WORDS) if row.shows_own_words else _MEASURED
    report = empty_report() | {
        name: value for name, value in entry.report.items() if name in allowed
    }
    if entry.report["error"]:
        report["error"] = {**_public_cause(entry.report["error"]), "step": None}
    outage = entry.memory.outage
    return Entry(
        id=row.id,
        number=entry.number,
        record_players=entry.record_players,
        record_at=entry.record_at,
        first_seen=entry.first_seen,
        last_up=entry.last_up,
        memory=TargetState(
            checked_at=entry.memory.checked_at,
            icon=entry.memory.icon,
            outage=outage and Outage(outage.start, outage.end, outage.kind, ""),
        ),
        report=report,
    )


def public_outage(outage: dict[str, Any]) -> dict[str, Any]:
    times = {name: outage[name] for name in ("start", "end", "seconds", "unwatched_seconds")}
    causes = [{"time": cause["time"], **_public_cause(cause)} for cause in outage["causes"]]
    return {**times, **_public_cause(outage), "causes": causes}


def public_trouble(trouble: Trouble) -> Trouble:
    return Trouble(trouble.kind, _TROUBLES.get(trouble.kind, _OTHER_TROUBLE), trouble.since)


def _public_cause(cause: dict[str, Any]) -> dict[str, Any]:
    return {"kind": cause["kind"], "message": plain_cause(cause["kind"])}
