"""The wire format of protocol buffers. The schemas come only with TensorFlow's Python package."""

from __future__ import annotations

import struct
from typing import Any

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_MASK = 2**64 - 1


def _varint(number: int) -> bytes:
    number &= _MASK
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length() or 1, 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def field(number: int, value: int | float | bytes) -> bytes:
    """A message is its fields, joined. A float is written in 32 bits."""
    if isinstance(value, bytes):
        return _varint(number << 3 | _BYTES) + _varint(len(value)) + value
    if isinstance(value, float):
        return _varint(number << 3 | _FIXED32) + struct.pack("<f", value)
    return _varint(number << 3 | _VARINT) + _varint(value)


class Message:
    """Fields by their numbers. Nested messages are read only when they are asked for."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data, self._position = memoryview(data), 0
        self._fields: dict[tuple[int, int], list[Any]] = {}
        while self._position < len(self._data):
            number, kind = divmod(self._read_varint(), 8)
            self._fields.setdefault((number, kind), []).append(self._read_value(kind))

    def _read_value(self, kind: int) -> int | memoryview:
        if kind == _VARINT:
            return self._read_varint()
        if kind not in (_BYTES, _FIXED32, _FIXED64):
            raise ValueError("it is no protocol buffer")
        return self._read(self._read_varint() if kind == _BYTES else 4 if kind == _FIXED32 else 8)

    def _read(self, size: int) -> memoryview:
        start, self._position = self._position, self._position + size
        if self._position > len(self._data):
            raise ValueError("it ends in the middle of a field")
        return self._data[start : self._position]

    def _read_varint(self) -> int:
        number = 0
        for shift in range(0, 64, 7):
            (byte,) = self._read(1)
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number & _MASK
        raise ValueError("it is no protocol buffer")

    def integer(self, number: int) -> int:
        value: int = self._fields.get((number, _VARINT), [0])[-1]
        return value - 2**64 if value >= 2**63 else value

    def texts(self, number: int) -> list[str]:
        return [str(value, "utf-8") for value in self._fields.get((number, _BYTES), ())]

    def text(self, number: int) -> str:
        return "".join(self.texts(number)[-1:])

    def messages(self, number: int) -> list[Message]:
        return [Message(value) for value in self._fields.get((number, _BYTES), ())]

    def message(self, number: int) -> Message:
        return Message(self._fields.get((number, _BYTES), [b""])[-1])

    def mapping(self, number: int) -> dict[str, Message]:
        """In the order of the keys, since a file's order means nothing."""
        entries = {entry.text(1): entry.message(2) for entry in self.messages(number)}
        return dict(sorted(entries.items()))
