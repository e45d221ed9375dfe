"""Finds what a text says about its server, for `verdict`.

A state word proves little: "offline" is also in "No offline raids". So the text is cut into
clauses, each word or phrase is given its role from the rules, and a state word is weighed by what
shares its clause:

    Server is sleeping          nothing but known words, with a subject    STRONG
    Currently offline           the same, said of the present              STRONG
    Offline                     a state word alone                         FAIR
    Maple Hollow is asleep      an unknown subject                         FAIR
    Maple Hollow offline        unknown words before it                    WEAK
    Server is starting a war    unknown words after it                     WEAK
    Starting kit                anything else                              nothing
    Never offline               a denial or a supposition                  nothing
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pingstone.conditions.rules import FAIR, RULES, STRONG, WEAK, Role
from pingstone.conditions.words import BREAK, fold, words_of
from pingstone.results import Condition

Phrase = tuple[str, ...]
Clause = list[Role | None]
"""The role of each phrase in a clause. A word that the rules do not know is None."""

_STATES: dict[Role | None, Condition] = {
    Role.MAINTENANCE: "maintenance",
    Role.SLEEPING: "sleeping",
    Role.STARTING: "starting",
    Role.STOPPED: "stopped",
}
_DEFAULT_TEXTS: dict[Role, Condition] = {
    Role.SLEEPING_TEXT: "sleeping",
    Role.STOPPED_TEXT: "stopped",
}
_PROGRAM_ROLES = {
    *_DEFAULT_TEXTS,
    *(Role.SLEEPING_VERSION, Role.STOPPED_VERSION, Role.GATEWAY_VERSION, Role.NETWORK),
}

_WEB_ADDRESS_OR_COMMAND = re.compile(r"(?<!\S)(?:\S*?\w\.[a-z]{2,}|/\w)\S*")
# "Status: offline" is one clause, even with a line break after the colon.
_LABEL_END = re.compile(r"(?i)(status|statut|estado|état|статус|server)\s*:\s*")
_ABBREVIATION = re.compile(r"(?i)\b(тех)\.")
_DASH = re.compile(r"(?<!\w)-|-(?!\w)")
_QUESTION = re.compile(r"(?<![^.!?,\n])[^.!?,\n]*[?？]")


class Mention(NamedTuple):
    """A condition that a text speaks of, and how much that counts."""

    condition: Condition
    weight: int


class Reading(NamedTuple):
    """What one text says."""

    mentions: list[Mention]
    promise: int
    """The weight of its promise that a join starts the server, or 0."""
    asks_to_wait: bool
    is_one_clause: bool


def phrases(*roles: Role) -> Iterator[str]:
    """The phrases that have one of these roles, as the table spells them."""
    for role, line in RULES:
        if role in roles:
            yield from line.split(", ")


def _words(phrase: str) -> Phrase:
    return tuple(word for word in fold(phrase) if word != BREAK)


def _keywords(*roles: Role) -> frozenset[str]:
    """A word of each phrase. A text that has none of them cannot have any of the phrases."""
    return frozenset(max(_words(phrase), key=_rarity) for phrase in phrases(*roles))


def _rarity(word: str) -> int:
    return 0 if word in ("server", "minecraft") else len(word)


_ROLES = {
    _words(phrase): role for role in Role if role not in _PROGRAM_ROLES for phrase in phrases(role)
}
_OPEN_ENDED = {_words(phrase) for phrase in phrases(*Role) if phrase.endswith("*")}
_FIRST_WORDS = {phrase[0] for phrase in _ROLES}
_LONGEST_PHRASE = max(map(len, _ROLES))
_KNOWN_TEXTS = {
    f" {' '.join(_words(phrase))} ": condition
    for role, condition in _DEFAULT_TEXTS.items()
    for phrase in phrases(role)
}

MAINTENANCE_KEYWORDS = _keywords(Role.MAINTENANCE, Role.NETWORK)
KEYWORDS = MAINTENANCE_KEYWORDS | _keywords(
    *(Role.SLEEPING, Role.STARTING, Role.STOPPED, Role.WAKE, Role.START),
    *(Role.SLEEPING_TEXT, Role.STOPPED_TEXT, Role.STOPPED_VERSION),
)


def read(text: str) -> Reading:
    """Read a MOTD, a version name, a tooltip or a disconnect message."""
    clauses = [_parse(words) for words in _split_clauses(text)]
    has_doubt = any(Role.DOUBT in clause for clause in clauses)
    mentions = [mention for clause in clauses for mention in _mentions(clause, has_doubt)]
    return Reading(
        mentions=mentions + _default_texts(text),
        promise=_promise(clauses),
        asks_to_wait=any(Role.LATER in clause for clause in clauses),
        is_one_clause=len(clauses) == 1,
    )


def _split_clauses(text: str) -> Iterator[list[str]]:
    # The words inside a web address say nothing, and a question states nothing.
    text = _WEB_ADDRESS_OR_COMMAND.sub("link", text)
    text = _QUESTION.sub(BREAK, text)
    text = _LABEL_END.sub(r"\1 ", text)
    text = _ABBREVIATION.sub(r"\1 ", text)
    text = _DASH.sub(BREAK, text).replace("\n", BREAK)
    for clause in " ".join(fold(text)).split(BREAK):
        if clause.strip():
            yield clause.split()


def _parse(words: list[str]) -> Clause:
    clause: Clause = []
    position = 0
    while position < len(words):
        phrase = _longest_phrase(words[position : position + _LONGEST_PHRASE])
        clause.append(_ROLES.get(phrase))
        if phrase in _OPEN_ENDED:
            break
        position += len(phrase)
    return clause


def _longest_phrase(words: list[str]) -> Phrase:
    """The longest known phrase that `words` starts with, or else its first word."""
    if words[0] in _FIRST_WORDS:
        for size in range(len(words), 1, -1):
            if tuple(words[:size]) in _ROLES:
                return tuple(words[:size])
    return (words[0],)


def _mentions(clause: Clause, has_doubt: bool) -> list[Mention]:
    places = [place for place, role in enumerate(clause) if role in _STATES]
    if not places or not {Role.UNLESS, Role.ELSEWHERE, Role.DOUBT}.isdisjoint(clause):
        return []
    weight = _weigh(before=clause[: places[0]], after=clause[places[0] + 1 :])
    is_sentence = Role.IS in clause or Role.NOW in clause
    if has_doubt and not is_sentence:
        # "Server maintenance: Sunday" is a notice, and "Offline | Cracked" a list of features.
        weight -= FAIR
    return [Mention(_STATES[clause[place]], weight) for place in places if weight > 0]


def _weigh(before: Clause, after: Clause) -> int:
    """How surely the state word between these two parts of a clause is about the server."""
    # "Down for maintenance" needs no subject either.
    is_present = Role.NOW in before or Role.NOW in after or Role.MAINTENANCE in after
    if None in after:
        return WEAK if Role.SERVER in before else 0
    if None in before:
        if Role.IS in before or Role.SERVER in before:
            return STRONG if is_present and Role.SERVER in before else FAIR
        return FAIR if is_present else WEAK
    # "Offline server" can mean that it admits unlicensed players, so the order matters.
    return STRONG if Role.SERVER in before or is_present else FAIR


def _promise(clauses: list[Clause]) -> int:
    # Several languages put a comma inside the promise: "Join, to wake it up".
    pairs = [first + second for first, second in pairwise(clauses)]
    return max(map(_weigh_promise, clauses + pairs), default=0)


def _weigh_promise(clause: Clause) -> int:
    starts = Role.WAKE in clause or Role.START in clause
    if not starts or Role.JOIN not in clause or Role.ELSEWHERE in clause:
        return 0
    if None in clause:
        return WEAK
    return STRONG if Role.WAKE in clause or Role.SERVER in clause else FAIR


def _default_texts(text: str) -> list[Mention]:
    joined = f" {' '.join(word for word in words_of(text) if word != BREAK)} "
    # A default text outweighs a general wording in it, such as "server is stopping".
    return [
        Mention(condition, STRONG + WEAK)
        for known, condition in _KNOWN_TEXTS.items()
        if known in joined
    ]
