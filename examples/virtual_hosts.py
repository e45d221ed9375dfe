"""One port, with a status of its own for each name that points at it.

python examples/virtual_hosts.py
"""

import asyncio

import pingstone.aio  # noqa: F401 (after this, no call imports anything in the event loop)
from pingstone import Listing, Request, Responder, Text

LISTINGS = {
    "survival.example.org": Listing(
        Text("Survival", color="green") + " is back at noon", condition="maintenance"
    ),
    "creative.example.org": Listing("§dCreative§r opens in spring", players_max=50),
}
UNKNOWN = Listing("There is no server by that name", condition="stopped")


def listing_for(request: Request) -> Listing:
    return LISTINGS.get(request.virtual_host, UNKNOWN)


def on_join(request: Request) -> str | Text:
    return f"Sorry, {request.player or 'stranger'}.\n" + listing_for(request).motd


def responder(host: str = "", port: int = 25565) -> Responder:
    return Responder(listing_for, host=host, port=port, on_join=on_join)


if __name__ == "__main__":
    asyncio.run(responder().serve_forever())
