"""FarmHash's Fingerprint64, which TensorFlow hashes strings with, for many strings at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from pytfjs.core.dtypes import HostArray

# The 8 bytes at a position in each of some strings. Positions below zero count from the end.
Reader: TypeAlias = Callable[[int | HostArray], HostArray]

_K0, _K1, _K2 = map(np.uint64, (0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F))
_BLOCK = 64


def fingerprints(strings: Sequence[bytes]) -> HostArray:
    """A uint64 for each string."""
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    ends = np.cumsum(lengths)
    joined = b"".join([*strings, bytes(8)])
    words = np.ndarray(len(joined) - 7, "<u8", joined, strides=(1,))
    hashes = np.full(len(strings), _K2)
    # Strings that take the same steps go together: short ones by range, long ones by blocks.
    kinds = np.searchsorted(_LONGEST, lengths) + np.maximum((lengths - 1) // _BLOCK - 1, 0)
    for kind in set(kinds.tolist()) - {0}:
        chosen = np.flatnonzero(kinds == kind)
        length = lengths[chosen]
        read = _reader(words, ends[chosen] - length, ends[chosen])
        hashes[chosen] = _HASHES[min(kind, len(_HASHES)) - 1](read, length.astype(np.uint64))
    return hashes


def _reader(words: HostArray, starts: HostArray, ends: HostArray) -> Reader:
    def read(at: int | HostArray) -> HostArray:
        origins = ends if isinstance(at, int) and at < 0 else starts
        found: HostArray = words[np.add(origins, at)]
        return found

    return read


def _rotated(word: HostArray, places: int) -> HostArray:
    return (word >> places) | (word << (64 - places))


def _stirred(word: HostArray) -> HostArray:
    stirred: HostArray = word ^ (word >> 47)
    return stirred


def _merged(u: HostArray, v: HostArray, factor: HostArray) -> HostArray:
    return _stirred((v ^ _stirred((u ^ v) * factor)) * factor) * factor


def _up_to_3(read: Reader, length: HostArray) -> HostArray:
    first, middle, last = (read(at) & 0xFF for at in (0, (length >> 1).astype(np.int64), -1))
    return _stirred((first + (middle << 8)) * _K2 ^ (length + (last << 2)) * _K0) * _K2


def _up_to_7(read: Reader, length: HostArray) -> HostArray:
    head, tail = read(0) & 0xFFFFFFFF, read(-4) & 0xFFFFFFFF
    return _merged(length + (head << 3), tail, _K2 + length * 2)


def _up_to_16(read: Reader, length: HostArray) -> HostArray:
    factor, head, tail = _K2 + length * 2, read(0) + _K2, read(-8)
    return _merged(_rotated(tail, 37) * factor + head, (_rotated(head, 25) + tail) * factor, factor)


def _outer_words(read: Reader, first: HostArray, factor: HostArray) -> tuple[HostArray, HostArray]:
    """A mix of the first 16 bytes and the last 16, and their hash."""
    second, last = read(8), read(-8) * factor
    mix = _rotated(first + second, 43) + _rotated(last, 30) + read(-16) * _K2
    return mix, _merged(mix, first + _rotated(second + _K2, 18) + last, factor)


def _up_to_32(read: Reader, length: HostArray) -> HostArray:
    return _outer_words(read, read(0) * _K1, _K2 + length * 2)[1]


def _up_to_64(read: Reader, length: HostArray) -> HostArray:
    factor, first = _K2 + length * 2, read(0) * _K2
    mix, outer = _outer_words(read, first, factor)
    third, fourth = read(16) * factor, read(24)
    early, late = (mix + read(-32)) * factor, (outer + read(-24)) * factor
    u = _rotated(third + fourth, 43) + _rotated(early, 30) + late
    return _merged(u, third + _rotated(fourth + first, 18) + early, factor)


def _half_block(read: Reader, at: int, a: HostArray, b: HostArray) -> tuple[HostArray, HostArray]:
    start, last = a + read(at), read(at + 24)
    total = start + read(at + 8) + read(at + 16)
    return total + last, _rotated(b + start + last, 21) + _rotated(total, 44) + start


def _in_blocks(read: Reader, length: HostArray) -> HostArray:
    seed, zero = np.full_like(length, 81), np.zeros_like(length)
    x, y, v, w = seed * _K2 + read(0), seed * _K1 + 113, (zero, zero), (zero, zero)
    z, factor, weight = _stirred(y * _K2 + 113) * _K2, zero + _K1, 1
    # The last block ends with the string, so it may overlap the one before.
    for at in [*range(0, int(length[0]) - _BLOCK, _BLOCK), -_BLOCK]:
        if at < 0:
            factor, weight = _K1 + ((z & 0xFF) << 1), 9
            lead = w[0] + ((length - 1) & (_BLOCK - 1))
            v, w = (v[0] + lead, v[1]), (v[0] + 2 * lead, w[1])
        x = _rotated(x + y + v[0] + read(at + 8), 37) * factor ^ w[1] * weight
        y = _rotated(y + v[1] + read(at + 48), 42) * factor + v[0] * weight + read(at + 40)
        z = _rotated(z + w[0], 33) * factor
        v = _half_block(read, at, v[1] * factor, x + w[0])
        w = _half_block(read, at + 32, z + w[1], y + read(at + 16))
        x, z = z, x
    u = _merged(v[0], w[0], factor) + _stirred(y) * _K0 + z
    return _merged(u, _merged(v[1], w[1], factor) + x, factor)


_LONGEST = np.array([0, 3, 7, 16, 32, 64])
_HASHES = (_up_to_3, _up_to_7, _up_to_16, _up_to_32, _up_to_64, _in_blocks)
