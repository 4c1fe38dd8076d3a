"""exp, log and their relatives, from arithmetic that every emitter has and can vectorise."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pytfjs.compiler.language import bitcast, cast, fma, maximum, minimum, select
from pytfjs.compiler.scalar import Scalar, as_scalar

# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = math.log(2) - _LN2_HIGH
_SMALLEST_NORMAL_BITS = 0x00800000


def polynomial(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    """The coefficients start with the constant term."""
    total = as_scalar(float(coefficients[-1]))
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def _power_of_two(exponent: Scalar) -> Scalar:
    return bitcast((exponent + 127) << 23, "float32")


def exp(x: Scalar) -> Scalar:
    # Past these bounds the result is 0 or infinity, which the scaling below then gives.
    bounded = minimum(maximum(cast(x, "float32"), -104.0), 89.0)
    # Adding 1.5 * 2**23 rounds to a whole number and leaves it in the low bits.
    shifted = fma(bounded, math.log2(math.e), 1.5 * 2**23)
    exponent = bitcast(shifted, "int32") - 0x4B400000
    whole = cast(exponent, "float32")
    rest = fma(whole, -_LN2_LOW, fma(whole, -_LN2_HIGH, bounded))
    series = polynomial(rest, [1 / math.factorial(n) for n in range(8)])
    half = exponent >> 1
    return series * _power_of_two(half) * _power_of_two(exponent - half)


def log(x: Scalar) -> Scalar:
    x = cast(x, "float32")
    bits = bitcast(x, "int32")
    # A denormal's bits are its value times 2**149, and reading them avoids flushing it to zero.
    is_tiny = bits < _SMALLEST_NORMAL_BITS
    normal = select(is_tiny, bitcast(cast(bits, "float32"), "int32"), bits)
    # Split into a power of two and a fraction between sqrt(1/2) and sqrt(2).
    exponent = (normal - 0x3F3504F3) >> 23
    fraction = bitcast(normal - (exponent << 23), "float32") - 1
    whole = cast(exponent - select(is_tiny, 149, 0), "float32")
    ratio = fraction / (fraction + 2)
    square = ratio * ratio
    tail = square * polynomial(square, [2 / 3, 2 / 5, 2 / 7, 2 / 9])
    result = fma(whole, _LN2_HIGH, fma(whole, _LN2_LOW, fma(ratio, tail - fraction, fraction)))
    special = select((bits << 1) == 0, -math.inf, select(bits < 0, math.nan, x))
    return select((bits > 0) & (bits < 0x7F800000), result, special)


def sigmoid(x: Scalar) -> Scalar:
    return 1 / (1 + exp(-cast(x, "float32")))
