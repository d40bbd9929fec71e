"""Protobuf's wire format, as far as CSI's messages need it."""

from collections import defaultdict
from collections.abc import Mapping


def field(number: int, value: str | bytes) -> bytes:
    """A length-delimited protobuf field, numbered below 16."""
    data = value.encode() if isinstance(value, str) else value
    head, length = bytearray([number << 3 | 2]), len(data)
    while length >= 0x80:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + data


def text_map(number: int, entries: Mapping[str, str]) -> bytes:
    return b"".join(field(number, field(1, key) + field(2, value)) for key, value in entries.items())


def _number(data: bytes, at: int) -> tuple[int, int]:
    """The varint that starts there, and where it ends."""
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def parse(message: bytes) -> dict[int, list[bytes]]:
    """The length-delimited fields, by number. All others must be varints, and are skipped."""
    fields: dict[int, list[bytes]] = defaultdict(list)
    at = 0
    while at < len(message):
        tag, at = _number(message, at)
        length, at = _number(message, at)
        if tag & 7 == 2:
            fields[tag >> 3].append(message[at : at + length])
            at += length
    return fields
