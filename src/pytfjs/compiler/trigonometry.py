"""The circular functions and their inverses, in the manner of `transcendental`."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise

from pytfjs.compiler.language import bitcast, cast, fma, select, shift_right_unsigned, sqrt
from pytfjs.compiler.scalar import Scalar, as_scalar
from pytfjs.compiler.transcendental import (
    INFINITY_BITS,
    magnitude_bits,
    nearest_integer,
    polynomial,
    times_sign,
)

# The first 256 bits after the point of 2**-24 / (2 pi), in words.
_TURN_BITS = 0x28_BE60DB93_91054A7F_09D5F47D_4D377036_D8A5664F_10E4107F_9458EAF7
_TURN_WORDS = [(_TURN_BITS >> shift) % 2**32 for shift in range(224, -1, -32)]

# pi / 2 in parts. All but the last have so few bits that their products with an angle below
# 8192, counted in quarter turns, are exact.
_QUARTER_TURN = (1608 / 2**10, 1015 / 2**21, -700 / 2**32, 6.07710051e-11)
_LARGE_ANGLE_BITS = 0x46000000

# In x**2: (sin(x) - x) / x**3 and cos(x) up to pi / 4, (atan(x) - x) / x**3 up to 1, and
# (asin(x) - x) / x**3 up to 1 / 2.
_SIN = (-0.166666549, 0.00833217759, -1.95172208e-4)
_COS = (1, -0.5, 0.0416666233, -0.00138867628, 2.43903515e-5)
_ATAN = (
    *(-0.33333167, 0.199941372, -0.142142087, 0.106789386),
    *(-0.0758057434, 0.0435534937, -0.0165811555, 0.00297458318),
)
_ASIN = (0.166667539, 0.0749524177, 0.0454770987, 0.0241476019, 0.042218565)


def _odd_series(x: Scalar, square: Scalar, coefficients: tuple[float, ...]) -> Scalar:
    return fma(x * square, polynomial(square, coefficients), x)


def _turn_bits_from(offset: Scalar) -> list[Scalar]:
    """Three words of the bits of a turn, starting at a bit from 0 to 128."""
    words = [as_scalar(word) for word in _TURN_WORDS[:4]]
    for first in range(1, 5):
        later = _TURN_WORDS[first : first + 4]
        words = [select(offset >= 32 * first, a, b) for a, b in zip(later, words, strict=True)]
    shift = offset & 31
    return [
        (word << shift) | shift_right_unsigned(shift_right_unsigned(following, 1), 31 - shift)
        for word, following in pairwise(words)
    ]


def _high_word(small: Scalar, word: Scalar) -> Scalar:
    """The bits above the 32nd in the product of a 24-bit number and an unsigned word."""
    small_high, small_low = small >> 16, small & 0xFFFF
    word_high, word_low = shift_right_unsigned(word, 16), word & 0xFFFF
    cross = small_low * word_high
    middle = small_high * word_low + shift_right_unsigned(small_low * word_low, 16)
    carry = (middle + (cross & 0xFFFF)) >> 16
    return small_high * word_high + shift_right_unsigned(cross, 16) + carry


def _in_quarter_turns(x: Scalar) -> tuple[Scalar, Scalar]:
    """`abs(x)` as quarter turns, in the top two bits of a word, and an angle within pi / 4."""
    quarters, angle = nearest_integer(abs(x), 2 / math.pi), abs(x)
    for part in _QUARTER_TURN:
        angle = fma(cast(quarters, "float32"), -part, angle)
    return quarters << 30, angle


def _large_in_quarter_turns(x: Scalar) -> tuple[Scalar, Scalar]:
    """The same for any float from 1 up.

    The mantissa is multiplied, in fixed point, by just those bits of 1 / (2 pi) that give less
    than whole turns. That is as precise for 1e38 as for 1, and no fast math can disturb it.
    """
    bits = magnitude_bits(x)
    mantissa = (bits & 0x7FFFFF) | 0x800000
    first, second, third = _turn_bits_from((bits >> 23) - 126)
    low = mantissa * second
    # The low word counts as signed, so that it cannot cancel against the high one.
    high = mantissa * first + _high_word(mantissa, second) - (low >> 31)
    quarters = (high + 2**29) & -(2**30)
    last = cast(shift_right_unsigned(third, 8), "float32") * 2.0**-24
    below = fma(cast(mantissa, "float32"), last, cast(low, "float32")) * (math.tau * 2.0**-64)
    angle = fma(cast(high - quarters, "float32"), math.tau * 2.0**-32, below)
    return quarters, select(bits < INFINITY_BITS, angle, math.nan)


def _of_size(x: Scalar, function: Callable[[Scalar, Scalar, Scalar], Scalar]) -> Scalar:
    """A function of the quarter turns in `abs(x)`, and the sine and the cosine of the rest."""

    def of_parts(quarters: Scalar, angle: Scalar) -> Scalar:
        square = angle * angle
        return function(quarters, _odd_series(angle, square, _SIN), polynomial(square, _COS))

    large, usual = of_parts(*_large_in_quarter_turns(x)), of_parts(*_in_quarter_turns(x))
    return select(magnitude_bits(x) >= _LARGE_ANGLE_BITS, large, usual, is_rare=True)


def _sine(quarters: Scalar, sine: Scalar, cosine: Scalar) -> Scalar:
    return times_sign(select(quarters & 2**30 == 0, sine, cosine), quarters)


def _tangent(quarters: Scalar, sine: Scalar, cosine: Scalar) -> Scalar:
    is_even = quarters & 2**30 == 0
    return select(is_even, sine, -cosine) / select(is_even, cosine, sine)


def sin(x: Scalar) -> Scalar:
    return times_sign(_of_size(x, _sine), x)


def cos(x: Scalar) -> Scalar:
    return _of_size(x, lambda quarters, sine, cosine: _sine(quarters + 2**30, sine, cosine))


def tan(x: Scalar) -> Scalar:
    return times_sign(_of_size(x, _tangent), x)


def _angle_of(rise: Scalar, run: Scalar, diagonal: Scalar | None = None) -> Scalar:
    """The angle of a slope in the first quadrant. `diagonal` is its tangent if both are equal."""
    is_steep = rise > run
    ratio = select(is_steep, run, rise) / select(is_steep, rise, run)
    if diagonal is not None:
        ratio = select(rise == run, diagonal, ratio)
    angle = _odd_series(ratio, ratio * ratio, _ATAN)
    return select(is_steep, math.pi / 2 - angle, angle)


def atan(x: Scalar) -> Scalar:
    return times_sign(_angle_of(abs(x), as_scalar(1.0)), x)


def atan2(y: Scalar, x: Scalar) -> Scalar:
    # Two zeros or two infinities have no ratio, but they do have an angle.
    angle = _angle_of(abs(y), abs(x), diagonal=select(y == 0, 0.0, 1.0))
    return times_sign(select(bitcast(x, "int32") < 0, math.pi - angle, angle), y)


def _arcsine_parts(x: Scalar) -> tuple[Scalar, Scalar]:
    """Whether `abs(x)` is below 1/2; and then its arcsine, or else half of its arccosine."""
    size = abs(x)
    is_small = size < 0.5
    square = select(is_small, x * x, fma(size, -0.5, 0.5))
    angle = _odd_series(select(is_small, size, sqrt(square)), square, _ASIN)
    return is_small, select(magnitude_bits(x) > 0x3F800000, math.nan, angle)


def asin(x: Scalar) -> Scalar:
    is_small, angle = _arcsine_parts(x)
    return times_sign(select(is_small, angle, fma(angle, -2, math.pi / 2)), x)


def acos(x: Scalar) -> Scalar:
    is_small, angle = _arcsine_parts(x)
    outer = select(x < 0, fma(angle, -2, math.pi), angle + angle)
    return select(is_small, math.pi / 2 - times_sign(angle, x), outer)
