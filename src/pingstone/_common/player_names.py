"""What a player's name is: as the game admits it, and as it shows up in a server's list."""

import re
from string import ascii_letters, digits

LONGEST_NAME = 16
NIL_UUID = "00000000-0000-0000-0000-000000000000"
ANONYMOUS = "Anonymous Player"
"""What a sample shows for a player who opted out of listings."""

is_admitted = re.compile(rf"[!-~]{{1,{LONGEST_NAME}}}").fullmatch
"""Whether an unmodified server lets this name log in."""

is_dashed_uuid = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}").fullmatch
"""Whether the game takes this for an id, in a sample or in its own lists."""

# Lists are read more widely. Offline mode allows other scripts, and a Bedrock bridge puts one
# character before a gamertag, which may hold spaces.
_is_one_word = re.compile(rf"[^\s\0§:/]{{1,{LONGEST_NAME + 1}}}").fullmatch
_is_gamertag = re.compile(rf"[^\s\0§:/][^\0§:/]{{0,{LONGEST_NAME}}}").fullmatch
_is_uuid = re.compile(r"(?![0-]++\Z)[0-9a-fA-F-]{32,36}").fullmatch
# Floodgate makes a Bedrock player's UUID from 64 zero bits and an Xbox id, which starts so.
_is_floodgate_uuid = re.compile(r"0{8}-?0{4}-?0{4}-?0009-?[0-9a-fA-F]{12}").fullmatch
_IN_A_NAME, _IN_A_UUID = f"{ascii_letters}{digits}_".encode(), f"{digits}abcdef-".encode()


def is_player(name: str, uuid: str | None) -> bool:
    """Whether a list's entry is a player, and not a line of text. Query's entries have no UUID."""
    if uuid is None or _is_floodgate_uuid(uuid):
        return name != ANONYMOUS and _is_gamertag(name) is not None
    return _is_one_word(name) is not None and _is_uuid(uuid) is not None


def are_ordinary_accounts(count: int, names: str, uuids: str) -> bool:
    """A quick way to learn that all are players, given their short names and their UUIDs, joined.

    Calling `is_player` for each of twelve would add 4% to the cost of a check.
    """
    return (
        len(uuids) == len(NIL_UUID) * count
        and not names.encode(errors="replace").translate(None, _IN_A_NAME)
        and not uuids.encode(errors="replace").translate(None, _IN_A_UUID)
        and NIL_UUID not in uuids
    )
