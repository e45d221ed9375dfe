"""A UDP peer, as a conversation sees it."""

from pingstone.address import join_address
from pingstone.conversations.failures import socket_failure
from pingstone.conversations.route import Route
from pingstone.conversations.steps import Conversation, Link, OpenDatagrams, Receive, Send
from pingstone.errors import ProxyError

FIRST_RESEND = 0.25
_LONGEST_RESEND = 1.0


class Datagrams:
    """A UDP socket that talks to one peer. Its failures are raised as errors of `step`."""

    __slots__ = ("advice", "ip", "link", "port", "step")

    def __init__(self, link: Link, ip: str, port: int, step: str, advice: str) -> None:
        self.link = link
        self.ip = ip
        self.port = port
        self.step = step
        self.advice = advice
        """What to try when nothing answers."""

    @property
    def where(self) -> str:
        return f"UDP {join_address(self.ip, self.port)}"

    def send(self, data: bytes) -> Conversation[None]:
        try:
            yield Send(self.link, data)
        except OSError as error:
            raise socket_failure(error, self.where, self.step, self.advice) from None

    def receive(self, until: float) -> Conversation[bytes | None]:
        try:
            datagram: bytes | None = yield Receive(self.link, until)
        except OSError as error:
            raise socket_failure(error, self.where, self.step, self.advice) from None
        return datagram


def open_datagrams(route: Route, ip: str, step: str, advice: str) -> Conversation[Datagrams]:
    if route.options.socks:
        name = "Query" if step == "query" else "RakNet"
        raise ProxyError(f"{name} uses UDP, which cannot go through the SOCKS proxy", "proxy")
    where = join_address(ip, route.port)
    route.trail.tried[where] = None
    try:
        link = yield OpenDatagrams(ip, route.port)
    except OSError as error:
        raise socket_failure(error, where, step, advice) from None
    return Datagrams(link, ip, route.port, step, advice)


def back_off(interval: float) -> float:
    """How long to wait for a reply, after waiting `interval` for the last one in vain."""
    return min(interval * 1.5, _LONGEST_RESEND)
