"""Reports as checks would give them, for tests that need no server."""

from pingstone import Failure, Player, Report
from pingstone.errors import OUR_OWN_KINDS
from tests.support import wire


def online(*names, count=None, ip="192.0.2.1", address="a.test", **fields):
    fields = {"condition": "running", "edition": "java"} | fields
    players = tuple(Player(name, wire.UUID) if isinstance(name, str) else name for name in names)
    return Report(
        address=address,
        online=True,
        ip=ip,
        players=players,
        players_online=len(names) if count is None else count,
        **fields,
    )


def failed(kind="refused", step="connect", ip="192.0.2.1", address="a.test", **fields):
    is_local = kind in OUR_OWN_KINDS
    return Report(
        address=address,
        online=None if is_local else False,
        error=Failure(kind, step, f"it was {kind}"),
        tried=(f"[{ip}]:25565" if ":" in ip else f"{ip}:25565",) if ip else (),
        **({"condition": None if is_local else "down"} | fields),
    )
