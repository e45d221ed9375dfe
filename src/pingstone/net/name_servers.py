"""Puts the resolver's questions to the name servers, on the right c-ares channel.

When c-ares sends a question again, it stops listening for the answer to the earlier try. It does
so after as little as 250 ms, which mends a lost datagram quickly but would never let a slow answer
in. So a question that is not answered at once is also put on a patient channel, which waits for it.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pingstone.conversations.steps import LookUp, OnAnswer, Records
from pingstone.net.loop import Loop

if TYPE_CHECKING:
    from pingstone.net.ares import AresChannel


class NameServers:
    """Opens channels as they are needed, and replaces them as they age."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._channels: dict[tuple[str | None, bool], AresChannel] = {}
        self._retired: list[AresChannel] = []

    def ask(self, step: LookUp, on_answer: OnAnswer) -> None:
        """`on_answer` is called later, from the loop. A slow question may get several answers."""
        try:
            channel = self._channel(step.name_server, is_patient=False)
        except OSError as error:
            failure = Records("unavailable", detail=str(error.strerror))
            self._loop.call_soon(partial(on_answer, failure, 0))
        else:
            channel.ask(step, on_answer)

    def read_configuration_again(self) -> None:
        self._retire((None, False))
        self._retire((None, True))

    def close(self) -> None:
        """Close the sockets, and leave the open questions unanswered."""
        for channel in (*self._channels.values(), *self._retired):
            channel.close()
        self._channels.clear()
        self._retired.clear()

    def _ask_patiently(self, step: LookUp, on_answer: OnAnswer) -> None:
        # This second question is only a help, so we leave it to the first to report any trouble.
        def on_real_answer(records: Records | None, ttl: float) -> None:
            if records and records.outcome != "unavailable":
                on_answer(records, ttl)

        try:
            channel = self._channel(step.name_server, is_patient=True)
        except OSError:
            return
        channel.ask(step, on_real_answer)

    def _channel(self, name_server: str | None, is_patient: bool) -> AresChannel:
        key = name_server, is_patient
        channel = self._channels.get(key)
        if channel is None or channel.needs_replacing:
            # c-ares is imported on first use, since a check of an IP address never needs it.
            from pingstone.net.ares import AresChannel

            self._retire(key)
            on_slow = None if is_patient else self._ask_patiently
            channel = self._channels[key] = AresChannel(self._loop, name_server, on_slow)
        return channel

    def _retire(self, key: tuple[str | None, bool]) -> None:
        channel = self._channels.pop(key, None)
        if channel:
            channel.retire()
            self._retired = [old for old in self._retired if not old.is_closed] + [channel]
