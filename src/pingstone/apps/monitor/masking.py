"""Takes addresses out of free text, for whatever the monitor publishes.

A server's MOTD or version may quote its own address, or another server's. So everything that is
shaped like an address is masked, whoever it belongs to.
"""

import re
from collections.abc import Iterable

from pingstone.text import Span, Text

MASK = "•••"

_PORT = r"(?:[:：]\d{1,5})?"
_IPV4 = re.compile(r"\d{1,3}(?:[.．。]\d{1,3}){3,}" + _PORT)
# Hosting companies name machines after their address, as in ec2-203-0-113-5.example.net.
_IPV4_IN_NAME = re.compile(r"\d{1,3}(?:-\d{1,3}){3,}")
_IPV6_CANDIDATE = re.compile(r"[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,8}", re.IGNORECASE)
# The look-behinds start a match only at the start of a word, which keeps the search linear.
_DOTTED_NAME = re.compile(r"(?<![\w.．-])[\w.．-]*[\w-][.．][^\W\d_]{2}[\w-]*" + _PORT)
_NAME_WITH_PORT = re.compile(r"(?<![\w-])[^\W\d][\w-]*:\d{4,5}\b")


def mask_ips(text: str) -> str:
    """For the operator's own words, such as a name, which may well be a domain on purpose."""
    return _masked(text, _ip_positions(text))


def mask_addresses(text: Text, secrets: Iterable[str] = ()) -> Text:
    """For a server's words: mask IP addresses, host names, and each of `secrets` as a word.

    The search is in the plain text, because a gradient gives each letter a span of its own.
    """
    spans = text.spans()
    plain = "".join(span.text for span in spans)
    positions = _ip_positions(plain)
    patterns = [_DOTTED_NAME, _NAME_WITH_PORT]
    patterns += [
        re.compile(rf"(?<![a-z0-9]){re.escape(secret)}(?![a-z0-9]){_PORT}", re.IGNORECASE)
        for secret in secrets
        if secret and secret.lower() in plain.lower()
    ]
    for pattern in patterns:
        for match in pattern.finditer(plain):
            positions.update(range(*match.span()))
    if not positions:
        return text

    result, offset = Text(), 0
    for span in spans:
        result += _styled(Span(_masked(span.text, positions, offset), span.style))
        offset += len(span.text)
    return result


def _ip_positions(text: str) -> set[int]:
    matches = [*_IPV4.finditer(text), *_IPV4_IN_NAME.finditer(text)]
    matches += [match for match in _IPV6_CANDIDATE.finditer(text) if _holds_ipv6(match[0])]
    return {position for match in matches for position in range(*match.span())}


def _holds_ipv6(candidate: str) -> bool:
    """A time of day has colons too, and `::` alone is a common ornament."""
    if "::" in candidate:
        return bool(candidate.strip(":"))
    return candidate.count(":") >= 7


def _masked(text: str, positions: set[int], offset: int = 0) -> str:
    """Replace each run of `positions` with one mask, so that its length is not given away."""
    pieces = []
    for position, character in enumerate(text, offset):
        if position not in positions:
            pieces.append(character)
        elif position - 1 not in positions:
            pieces.append(MASK)
    return "".join(pieces)


def _styled(span: Span) -> Text:
    return Text(span.text, **span.style._asdict())
