"""Keeps a plain `serve` and `FakeServer` `running`, whatever words their listing has."""

from contextlib import suppress
from dataclasses import replace

from pingstone.errors import Error
from pingstone.protocol.bedrock import decode_nethernet
from pingstone.protocol.document import decode_status
from pingstone.protocol.framing import prefixed
from pingstone.responder.listing import Listing
from pingstone.responder.replies import DECLARATION_KEY


def running_by_default(listing: Listing) -> Listing:
    """Declare `running`, if the listing declares nothing and a client would guess otherwise.

    Any other listing stays as it is, so that its reply has no key that a real server's lacks.
    """
    if listing.condition or DECLARATION_KEY in listing.extra:
        return listing
    replies = listing._replies
    # A listing that has no room for the key, or that no client can read, is left alone.
    with suppress(ValueError, Error):
        as_java = decode_status(prefixed(replies.status_json(-1)))
        as_bedrock = decode_nethernet(replies.nethernet())
        if {as_java.condition, as_bedrock.condition} != {"running"}:
            return replace(listing, condition="running")
    return listing
