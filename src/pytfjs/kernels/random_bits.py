"""Random bits as a function of a key and a counter, so that elements are drawn in any order.

The function is Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as
1, 2, 3"). It needs only 32-bit additions, rotations and xor, so every backend gives the same bits.
"""

from __future__ import annotations

import hashlib
from typing import TypeAlias

import numpy as np

from pytfjs.compiler.language import Scalar, ScalarLike, as_scalar, cast, shift_right_unsigned
from pytfjs.compiler.scalar import INT32_MIN
from pytfjs.core.dtypes import HostArray

Words: TypeAlias = tuple[Scalar, Scalar]

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_KEY_PARITY = 0x1BD11BDA


def key_of(seed: float | str) -> HostArray:
    """The two words of a seed's key. Seeds that are close together get unrelated keys."""
    is_whole = not isinstance(seed, str) and seed % 1 == 0
    text = str(int(seed) if is_whole else seed)
    return np.frombuffer(hashlib.blake2s(text.encode(), digest_size=8).digest(), "<i4").copy()


def threefry(key: Words, counter: ScalarLike, stream: ScalarLike = 0) -> Words:
    """Two random words for each pair of a counter and a stream."""
    keys = (*key, key[0] ^ key[1] ^ _KEY_PARITY)
    a, b = as_scalar(counter) + keys[0], as_scalar(stream) + keys[1]
    for group in range(1, 6):
        for places in _ROTATIONS[(group - 1) % 2]:
            a = a + b
            b = ((b << places) | shift_right_unsigned(b, 32 - places)) ^ a
        a, b = a + keys[group % 3], b + (keys[(group + 1) % 3] + group)
    return a, b


def fraction(word: Scalar) -> Scalar:
    """Evenly spread over [0, 1)."""
    return cast(shift_right_unsigned(word, 8), "float32") * 2.0**-24


def signed_fraction(word: Scalar) -> Scalar:
    """Evenly spread over [-1, 1], and never 0."""
    return cast(word | 1, "float32") * 2.0**-31


def positive_fraction(word: Scalar) -> Scalar:
    """Evenly spread over (0, 1], with the fine steps near 0 that a logarithm's tail needs."""
    return (cast(shift_right_unsigned(word, 1), "float32") + 0.5) * 2.0**-31


def whole_below(words: Words, bound: Scalar) -> Scalar:
    """Evenly spread over the integers below an unsigned bound. One word alone would be biased."""
    low = words[0] * bound
    carry = ((low + _high_product(words[1], bound)) ^ INT32_MIN) < (low ^ INT32_MIN)
    return _high_product(words[0], bound) + cast(carry, "int32")


def _high_product(a: Scalar, b: Scalar) -> Scalar:
    """The upper word of an unsigned product."""

    def upper(word: Scalar) -> Scalar:
        return shift_right_unsigned(word, 16)

    middle = upper(a) * (b & 0xFFFF) + upper((a & 0xFFFF) * (b & 0xFFFF))
    other = (a & 0xFFFF) * upper(b) + (middle & 0xFFFF)
    return upper(a) * upper(b) + upper(middle) + upper(other)
