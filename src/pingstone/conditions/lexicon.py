"""The rules, indexed for look-up.

Each index is built when it is first needed, so that a command which checks one ordinary server
does not pay for the whole table.
"""

from collections.abc import Iterator
from functools import cache, cached_property

from pingstone.conditions.rules import RULES, Role
from pingstone.conditions.words import BREAK, words_of
from pingstone.results import Condition

Phrase = tuple[str, ...]
Clause = list[Role | None]
"""The role of each phrase in a clause. A word that the rules do not know is None."""

_DEFAULT_TEXTS: dict[Role, Condition] = {
    Role.SLEEPING_TEXT: "sleeping",
    Role.STOPPED_TEXT: "stopped",
}
_COMMON_WORDS = frozenset({"server", "minecraft", "online"})
_PROGRAM_ROLES = {*_DEFAULT_TEXTS, Role.SLEEPING_VERSION, Role.NETWORK}


def phrases(*roles: Role) -> Iterator[str]:
    """The phrases that have one of these roles, as the table spells them."""
    for role, line in RULES:
        if role in roles:
            yield from line.split(", ")


def split_phrase(phrase: str) -> Phrase:
    """The words by which a phrase of the table is looked up."""
    return tuple([word for word in words_of(phrase) if word != BREAK])


class Screen:
    """Finds the phrases of some roles in a text, at little cost, without regard to its clauses."""

    def __init__(self, *roles: Role) -> None:
        self._roles = roles

    def roles_in(self, text: str) -> set[Role]:
        """The roles of which the text has a phrase. For nearly every text there are none."""
        words = words_of(text)
        by_keyword = self._phrases_by_keyword
        found: set[Role] = set()
        if not by_keyword.keys().isdisjoint(words):
            spaced = f" {' '.join(words)} ".replace(f" {BREAK}", "")
            for keyword in by_keyword.keys() & words:
                for phrase, role in by_keyword[keyword]:
                    if phrase in spaced:
                        found.add(role)
        return found

    @cached_property
    def _phrases_by_keyword(self) -> dict[str, list[tuple[str, Role]]]:
        by_keyword: dict[str, list[tuple[str, Role]]] = {}
        for role in self._roles:
            for words in map(split_phrase, phrases(role)):
                # The longest word of a phrase is usually its rarest.
                keyword = max(words, key=lambda word: 0 if word in _COMMON_WORDS else len(word))
                by_keyword.setdefault(keyword, []).append((f" {' '.join(words)} ", role))
        return by_keyword


class Lexicon:
    """Gives the words of a clause their roles, for `wording`."""

    def __init__(self) -> None:
        self.default_texts = {
            split_phrase(phrase): condition
            for role, condition in _DEFAULT_TEXTS.items()
            for phrase in phrases(role)
        }
        roles = [role for role in Role if role not in _PROGRAM_ROLES]
        self._roles = {split_phrase(phrase): role for role in roles for phrase in phrases(role)}
        self._open_ended = {split_phrase(phrase) for phrase in phrases(*roles) if "*" in phrase}
        # For each first word, the size of the longest phrase that starts with it.
        self._sizes = {phrase[0]: len(phrase) for phrase in sorted(self._roles, key=len)}

    def parse(self, words: list[str]) -> Clause:
        clause: Clause = []
        position = 0
        while position < len(words):
            phrase = self._longest_phrase(words, position)
            clause.append(self._roles.get(phrase))
            if phrase in self._open_ended:
                # "Down due to maintenance" keeps its reason.
                return clause + [Role.MAINTENANCE] * ("maintenance" in words[position:])
            position += len(phrase)
        return clause

    def _longest_phrase(self, words: list[str], start: int) -> Phrase:
        """The longest known phrase at `start`, or else the one word there."""
        for size in range(self._sizes.get(words[start], 1), 1, -1):
            phrase = tuple(words[start : start + size])
            if phrase in self._roles:
                return phrase
        return (words[start],)


@cache
def lexicon() -> Lexicon:
    return Lexicon()
