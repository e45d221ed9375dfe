"""The server's end: answers Status, legacy pings, joins, Query and Bedrock.

A request passes through the modules in this order:

    server                      `Responder` starts and stops everything below
    ports, tcp, udp             open the ports, and take connections and datagrams
    connection, query, bedrock  answer each protocol, which `pingstone.protocol` parses
    state, callbacks            what they share: the program's callbacks, and the caps
    listing, replies, icon      what is said, encoded once

`service` is `pingstone serve`. It shares the rest with the supervisor: `settings` and `properties`
read a server's folder, `mirror` repeats a real status, and `admission` judges who may join.
"""

from pingstone.responder.listing import Listing
from pingstone.responder.request import Request
from pingstone.responder.server import Responder

__all__ = ["Listing", "Request", "Responder"]
