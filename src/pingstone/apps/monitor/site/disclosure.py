"""Decides what a visitor may learn. This is the one place that makes `--public` safe.

The database's reader already leaves hidden rows out and gives the others public ids and titles.
`PublicDisclosure` does the rest. It builds each value anew from a list of allowed fields, so a
field that is added later stays private until someone allows it here.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from pingstone.apps.monitor.checking.server_list import RowNote
from pingstone.apps.monitor.masking import mask_addresses
from pingstone.apps.monitor.site.series import SeriesName
from pingstone.apps.monitor.storage.reader import Entry
from pingstone.apps.monitor.target import TargetState
from pingstone.engine.blame.trouble import Trouble
from pingstone.text import Text

_PUBLIC_REPORT_FIELDS = (
    *("online", "condition", "edition", "latency_ms", "protocol"),
    *("players_online", "players_max"),
)
_VERSION_NUMBER = re.compile(r"\d+(?:\.\d+)+", re.ASCII)
_PUBLIC_CAUSES = {
    "timeout": "It did not answer in time.",
    "refused": "It is not accepting connections.",
    "rejected": "It is not ready for players.",
}
_OTHER_CAUSE = "It could not be reached."
_PUBLIC_TROUBLES = {
    "network": "The monitor cannot reach the network, so the servers' state is unknown.",
    "resolver": "The monitor cannot look up names, so some servers' state is unknown.",
    "storage": "The monitor has had trouble with its database, so history may be missing.",
    "list": "The list of servers cannot be read, so the last good one is shown.",
    "alerts": "The monitor cannot deliver its alerts.",
}
_OTHER_TROUBLE = "The monitor cannot make its checks, so some servers' state is unknown."


class Disclosure:
    """For the operator, who may see everything."""

    def answers_to(self, entry: Entry, asked_id: str) -> bool:
        """Whether a request may reach a server by this one of its two ids."""
        return True

    def entry(self, entry: Entry) -> Entry:
        return entry

    def outage(self, outage: dict[str, Any]) -> dict[str, Any]:
        return outage

    def trouble(self, trouble: Trouble) -> Trouble:
        return trouble

    def list_notes(self, notes: Sequence[RowNote]) -> Sequence[RowNote]:
        return notes

    def series_name(self, name: SeriesName, address: str, shown_id: str) -> SeriesName:
        return name

    def error_message(self, message: str, harmless: str) -> str:
        return message


class PublicDisclosure(Disclosure):
    """For anyone: no addresses of named servers, IP addresses, raw causes or player names."""

    def answers_to(self, entry: Entry, asked_id: str) -> bool:
        # The usual id is a hash of the address, so answering to it would confirm a guessed one.
        return asked_id == entry.id

    def entry(self, entry: Entry) -> Entry:
        # A server without a name goes by its host name, which is then no secret.
        address = entry.address if entry.address == entry.title else ""
        name = None if address else entry.title
        secrets = entry.secrets
        motd = _masked_motd(entry.memory.motd, secrets)
        version = _masked_text(entry.memory.version, secrets)

        report = dict.fromkeys(entry.report)
        report |= {field: entry.report[field] for field in _PUBLIC_REPORT_FIELDS}
        report |= {"address": address or None, "name": name}
        report |= {"warnings": [], "evidence": [], "tried": []}
        if entry.report["error"]:
            report["error"] = {**_public_cause(entry.report["error"]), "step": None}
        if entry.report["motd"] is not None and motd is not None:
            report["motd"] = Text.from_json(motd).plain()
        if entry.report["version"] is not None:
            report["version"] = version

        memory = TargetState(
            checked_at=entry.memory.checked_at,
            edition=entry.memory.edition,
            icon=entry.memory.icon,
            motd=motd,
            version=version,
        )
        return Entry(
            number=entry.number,
            id=entry.id,
            title=entry.title,
            address=address,
            name=name,
            report=report,
            memory=memory,
            state=entry.state,
            condition=entry.condition,
            edition=entry.edition,
            players=entry.players,
            in_maintenance=entry.in_maintenance,
            group=entry.group,
            color=entry.color,
            record_players=entry.record_players,
            record_at=entry.record_at,
            first_seen=entry.first_seen,
            last_up=entry.last_up,
            hidden=False,
            muted=False,
            maintenance=None,
            problems=(),
        )

    def outage(self, outage: dict[str, Any]) -> dict[str, Any]:
        times = {field: outage[field] for field in ("start", "end", "seconds", "unwatched_seconds")}
        causes = [{"time": cause["time"], **_public_cause(cause)} for cause in outage["causes"]]
        return {**times, **_public_cause(outage), "causes": causes}

    def trouble(self, trouble: Trouble) -> Trouble:
        message = _PUBLIC_TROUBLES.get(trouble.kind, _OTHER_TROUBLE)
        return Trouble(trouble.kind, message, trouble.since)

    def list_notes(self, notes: Sequence[RowNote]) -> Sequence[RowNote]:
        # They quote the list's rows, and even their number would count hidden ones.
        return ()

    def series_name(self, name: SeriesName, address: str, shown_id: str) -> SeriesName:
        # A version may name a player, and the metrics keep no names to mask. So only numbers stay.
        version = "-".join(_VERSION_NUMBER.findall(_masked_text(name.version, (name.host,))))
        if name.title == address:
            return replace(name, version=version)
        return replace(name, host=shown_id, port="", version=version)

    def error_message(self, message: str, harmless: str) -> str:
        return harmless


def _public_cause(cause: dict[str, Any]) -> dict[str, Any]:
    return {"kind": cause["kind"], "message": _PUBLIC_CAUSES.get(cause["kind"], _OTHER_CAUSE)}


@lru_cache(maxsize=1024)
def _masked_motd(component: str | None, secrets: tuple[str, ...]) -> str | None:
    if component is None:
        return None
    return mask_addresses(Text.from_json(component), secrets).json()


@lru_cache(maxsize=16_384)
def _masked_text(text: str, secrets: tuple[str, ...]) -> str:
    return mask_addresses(Text(text), secrets).plain()
