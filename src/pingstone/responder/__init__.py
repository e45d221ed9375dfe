"""The server's end: answers Status, legacy pings, joins and Query."""

from pingstone.responder.listing import Listing
from pingstone.responder.request import Request
from pingstone.responder.server import Responder

__all__ = ["Listing", "Request", "Responder"]
