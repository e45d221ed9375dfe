"""`pingstone demo`."""

import sys
from typing import Annotated

from typer import Option

import pingstone
from pingstone.cli import flags, output
from pingstone.options import MONITOR_PORT
from pingstone.report import report_of


def demo(
    json: flags.Json = False,
    monitor: Annotated[
        bool, Option("--monitor", help="Show the dashboard, on a few such responders.")
    ] = False,
    port: Annotated[
        int, Option("--port", min=0, max=65535, metavar="PORT", help="The dashboard's port.")
    ] = MONITOR_PORT,
) -> None:
    """Start a responder on loopback, and check it."""
    if monitor:
        from pingstone.cli.monitor import require_extra

        require_extra()
        from pingstone.cli.demo_monitor import run_demo

        run_demo(port)
        return

    from pingstone.cli.demo_servers import LISTINGS
    from pingstone.testing import FakeServer

    with FakeServer(LISTINGS["Maple Hollow"]) as server:
        for ask in (pingstone.status, pingstone.query):
            print(f"$ pingstone {ask.__name__} {server.address}", file=sys.stderr, flush=True)
            output.show(report_of(server.address, ask(server.address)), json)
            sys.stdout.flush()
    print("That was a demo responder. Now try: pingstone check YOUR.SERVER", file=sys.stderr)
