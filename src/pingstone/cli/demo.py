"""`pingstone demo`: lets a newcomer try the client or the monitor without a server of their own."""

import sys

import click

import pingstone
from pingstone.cli import flags, output
from pingstone.cli.demo_servers import LISTINGS
from pingstone.testing import FakeServer


@click.command()
@flags.json
@flags.switch(
    "--monitor", help="Show the monitor's private and public sites, on a made-up network."
)
@flags.dashboard_port
def demo(json: bool, monitor: bool, port: int) -> None:
    """Start a responder on loopback, and check it."""
    if monitor:
        from pingstone.cli.monitor import require_extra

        require_extra()
        from pingstone.cli.demo_monitor import run_demo

        run_demo(port)
        return

    with FakeServer(LISTINGS["Maple Hollow"]) as server:
        for ask in (pingstone.status, pingstone.query):
            print(f"$ pingstone {ask.__name__} {server.address}", file=sys.stderr, flush=True)
            output.show(output.ask(ask, server.address), json)
            sys.stdout.flush()
    print("That was a demo responder. Now try: pingstone check YOUR.SERVER", file=sys.stderr)
