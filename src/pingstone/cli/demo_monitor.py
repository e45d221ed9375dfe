"""`pingstone demo --monitor`: the real monitor, on responders of our own and a made-up past."""

import asyncio
import math
import random
import socket
from contextlib import AsyncExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time

from pingstone._common.options import Options
from pingstone.bulk.limits import Limits
from pingstone.cli import output
from pingstone.cli.demo_servers import LISTINGS
from pingstone.cli.running import run_until_stopped
from pingstone.errors import Error
from pingstone.monitor import service
from pingstone.monitor.alerts.notifier import Notifier
from pingstone.monitor.alerts.rules import AlertRules
from pingstone.monitor.checking.recorder import Recorder
from pingstone.monitor.site.app import build_app
from pingstone.monitor.storage.schema import DAY, HOUR, MINUTE
from pingstone.monitor.storage.writer import HistoryWriter
from pingstone.monitor.target import Target
from pingstone.report import Failure, Report
from pingstone.responder import Listing, Responder
from pingstone.responder.binding import bind
from pingstone.server import Server

_INTERVAL = 5
_FLAKY = "Creative plots"
# How far back the past goes, and how finely: what each chart can show, and no more.
_PAST = ((30 * DAY, 2 * DAY, HOUR), (2 * DAY, HOUR, 5 * MINUTE), (HOUR, 0, _INTERVAL))


def _crowd(listing: Listing, at: float) -> int:
    """A daily tide, with ripples."""
    phase = listing.players_max
    waves = ((0.24, DAY), (0.07, 7 * DAY), (0.06, 47 * MINUTE), (0.03, 11 * MINUTE))
    share = 0.42 + sum(
        height * math.sin(math.tau * at / period + phase) for height, period in waves
    )
    return round(listing.players_max * share)


def _is_down(name: str, at: float) -> bool:
    return name == _FLAKY and at % (23 * MINUTE) < 2 * MINUTE


def _invent_past(path: Path, servers: list[Server]) -> None:
    now = time()
    everyone = [Target(server, "auto") for server in servers]
    with closing(HistoryWriter(path)) as store:
        store.set_list(everyone)
        for watched in everyone:
            name, address = watched.title, watched.server.address
            checks = []
            for oldest, newest, step in _PAST:
                for at in range(int(now - oldest), int(now - newest), step):
                    if _is_down(name, at):
                        failure = Failure("refused", "connect", f"nothing listens on {address}")
                        report = Report(address=address, online=False, error=failure)
                    else:
                        players, latency = _crowd(LISTINGS[name], at), random.uniform(0.2, 0.5)
                        report = Report(
                            address=address, online=True, players_online=players, latency_ms=latency
                        )
                    checks.append((watched, watched.observe(report, at, 0)))
            store.record(checks)


async def _live(name: str, responder: Responder) -> None:
    is_open = True
    while True:
        crowd = _crowd(LISTINGS[name], time())
        responder.listing = replace(
            LISTINGS[name], players=[f"player_{n + 1}" for n in range(crowd)]
        )
        if is_open == _is_down(name, time()):
            await (responder.close() if is_open else responder.start())
            is_open = not is_open
        await asyncio.sleep(1)


def run_demo(port: int) -> None:
    async def main(stop: asyncio.Event) -> None:
        async with AsyncExitStack() as stack:
            sock = stack.enter_context(bind("127.0.0.1", port, socket.SOCK_STREAM))
            path = Path(stack.enter_context(TemporaryDirectory())) / "demo.db"
            servers = []
            for name, listing in LISTINGS.items():
                responder = Responder(listing, host="127.0.0.1", port=0, query=True)
                await stack.enter_async_context(responder)
                stack.callback(asyncio.create_task(_live(name, responder)).cancel)
                servers.append(Server(f"127.0.0.1:{responder.port}", name))
            await asyncio.to_thread(_invent_past, path, servers)
            options, rules = Options(query=True), AlertRules(after_failures=3, players=False)
            recorder = Recorder(path, servers, _INTERVAL, options, Limits(), rules, Notifier(()))
            stack.enter_context(closing(recorder))
            await service.serve(
                build_app(recorder, None, "pingstone", is_demo=True), sock, recorder, stop
            )

    try:
        run_until_stopped(main)
    except Error as error:
        output.fail(error)
