"""Our own troubles: the times at which a failed check says nothing about its server."""

from collections.abc import Hashable
from typing import Literal, get_args

import msgspec

from pingstone.report import Report

TroubleKind = Literal["network", "resolver", "machine", "proxy", "storage", "list", "alerts"]
TROUBLE_KINDS: tuple[TroubleKind, ...] = get_args(TroubleKind)
"""The first four keep checks from being made. The others are the monitor's alone."""


class Trouble(msgspec.Struct, frozen=True):
    """Something that is wrong on our side."""

    kind: TroubleKind
    message: str
    """It may hold addresses and paths, so it is not for a public page."""
    since: float


_HEADLINES: dict[TroubleKind, str] = {
    "resolver": "the resolver is failing",
    "machine": "this machine is short of resources",
    "proxy": "the SOCKS proxy is failing",
}


class LocalTroubles:
    """Tells from each server's latest check whether our resolver, machine or proxy is failing.

    One domain's slow name servers look like a silent resolver, and a proxy may be unable to carry
    one server. Those two are therefore a trouble only once half of the servers that depend on them
    are affected. They end below a quarter, so that a share near the line does not flap.
    """

    def __init__(self) -> None:
        self._affected: dict[Hashable, TroubleKind] = {}
        self._dependants: dict[TroubleKind, set[Hashable]] = {kind: set() for kind in _HEADLINES}
        self._counts = dict.fromkeys(_HEADLINES, 0)
        self._latest_cause: dict[TroubleKind, str] = {}
        self._current: dict[TroubleKind, Trouble] = {}

    def add(self, key: Hashable, needs_resolver: bool, needs_proxy: bool) -> None:
        if needs_resolver:
            self._dependants["resolver"].add(key)
        if needs_proxy:
            self._dependants["proxy"].add(key)

    def remove(self, key: Hashable) -> None:
        self._clear(key)
        for keys in self._dependants.values():
            keys.discard(key)

    def note(self, key: Hashable, report: Report) -> None:
        if self._affected:
            self._clear(key)
        error = report.error
        # An `internal` error is a fault of ours that one server's reply brings out.
        if error is None or report.online is not None or error.step == "internal":
            return
        kind: TroubleKind = "machine"
        if error.kind == "proxy":
            kind = "proxy"
        elif error.step == "dns":
            kind = "resolver"
        self._affected[key] = kind
        self._counts[kind] += 1
        self._latest_cause[kind] = error.cause

    def _clear(self, key: Hashable) -> None:
        if key in self._affected:
            self._counts[self._affected.pop(key)] -= 1

    def current(self, now: float) -> list[Trouble]:
        for kind, affected in self._counts.items():
            share = 0.25 if kind in self._current else 0.5
            if affected < max(1, share * len(self._dependants[kind])):
                self._current.pop(kind, None)
            elif kind not in self._current:
                message = f"{_HEADLINES[kind]} ({self._latest_cause[kind]})"
                self._current[kind] = Trouble(kind, message, now)
        return list(self._current.values())
