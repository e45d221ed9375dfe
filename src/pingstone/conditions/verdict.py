"""Adds up the signals in one reply, and gives its condition with the evidence.

Signals come from what a reply says, and from its shape: its version name, protocol and limit. A
gateway that has no server to speak for has none of the three to relay, so it gives itself away in
any language. A reply with the game's own shape needs plainer words before we doubt it.

Calling a live server stopped is the worse mistake, so every doubt ends in `running`. Nearly all
replies have room for players and no phrase of the rules, and leave `with_condition` at once.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pingstone.conditions import wording
from pingstone.conditions.lexicon import Screen, phrases
from pingstone.conditions.rules import CROWD, ENOUGH, FAIR, STRONG, WEAK, Role
from pingstone.conditions.words import words_of
from pingstone.results import Condition, Edition, Status, with_warning
from pingstone.text import Text, one_line
from pingstone.text.codes import strip_codes

DECLARABLE: tuple[Condition, ...] = ("running", "maintenance", "sleeping", "starting", "stopped")
"""What a reply may declare. Between guesses of equal weight, the earlier one here wins."""

# The game shows two short lines. These limits bound the work that a hostile reply can cause.
_LONGEST_TEXT = 400
_MOST_TOOLTIP_LINES = 12
_LONGEST_QUOTE = 100

_SLOT_TEXT = r"[0-9] ?/ ?[0-9]"
# "1.21.4", "Paper 26.1" or "24w14a". A proxy names a range instead.
_GAME_VERSION = r"[^0-9]*(?:[0-9]+(?:\.[0-9]+)+|[0-9]{2}w[0-9]{2})[^.]*"
_SLEEPING_VERSIONS = frozenset(phrases(Role.SLEEPING_VERSION))
_NETWORKS = frozenset(phrases(Role.NETWORK))

# With players on, only maintenance is possible, unless the count is a whole network's.
_BUSY_SCREEN = Screen(Role.MAINTENANCE, Role.CLOSED, Role.NETWORK)
_EMPTY_SCREEN = Screen(
    *(Role.MAINTENANCE, Role.SLEEPING, Role.STARTING, Role.STOPPED, Role.WAKE, Role.START),
    *(Role.PERHAPS_STARTING, Role.PERHAPS_STOPPED, Role.SLEEPING_TEXT, Role.STOPPED_TEXT),
    *(Role.CLOSED, Role.ERROR),
)
_JOIN_SCREEN = Screen(Role.JOIN)


class Verdict(NamedTuple):
    """A condition, and the sentences that say why."""

    condition: Condition
    evidence: tuple[str, ...]


class _Signal(msgspec.Struct, frozen=True):
    """One reason to believe in a condition."""

    condition: Condition | None
    """None for a sign of any stand-in, which only adds to what the texts say."""
    weight: int
    evidence: str
    is_promise: bool = False
    """Whether it says that a join starts the server."""


class _Reply(msgspec.Struct, frozen=True, gc=False):
    """The parts of a status that its condition is guessed from."""

    edition: Edition
    motd: str
    version: str
    tooltip: str
    protocol: int | None
    online: int | None
    max: int | None

    @property
    def has_wrong_protocol(self) -> bool:
        # Live servers send a wrong number on purpose, so that the game shows their own slot text.
        is_wrong = self.protocol is not None and self.protocol <= 1
        return is_wrong and not re.search(_SLOT_TEXT, self.version)

    @property
    def lacks_version(self) -> bool:
        return self.protocol is not None and not re.search("[0-9]", self.version)

    @property
    def is_ordinary(self) -> bool:
        """Whether it has the shape that the game itself gives a status."""
        has_room = self.max is not None and self.max > 1
        is_the_games = re.fullmatch(_GAME_VERSION, self.version) is not None
        return has_room and is_the_games and not self.has_wrong_protocol


_RUNNING = Verdict("running", ())


def with_condition(status: Status, declared: object = None) -> Status:
    """The status with its condition: the one that the reply `declared`, or else our guess."""
    if declared is not None:
        return _with_declaration(status, declared)
    motd = status.motd.plain()[:_LONGEST_TEXT]
    version = (status.version or "")[:_LONGEST_TEXT]
    if "§" in version:
        version = strip_codes(version)
    players = status.players
    if players.online:
        found = _BUSY_SCREEN.roles_in(f"{version} {motd}")
    else:
        texts = f"{version} {motd} {_tooltip(status)}"
        found = _EMPTY_SCREEN.roles_in(texts)
        if found == {Role.START}:
            # "Start" is a common word, and promises nothing without "join".
            found = _JOIN_SCREEN.roles_in(texts)
    if not found and (players.online or (players.max or 0) > 1):
        return status
    reply = _Reply(
        status.edition,
        motd,
        version.strip(),
        _tooltip(status),
        status.protocol,
        players.online,
        players.max,
    )
    condition, evidence = _judge(reply)
    return replace(status, condition=condition, evidence=evidence)


def judge_message(message: Text) -> Verdict:
    """Judge a disconnect message that came in place of a status. It is never a sign of life."""
    signals = list(_text_signals("the message", message.plain()[:_LONGEST_TEXT]))
    signals.append(_Signal(None, FAIR, "a message came in place of the status"))
    verdict = _decide(signals, ("starting", "stopped"))
    return Verdict("down", ()) if verdict is _RUNNING else verdict


def _with_declaration(status: Status, declared: object) -> Status:
    for condition in DECLARABLE:
        if condition == declared:
            evidence = () if condition == "running" else (f"the reply declares {condition}",)
            return replace(status, condition=condition, evidence=evidence)
    warning = "the declared condition is not one that we know"
    return with_condition(with_warning(status, warning))


def _tooltip(status: Status) -> str:
    """The further lines of text in a reply: Java's tooltip, or the second line of Bedrock's."""
    if status.edition == "bedrock":
        lines = [status.map or ""]
    elif status.players.sample:
        sample = status.players.sample[:_MOST_TOOLTIP_LINES]
        # With players on, a lone word in the sample is someone's name.
        lines = [p.name for p in sample if not status.players.online or p.kind == "advert"]
    else:
        return ""
    return strip_codes("\n".join(lines)[:_LONGEST_TEXT])


# A host sends the same reply for each of its stopped servers, and a monitor asks again and again.
@lru_cache(maxsize=1024)
def _judge(reply: _Reply) -> Verdict:
    signals = [
        *_version_signals(reply),
        *_text_signals("the MOTD", reply.motd, reply.is_ordinary),
        *_tooltip_signals(reply.tooltip),
        *_shape_signals(reply),
    ]
    online = reply.online or 0
    if not online or not _NETWORKS.isdisjoint(words_of(f"{reply.version} {reply.motd}")):
        return _decide(signals, DECLARABLE[1:])
    # Nobody can be on a server that is away, but the staff can be on during maintenance.
    return _decide(signals, ("maintenance",), ENOUGH + WEAK if online >= CROWD else ENOUGH)


def _decide(
    signals: list[_Signal], candidates: tuple[Condition, ...], needed: int = ENOUGH
) -> Verdict:
    def weight_of(condition: Condition) -> int:
        return sum(signal.weight for signal in signals if signal.condition == condition)

    best = max(candidates, key=weight_of)
    supporting = [signal for signal in signals if signal.condition in (best, None)]
    if not weight_of(best) or sum(signal.weight for signal in supporting) < needed:
        return _RUNNING
    promises = [signal for signal in signals if signal.is_promise]
    if best == "stopped" and promises and "sleeping" in candidates:
        # "Offline, join to start it" is what sleeping means.
        best, supporting = "sleeping", supporting + promises
    elif best == "stopped" and "maintenance" in candidates and weight_of("maintenance") >= ENOUGH:
        # Maintenance is the reason that it calls itself offline, and its own proxy says so.
        return _decide(signals, ("maintenance",))
    return Verdict(best, tuple(dict.fromkeys(signal.evidence for signal in supporting)))


def _version_signals(reply: _Reply) -> Iterator[_Signal]:
    evidence = f"the version name is {_quote(reply.version)}"
    if reply.version in _SLEEPING_VERSIONS and reply.max == 1:
        yield from _unless_a_text_says_otherwise("sleeping", evidence)
    reading = wording.read(reply.version)
    for condition, weight in reading.weights.items():
        # A real version name is never just a state word, so this outweighs any MOTD.
        is_whole_name = reading.is_one_phrase and weight >= FAIR
        yield _Signal(condition, STRONG + FAIR if is_whole_name else weight, evidence)
    if reading.promise:
        yield _Signal("sleeping", reading.promise, evidence, is_promise=True)


def _text_signals(where: str, text: str, is_ordinary: bool = False) -> Iterator[_Signal]:
    evidence = f"{where} says {_quote(text)}"
    reading = wording.read(text, errors_are_jokes=is_ordinary)
    for condition, weight in reading.weights.items():
        # "Closed" alone is believed, since a mistake would still leave the server online.
        is_whole_text = reading.is_one_phrase and weight == FAIR and condition == "maintenance"
        is_backed_up = is_whole_text or reading.asks_to_wait
        yield _Signal(condition, weight + WEAK if is_backed_up else weight, evidence)
    if reading.promise:
        yield _Signal("sleeping", reading.promise, evidence, is_promise=True)


def _tooltip_signals(text: str) -> Iterator[_Signal]:
    evidence = f"the tooltip says {_quote(text)}"
    reading = wording.read(text, may_list_others=True)
    # A tooltip is narrow, so one sentence may run over all of its lines.
    as_one_line = wording.read(text.replace("\n", " "), may_list_others=True)
    if as_one_line.is_one_phrase:
        reading = as_one_line
    for condition, weight in reading.weights.items():
        # Networks list the state of each of their servers here, so only a sentence counts fully.
        if weight >= FAIR:
            yield _Signal(condition, weight if weight >= STRONG else WEAK, evidence)
    if reading.promise:
        yield _Signal("sleeping", reading.promise, evidence, is_promise=True)


def _shape_signals(reply: _Reply) -> Iterator[_Signal]:
    if reply.has_wrong_protocol:
        yield _Signal(None, WEAK, f"the protocol number is {reply.protocol}")
    if _is_a_gateway(reply):
        evidence = f"the version name is {_quote(reply.version)}"
        yield from _unless_a_text_says_otherwise("stopped", evidence)
    if reply.online is None and reply.max is None:
        yield _Signal(None, WEAK, "the reply has no player count")
    elif reply.max == 0 or (reply.max == 1 and (reply.edition == "bedrock" or reply.lacks_version)):
        # Geyser relays a limit of 0 as 1. Plugins that always show one free place send 1 too.
        yield _Signal(None, WEAK, f"the player limit is {reply.max}")


def _is_a_gateway(reply: _Reply) -> bool:
    """Whether a reply has a shape that no playable server has."""
    # Plugins choose -1 or 1 to show their own text, but 0 is a number that was never filled in.
    is_blank = (reply.protocol == 0 and reply.has_wrong_protocol) or set(reply.version) == {"?"}
    if reply.max == 0:
        is_brand = reply.lacks_version and reply.version != ""
        return is_blank or is_brand or (reply.lacks_version and reply.has_wrong_protocol)
    if reply.max == 1:
        return is_blank and reply.lacks_version and not reply.tooltip
    return reply.max is None and reply.lacks_version and reply.has_wrong_protocol


def _unless_a_text_says_otherwise(condition: Condition, evidence: str) -> Iterator[_Signal]:
    """Enough in all, but split so that a MOTD that says "loading" outweighs it."""
    yield _Signal(condition, WEAK, evidence)
    yield _Signal(None, FAIR, evidence)


def _quote(text: str) -> str:
    line = " / ".join(" ".join(line.split()) for line in text.splitlines() if line.strip())
    ellipsis = "…" if len(line) > _LONGEST_QUOTE else ""
    return f'"{one_line(line[:_LONGEST_QUOTE])}{ellipsis}"'
