"""exp, log and their relatives, from arithmetic that every emitter has and can vectorise.

Each is within a few units in the last place over all floats. The coefficients are minimax fits of
the relative error. Special values are told by their bits, which a GPU's fast math leaves alone.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from pytfjs.compiler.language import bitcast, cast, floor, fma, select, sqrt
from pytfjs.compiler.scalar import Scalar, ScalarLike, as_scalar

INFINITY_BITS = 0x7F800000
SIGN_BIT = -(2**31)

_SMALLEST_NORMAL_BITS = 0x00800000
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = math.log(2) - _LN2_HIGH

# exp(r) and (expm1(r) - r) / r**2, for |r| up to ln(2) / 2.
_EXP = (1, 0.999999707, 0.499991483, 0.166676376, 0.0418980975, 0.00829028331)
_EXPM1 = (0.499999982, 0.166665435, 0.0416672004, 0.00836653817, 0.00138825178)
# (2 atanh(s) - 2 s) / s**3 in s**2, for |s| up to 0.172; and the same with bits to spare.
_ATANH = (0.666667764, 0.399775373, 0.29871854)
_FINE_ATANH = (0.666666656, 0.400003353, 0.28537302, 0.235822841)
# erf(x) / x as a ratio in x**2, up to where erf rounds to 1.
_ERF_ABOVE = (1.12837915, 0.190566976, 0.0527663371, 0.00377155303, 2.84847978e-4, 2.04659423e-6)
_ERF_BELOW = (1, 0.502218317, 0.114172179, 0.0149811889, 0.00116366537, 3.80538564e-5)
_ERF_LAST_SQUARE = 15.4


def polynomial(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    """The coefficients start with the constant term."""
    total = as_scalar(float(coefficients[-1]))
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def at_least(x: Scalar, low: ScalarLike) -> Scalar:
    """`maximum` for a bound that is not NaN, which takes one instruction."""
    return select(x < low, low, x)


def at_most(x: Scalar, high: ScalarLike) -> Scalar:
    return select(x > high, high, x)


def magnitude_bits(x: Scalar) -> Scalar:
    """The bits of `abs(x)`. They have its order, with NaN above infinity."""
    return bitcast(x, "int32") & 0x7FFFFFFF


def times_sign(x: Scalar, source: Scalar) -> Scalar:
    """`x`, negated if the sign bit of `source`, a float or an integer, is set."""
    return bitcast(bitcast(x, "int32") ^ (bitcast(source, "int32") & SIGN_BIT), "float32")


def nearest_integer(x: Scalar, factor: float) -> Scalar:
    """`x * factor` as an int32, for products up to 2**22."""
    # Adding 1.5 * 2**23 rounds to a whole number and leaves it in the low bits.
    return bitcast(fma(x, factor, 1.5 * 2**23), "int32") - 0x4B400000


def _in_doublings(x: Scalar, correction: Scalar | None = None) -> tuple[Scalar, Scalar]:
    """An integer `n` and a small `rest` such that `x + correction` is `n * ln(2) + rest`."""
    exponent = nearest_integer(x if correction is None else x + correction, math.log2(math.e))
    whole = cast(exponent, "float32")
    rest = fma(whole, -_LN2_LOW, fma(whole, -_LN2_HIGH, x))
    return exponent, rest if correction is None else rest + correction


def _power_of_two(exponent: Scalar, bias: int = 127) -> Scalar:
    return bitcast((exponent + bias) << 23, "float32")


def _exp(x: Scalar, halvings: int = 0, correction: Scalar | None = None) -> Scalar:
    """`exp(x + correction) / 2**halvings`."""
    # Past these bounds the result is 0 or infinity, which the scaling below then gives.
    exponent, rest = _in_doublings(at_most(at_least(x, -104.0), 90.0), correction)
    series = polynomial(rest, _EXP)
    # In two factors, since the whole power may be no normal float.
    biased = exponent + (254 - halvings)
    half = biased >> 1
    return series * bitcast(half << 23, "float32") * bitcast((biased - half) << 23, "float32")


def exp(x: Scalar) -> Scalar:
    return _exp(cast(x, "float32"))


def _scaled_expm1(bounded: Scalar, halvings: int) -> Scalar:
    exponent, rest = _in_doublings(bounded)
    scale = _power_of_two(exponent, 127 - halvings)
    return fma(scale, fma(rest * rest, polynomial(rest, _EXPM1), rest), scale - 0.5**halvings)


def expm1(x: Scalar) -> Scalar:
    x = cast(x, "float32")
    # Half of it is computed, because the largest results need a scale of 2**128.
    half = _scaled_expm1(at_most(at_least(x, -20.0), 89.0), halvings=1)
    return half + half


def sigmoid(x: Scalar) -> Scalar:
    # The power is added to 1, so it never needs to be denormal. At 2**128 its bits are infinity's.
    exponent, rest = _in_doublings(-at_most(at_least(cast(x, "float32"), -88.5), 20.0))
    return 1 / fma(polynomial(rest, _EXP), _power_of_two(exponent), 1)


def tanh(x: Scalar) -> Scalar:
    x = cast(x, "float32")
    growth = _scaled_expm1(at_most(at_least(x + x, -20.0), 20.0), halvings=0)
    return growth / (growth + 2)


def cosh(x: Scalar) -> Scalar:
    half = _exp(abs(x), halvings=1)
    return half + 0.25 / half


def sinh(x: Scalar) -> Scalar:
    half, square = _exp(abs(x), halvings=1), x * x
    series = polynomial(square, [1 / math.factorial(n) for n in (3, 5, 7, 9)])
    return select(square < 1, fma(x * square, series, x), times_sign(half - 0.25 / half, x))


def _in_octaves(bits: Scalar) -> tuple[Scalar, Scalar]:
    """`n` and `f` such that a normal float is `2**n * (1 + f)`, with `1 + f` nearest to 1."""
    exponent = (bits - 0x3F3504F3) >> 23  # those are the bits of sqrt(1/2)
    return exponent, bitcast(bits - (exponent << 23), "float32") - 1


def _any_in_octaves(bits: Scalar) -> tuple[Scalar, Scalar]:
    # A denormal's bits are its value times 2**149, and reading them avoids flushing it to zero.
    is_tiny = bits < _SMALLEST_NORMAL_BITS
    exponent, fraction = _in_octaves(select(is_tiny, bitcast(cast(bits, "float32"), "int32"), bits))
    return select(is_tiny, exponent - 149, exponent), fraction


def _log_of_octaves(exponent: Scalar, fraction: Scalar) -> Scalar:
    ratio = fraction / (fraction + 2)
    square = ratio * ratio
    series = fma(ratio, fma(square, polynomial(square, _ATANH), -fraction), fraction)
    return fma(cast(exponent, "float32"), math.log(2), series)


def _with_log_limits(x: Scalar, result: Scalar) -> Scalar:
    """The result where `x` is positive and finite, and elsewhere the logarithm of `x`."""
    bits = bitcast(x, "int32")
    limit = select((bits << 1) == 0, -math.inf, select(bits < 0, math.nan, x))
    return select((bits > 0) & (bits < INFINITY_BITS), result, limit)


def log(x: Scalar) -> Scalar:
    x = cast(x, "float32")
    return _with_log_limits(x, _log_of_octaves(*_any_in_octaves(bitcast(x, "int32"))))


def log1p(x: Scalar) -> Scalar:
    x = cast(x, "float32")
    exponent, fraction = _in_octaves(bitcast(x + 1, "int32"))
    # Near zero, x itself is the fraction, without the rounding of x + 1.
    return _with_log_limits(x + 1, _log_of_octaves(exponent, select(exponent == 0, x, fraction)))


def _log1p_or_far(x: Scalar, near: Scalar) -> Scalar:
    """`log1p(near)`; but `log(2 * x)`, its limit, where the squares in `near` would overflow."""
    is_far = x > 1e9
    return log1p(select(is_far, x, near)) + select(is_far, math.log(2), 0.0)


def asinh(x: Scalar) -> Scalar:
    size, square = abs(x), x * x
    return times_sign(_log1p_or_far(size, size + square / (1 + sqrt(1 + square))), x)


def acosh(x: Scalar) -> Scalar:
    return select(x < 1, math.nan, _log1p_or_far(x, x - 1 + sqrt((x - 1) * (x + 1))))


def atanh(x: Scalar) -> Scalar:
    size = abs(x)
    return times_sign(0.5 * log1p((size + size) / (1 - size)), x)


def erf(x: Scalar) -> Scalar:
    x = cast(x, "float32")
    square = x * x
    ratio = x * polynomial(square, _ERF_ABOVE) / polynomial(square, _ERF_BELOW)
    return at_most(at_least(select(square > _ERF_LAST_SQUARE, x, ratio), -1.0), 1.0)


def _short(x: Scalar) -> Scalar:
    """The first 12 bits. The product of two such is exact, also where `fma` is not fused."""
    return bitcast(bitcast(x, "int32") & -(2**12), "float32")


def _fine_log(bits: Scalar) -> tuple[Scalar, Scalar]:
    """The logarithm of a positive float, to about 30 bits, as a short float and the rest."""
    exponent, fraction = _any_in_octaves(bits)
    whole, inverse = cast(exponent, "float32"), 1 / (fraction + 2)
    ratio, divisor = _short(fraction * inverse), _short(fraction + 2)
    missed = fma(-ratio, fraction - _short(divisor - 2), fma(-ratio, divisor, fraction)) * inverse
    full = ratio + missed
    tail = fma(full * full * full, polynomial(full * full, _FINE_ATANH), missed + missed)
    lead, rest = fma(whole, _LN2_HIGH, ratio + ratio), fma(whole, _LN2_LOW, tail)
    high = _short(lead + rest)
    return high, fma(ratio, 2, fma(whole, _LN2_HIGH, -high)) + rest


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """`base ** exponent`, with the special cases of C's `pow`."""
    base, exponent = cast(base, "float32"), cast(exponent, "float32")
    bits = magnitude_bits(base)
    # An exponent multiplies the logarithm's error up to a hundredfold, hence the second float.
    high, low = _fine_log(bits)
    high = _with_log_limits(abs(base), high)
    product = _short(exponent) * high
    error = fma(exponent, low, (exponent - _short(exponent)) * high)
    size = _exp(product, correction=select(abs(product) < 104, error, 0.0))
    is_whole = floor(exponent) == exponent
    is_one = (exponent == 0) | ((bits == 0x3F800000) & (is_whole | (base > 0)))
    size = select(is_one, 1.0, size)
    is_odd = is_whole & (floor(0.5 * exponent) != 0.5 * exponent)
    is_undefined = (base < 0) & ~is_whole & (bits < INFINITY_BITS)
    return select(is_undefined, math.nan, select(is_odd, times_sign(size, base), size))
