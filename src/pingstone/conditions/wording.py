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
    Offline server              a kind of server, and not its state        WEAK
    Starting kit                anything else                              nothing
    Never offline               a denial or a supposition                  nothing

"Maintenance" is the exception. Live servers hardly ever say it, except to deny it or to give its
date, and a mistake leaves the server online. So it is `STRONG` whatever else stands beside it.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

import msgspec

from pingstone.conditions.lexicon import Clause, lexicon, phrases
from pingstone.conditions.rules import FAIR, STRONG, WEAK, Role
from pingstone.conditions.words import BREAK, fold
from pingstone.results import ONLINE_CONDITIONS, Condition

_STATES: dict[Role | None, Condition] = {
    Role.MAINTENANCE: "maintenance",
    Role.SLEEPING: "sleeping",
    Role.STARTING: "starting",
    Role.STOPPED: "stopped",
    Role.PERHAPS_STARTING: "starting",
    Role.PERHAPS_STOPPED: "stopped",
    Role.CLOSED: "maintenance",
    Role.ERROR: "stopped",
}
_UNSURE_STATES = frozenset({Role.PERHAPS_STARTING, Role.PERHAPS_STOPPED})

# With this many clauses of unknown words, a text is a list of features: "Towny | Idle | Jobs".
_ITEMS_OF_A_LIST = 3

_TIME = r"[0-9]{1,2}(?::[0-9]{2}|h|\s?[ap]m)"


class Mention(msgspec.Struct, frozen=True):
    """A condition that a text speaks of, and how much that counts."""

    condition: Condition
    weight: int


class Reading(msgspec.Struct, frozen=True):
    """What one text says."""

    weights: dict[Condition, int]
    """The heaviest mention of each condition. Saying a thing twice does not make it surer."""
    promise: int
    """The weight of its promise that a join starts the server, or 0."""
    asks_to_wait: bool
    is_one_phrase: bool
    """Whether the whole text is one clause of known words, such as "Offline"."""


# Version names and empty tooltips repeat from server to server.
@lru_cache(maxsize=256)
def read(text: str, *, errors_are_jokes: bool = False, may_list_others: bool = False) -> Reading:
    """Read a MOTD, a version name, a tooltip or a disconnect message.

    If the text `may_list_others`, such as a network's servers, a bare "maintenance" may be theirs.
    """
    split = list(_split_clauses(text))
    clauses = [lexicon().parse(words) for words in split]
    has_doubt = any(Role.DOUBT in clause for clause in clauses)
    unknown = [words for words, clause in zip(split, clauses, strict=True) if None in clause]
    is_list = sum(not words[0].isdigit() for words in unknown) >= _ITEMS_OF_A_LIST
    mentions = _default_texts(split)
    for clause, following in pairwise([*clauses, []]):
        if Role.MAINTENANCE in clause:
            mentions += _maintenance(clause, following, may_list_others)
        elif not (errors_are_jokes and Role.ERROR in clause):
            mentions += _mentions(clause, has_doubt, is_list)
    mentions.sort(key=lambda mention: mention.weight)
    return Reading(
        weights={mention.condition: mention.weight for mention in mentions},
        promise=_promise(clauses),
        asks_to_wait=any(Role.LATER in clause for clause in clauses),
        is_one_phrase=len(clauses) == 1 and None not in clauses[0],
    )


@cache
def _rewrites() -> list[tuple[re.Pattern[str], str]]:
    """What is rewritten before a text is cut into clauses."""
    subjects = "|".join(phrases(Role.SERVER, Role.ELSEWHERE))
    rewrites = (
        # The words inside a web address or a command say nothing.
        (r"(?<![\w./:@-])(?:[\w./:@-]*?\w\.[a-z]{2,}|/\w)[\w./:@?=-]*", "url"),
        # A question states nothing, and nor does a case: "Server down => tell the staff".
        (r"(?<![^.!?,\n])[^.!?,\n]*(?:[?？]|(?<=\w) (?:=>?|->|→) )", BREAK),
        # Hours or a date make a timetable of their clause: "Offline: 2am-8am", "Down on 12 May".
        (rf"(?i)[:(]? ?\b{_TIME} ?(?:-|–|to) ?{_TIME}", " daily "),
        (r"(?i)\b(on|at|in|from|am|um|ab|le|el|à|às|las|в) [0-9]+", r"\1 daily "),
        # "Status: offline" is one clause, even with a line break after the colon.
        (rf"(?i)\b({subjects})\s*:\s*", r"\1 "),
        # This is an abbreviation, and not the end of a sentence.
        (r"(?i)\b(тех)\.", r"\1 "),
        # A dash, a line break or the padding that makes one ends a clause, but a hyphen does not.
        (r"(?<!\w)-|-(?!\w)|\n| {4,}", BREAK),
    )
    return [(re.compile(pattern), replacement) for pattern, replacement in rewrites]


def _split_clauses(text: str) -> Iterator[list[str]]:
    for pattern, replacement in _rewrites():
        text = pattern.sub(replacement, text)
    for clause in " ".join(fold(text)).split(BREAK):
        if clause.strip():
            yield clause.split()


def _maintenance(clause: Clause, following: Clause, may_list_others: bool) -> list[Mention]:
    before = clause[: clause.index(Role.MAINTENANCE)]
    # "Skyblock" is a part of a network, but "Maple Skyblock" is a server's name.
    if Role.UNLESS in before or (Role.ELSEWHERE in before and None not in before):
        return []
    # "Maintenance: Sunday" is a notice. In "Under maintenance, open on Sunday" it has begun.
    if Role.NOW not in before and Role.DOUBT in clause + following[:1]:
        return []
    is_sentence = None not in before and (Role.NOW in clause or Role.SERVER in clause)
    return [Mention("maintenance", FAIR if may_list_others and not is_sentence else STRONG)]


def _mentions(clause: Clause, has_doubt: bool, is_list: bool) -> list[Mention]:
    places = [place for place, role in enumerate(clause) if role in _STATES]
    if not places or not {Role.UNLESS, Role.ELSEWHERE, Role.DOUBT}.isdisjoint(clause):
        return []
    if Role.ERROR in clause:
        return [Mention("stopped", WEAK if None in clause else STRONG)]
    clause = [None if role is Role.WEB_ADDRESS else role for role in clause]
    weight = _weigh(clause[: places[0]], clause[places[0]], clause[places[0] + 1 :])
    if _UNSURE_STATES.issuperset(clause[place] for place in places):
        weight = min(weight, FAIR)
    is_sentence = Role.IS in clause or Role.NOW in clause
    if has_doubt and not is_sentence:
        # "Server restarting: Sunday" is a notice, and "Offline | Cracked" a list of features.
        weight -= FAIR
    elif is_list and not is_sentence and weight == FAIR:
        weight = WEAK
    return [Mention(_STATES[clause[place]], weight) for place in places if weight > 0]


def _weigh(before: Clause, state: Role | None, after: Clause) -> int:
    """How surely the state word between these two parts of a clause is about the server."""
    # "Closed for repairs" needs no subject either.
    is_present = Role.NOW in before or Role.NOW in after or Role.CLOSED in after
    if None in after:
        return WEAK if Role.SERVER in before else 0
    if None in before:
        if Role.IS in before or Role.SERVER in before:
            # The subject may be a name, or anything else. We take that risk only for a server
            # that would still count as online.
            is_safe = Role.SERVER in before or _STATES[state] in ONLINE_CONDITIONS
            return STRONG if is_present and is_safe else FAIR
        return FAIR if is_present else WEAK
    if is_present:
        return STRONG
    # "Starting the server" is a statement, but "Offline server" admits unlicensed players.
    if _STATES[state] == "starting" and Role.SERVER in after:
        return STRONG
    if after[:1] == [Role.SERVER]:
        return WEAK
    return STRONG if Role.SERVER in before else FAIR


def _promise(clauses: list[Clause]) -> int:
    # Several languages put a comma inside the promise: "Join, to wake it up".
    pairs = [first + second for first, second in pairwise(clauses)]
    return max(map(_weigh_promise, clauses + pairs), default=0)


def _weigh_promise(clause: Clause) -> int:
    starts = Role.WAKE in clause or Role.START in clause
    is_elsewhere = Role.ELSEWHERE in clause or Role.WEB_ADDRESS in clause
    if not starts or Role.JOIN not in clause or is_elsewhere:
        return 0
    if None in clause:
        return WEAK
    if Role.WAKE in clause:
        return STRONG
    # In "Join the server to start", the server is what is joined, and not what is started.
    order = [role for role in clause if role in (Role.JOIN, Role.SERVER, Role.START)]
    is_joined = order == [Role.JOIN, Role.SERVER, Role.START]
    return STRONG if Role.SERVER in clause and not is_joined else FAIR


def _default_texts(clauses: list[list[str]]) -> list[Mention]:
    pairs = [first + second for first, second in pairwise(clauses)]
    found = [lexicon().default_texts.get(tuple(words)) for words in clauses + pairs]
    # A default text outweighs a general wording in it, such as "server is stopping".
    return [Mention(condition, STRONG + WEAK) for condition in found if condition]
