"""VarInts, strings and frames, of which all of Java Edition's packets are made."""

from functools import lru_cache

MAX_FRAME = 2_097_151
MAX_STRING_UNITS = 32_767

Buffer = bytes | bytearray


class MalformedError(ValueError):
    """These bytes are not valid. The caller turns this into an error or a warning of its own."""


class IncompleteError(MalformedError):
    """These bytes end too early, and may become valid when more arrive."""


@lru_cache(maxsize=256)  # The same few lengths and protocol numbers come again and again.
def encode_varint(value: int) -> bytes:
    """Seven bits to a byte, low bits first. A negative number takes all five bytes."""
    value &= 0xFFFFFFFF
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def read_varint(data: Buffer, position: int = 0) -> tuple[int, int]:
    """The signed 32-bit value at `position`, and the position after it. It may be padded."""
    try:
        value = data[position]
        if value < 0x80:
            return value, position + 1
        value &= 0x7F
        if data[position + 1] < 0x80:  # Nearly every length takes no more than two bytes.
            return value | data[position + 1] << 7, position + 2
        for shift in (7, 14, 21, 28):
            position += 1
            byte = data[position]
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return (value + 0x80000000 & 0xFFFFFFFF) - 0x80000000, position + 1
    except IndexError:
        raise IncompleteError("a number is cut short") from None
    raise MalformedError("a VarInt runs past five bytes")


def prefixed(data: bytes) -> bytes:
    """`data` with its length in front. That makes a packet a frame, and UTF-8 a String."""
    return encode_varint(len(data)) + data


def encode_string(text: str) -> bytes:
    return prefixed(text.encode(errors="replace"))


def read_string(data: Buffer, position: int) -> tuple[str, int]:
    """The String at `position`, and the position after it. Bad UTF-8 is replaced."""
    size, start = read_varint(data, position)
    if not 0 <= size <= len(data) - start:
        raise IncompleteError("a string is cut short")
    return data[start : start + size].decode(errors="replace"), start + size


def frame_bounds(data: Buffer, position: int, limit: int) -> tuple[int, int] | None:
    """Where the packet of the frame at `position` starts and ends, once its length is there."""
    try:
        size, start = read_varint(data, position)
    except IncompleteError:
        return None
    if not 0 < size <= limit:
        raise MalformedError(f"a packet claims {size:,} bytes, where 1 to {limit:,} are allowed")
    return start, start + size


def utf16_units(text: str) -> int:
    """The length as Java counts it, in which an emoji is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
