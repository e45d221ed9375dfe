"""Reads the mod list that Forge adds to a status, for `document`.

It is in `modinfo` up to 1.12, then in `forgeData.mods`, and from 1.18 packed into `forgeData.d`.
"""

from pingstone.protocol import lenient
from pingstone.protocol.framing import IncompleteError, MalformedError, read_string, read_varint
from pingstone.results import Mod

_SERVER_ONLY_MARKER = "OHNOES"
_BITS_PER_CHARACTER = 15

ModList = tuple[tuple[Mod, ...] | None, bool | None]
"""The mods, and whether the server cut the list."""


def read_mods(forge_data: object, modinfo: object, warnings: list[str]) -> ModList:
    """Read whichever form the status has. A damaged list costs only the list."""
    if forge_data is not None:
        forge = lenient.mapping(forge_data, "forgeData", warnings)
        packed = lenient.string(forge.get("d"), "forgeData.d", warnings)
        if packed:
            return _read_packed(packed, forge.get("fmlNetworkVersion"), warnings)
        mods = _read_listed(forge.get("mods"), "modId", "modmarker", warnings)
        if mods is not None:
            return mods, lenient.boolean(forge.get("truncated"), "forgeData.truncated", warnings)
    if modinfo is not None:
        listed = lenient.mapping(modinfo, "modinfo", warnings).get("modList")
        return _read_listed(listed, "modid", "version", warnings), None
    return None, None


def _read_listed(
    value: object, id_key: str, version_key: str, warnings: list[str]
) -> tuple[Mod, ...] | None:
    entries = lenient.sequence(value, "the mod list", warnings)
    if entries is None:
        return None
    mods = []
    for entry in entries:
        mod_id = entry.get(id_key) if isinstance(entry, dict) else None
        if isinstance(mod_id, str):
            version = lenient.string(entry.get(version_key), "a mod's version", warnings)
            server_only = version is not None and version.startswith(_SERVER_ONLY_MARKER)
            mods.append(Mod(mod_id, None if server_only else version))
    if len(mods) < len(entries):
        warnings.append("the mod list has malformed entries")
    return tuple(mods)


def _read_packed(packed: str, network_version: object, warnings: list[str]) -> ModList:
    # A channel's version is a String up to Forge for 1.20.1 and a VarInt afterwards. The network
    # version says which to try first; the layout that uses up every byte is the right one.
    numeric_first = network_version == 0
    readings = []
    try:
        data = unpack(packed)
    except MalformedError:
        data = b""
    for numeric_channels in (numeric_first, not numeric_first):
        try:
            mods, truncated, exact = _read_layout(data, numeric_channels)
        except MalformedError:
            continue
        if exact:
            return mods, truncated
        readings.append((mods, truncated))
    if readings:
        return readings[0]
    warnings.append("the packed mod list in forgeData.d is damaged")
    return None, None


def unpack(packed: str) -> bytes:
    """The bytes in a string that holds 15 bits a character, after a 30-bit byte count."""
    units = [ord(character) & 0x7FFF for character in packed]
    if len(units) < 2:
        raise IncompleteError("no byte count")
    size = units[0] | units[1] << _BITS_PER_CHARACTER
    # Forge's encoder can drop its last bits, but never more than a character's worth.
    if size * 8 > len(units) * _BITS_PER_CHARACTER:
        raise IncompleteError("the byte count is more than the string holds")
    data = bytearray()
    for start in range(2, len(units), 8):  # Eight characters make fifteen whole bytes.
        bits = 0
        for unit in reversed(units[start : start + 8]):
            bits = bits << _BITS_PER_CHARACTER | unit
        data += bits.to_bytes(_BITS_PER_CHARACTER, "little")
    return bytes(data[:size].ljust(size, b"\0"))


def _read_layout(data: bytes, numeric_channels: bool) -> tuple[tuple[Mod, ...], bool, bool]:
    """The mods, whether the list was cut, and whether this layout accounts for every byte."""
    if len(data) < 3:
        raise IncompleteError("no header")
    truncated, count, position = bool(data[0]), int.from_bytes(data[1:3]), 3
    mods = []
    for _ in range(count):
        if truncated and position >= len(data) - 1:
            break  # Forge writes the count before it finds that the list does not fit.
        flags, position = read_varint(data, position)
        mod_id, position = read_string(data, position)
        version = None
        if not flags & 1:
            version, position = read_string(data, position)
        position = _skip_channels(data, position, flags >> 1, numeric_channels)
        mods.append(Mod(mod_id, version))
    try:
        if position < len(data):
            others, position = read_varint(data, position)
            position = _skip_channels(data, position, others, numeric_channels)
    except MalformedError:
        return tuple(mods), truncated, False
    return tuple(mods), truncated, position == len(data)


def _skip_channels(data: bytes, position: int, count: int, numeric: bool) -> int:
    for _ in range(count):
        _, position = read_string(data, position)
        _, position = read_varint(data, position) if numeric else read_string(data, position)
        if data[position : position + 1] not in (b"\0", b"\1"):
            raise MalformedError("a channel's `required` is not a boolean")
        position += 1
    return position
