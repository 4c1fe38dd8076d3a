"""Kernels that draw from distributions. Parameters are inputs, so new values need no new code."""

from __future__ import annotations

import math
from collections.abc import Callable

from pytfjs.compiler.language import (
    Array,
    Index,
    Program,
    Scalar,
    as_scalar,
    cast,
    checked_index,
    compute,
    elementwise,
    fma,
    maximum,
    minimum,
    ravel,
    reshaped,
    rint,
    select,
    sqrt,
)
from pytfjs.compiler.transcendental import exp, log, polynomial
from pytfjs.core.shapes import Shape, Spec
from pytfjs.kernels.checks import require_dtype, require_rank
from pytfjs.kernels.cumulative import cumsum
from pytfjs.kernels.random_bits import (
    Words,
    fraction,
    key_of,
    positive_fraction,
    signed_fraction,
    threefry,
    whole_below,
)
from pytfjs.kernels.reduction import reduced
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.searching import count_leading

# Taylor's series of sin(x * pi / 2) / x, in powers of x * x.
_QUARTER_TURN_SINE = [
    (-1) ** k * (math.pi / 2) ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(6)
]
# The share of a normal distribution that lies within two standard deviations.
_CENTRAL_MASS = math.erf(math.sqrt(2))
# A least-squares fit of sqrt(2) * erfinv(x) / x in powers of -log(1 - x * x), up to that share.
_CENTRAL_QUANTILE = (
    *(1.25331412, 0.328117795, 0.0163258056, -3.28009468e-3),
    *(-2.12813741e-4, 8.95406673e-5, -6.18771804e-6),
)
# Each succeeds 19 times in 20 or more, so all fail for at most about one value in 10**8.
_GAMMA_ATTEMPTS = 6


def _words_of(key: Array) -> Words:
    if key.spec != Spec((2,), "int32"):
        raise ValueError(f"key must be int32[2], got {key.spec}")
    return key[0], key[1]


def _drawn(key: Array, shape: Shape, value: Callable[[Words], Scalar]) -> Array:
    return compute(shape, lambda *index: value(threefry(_words_of(key), ravel(index, shape))))


@kernel("RandomUniform")
def random_uniform(key: Array, first: Array, last: Array, *, shape: Shape) -> Array:
    """Both ends are included. They give the dtype."""
    low, high = first[()], last[()]
    if first.dtype == "int32":
        count = high - low + 1  # wraps to 0 for the whole range
        return _drawn(key, shape, lambda w: select(count == 0, w[0], low + whole_below(w, count)))

    def value(words: Words) -> Scalar:
        share = fraction(words[0])
        # Unlike `high - low`, these products cannot overflow.
        return minimum(maximum(fma(share, high, (1 - share) * low), low), high)

    return _drawn(key, shape, value)


def _standard_normal(words: Words) -> Scalar:
    """Box and Muller's transform. Half a turn has the same sines as a whole one."""
    angle = signed_fraction(words[1])
    radius = sqrt(-2 * log(positive_fraction(words[0])))
    return radius * angle * polynomial(angle * angle, _QUARTER_TURN_SINE)


@kernel("RandomNormal")
def random_normal(key: Array, mean: Array, std_dev: Array, *, shape: Shape) -> Array:
    return _drawn(key, shape, lambda words: fma(_standard_normal(words), std_dev[()], mean[()]))


@kernel("TruncatedNormal")
def truncated_normal(key: Array, mean: Array, std_dev: Array, *, shape: Shape) -> Array:
    def value(words: Words) -> Scalar:
        x = signed_fraction(words[0]) * _CENTRAL_MASS
        standard = x * polynomial(-log((1 - x) * (1 + x)), _CENTRAL_QUANTILE)
        return fma(minimum(maximum(standard, -2), 2), std_dev[()], mean[()])

    return _drawn(key, shape, value)


@kernel("RandomGamma")
def random_gamma(key: Array, alpha: Array, scale: Array, *, shape: Shape) -> Array:
    """Marsaglia and Tsang's method. An alpha below 1 is raised by 1, and the value then shrunk."""
    is_raised = alpha[()] < 1
    centre = alpha[()] + select(is_raised, 2 / 3, -1 / 3)
    program = Program((math.prod(shape),))
    (position,) = program.index
    values = program.output(program.grid, "float32")
    value = program.local(centre)
    # Any accepted attempt serves, and making all of them keeps the lanes of a vector in step.
    with program.loop(_GAMMA_ATTEMPTS) as attempt:
        normal = _standard_normal(threefry(_words_of(key), position, 2 * attempt))
        chance, shrinking = threefry(_words_of(key), position, 2 * attempt + 1)
        step = normal / sqrt(9 * centre)
        cube = (1 + step) * (1 + step) * (1 + step)
        exact = 4.5 * step * step + 1 - cube + log(cube)
        # For a large alpha the steps are so small that those terms cancel to rounding errors.
        series = polynomial(step, (0, 0, 0, 0, -3 / 4, 3 / 5, -3 / 6))
        limit = centre * select(abs(step) < 1 / 16, series, exact)
        is_accepted = (step > -1) & (log(positive_fraction(chance)) < limit)
        factor = select(is_raised, exp(log(positive_fraction(shrinking)) / alpha[()]), 1)
        program.assign(value, select(is_accepted, centre * cube * factor, value))
    program.store(values, (position,), value * scale[()])
    return reshaped(program.finish()[0], shape)


def _running_chances(logits: Array, normalized: bool) -> Array:
    """As integers, which add up exactly: an impossible outcome is never drawn."""

    def weight(logit: Scalar, top: Scalar) -> Scalar:
        if normalized:
            return select((logit >= 0) & (top > 0), logit / top, math.nan)
        return select(logit == math.inf, 1, exp(logit - top))

    weights = elementwise(weight, logits, reduced("max", logits, 1, keep_dims=True))
    total = reduced("sum", weights, 1, keep_dims=True)
    chances = elementwise(lambda w, total: cast(rint(w / total * 2**30), "int32"), weights, total)
    return cumsum(chances, axis=1)


def _outcomes(key: Words, logits: Array, num_samples: int, normalized: bool) -> Array:
    require_rank("logits", logits, 2)
    require_dtype("logits", logits, "float32")
    rows, count = logits.shape
    if not count:
        raise ValueError("logits must hold at least one outcome")
    running = _running_chances(logits, normalized)
    message = (
        "the probabilities of multinomial must be finite, not negative, and not all zero in a row"
        if normalized
        else "the logits of multinomial cannot be NaN, nor all minus infinity in a row"
    )

    def outcome(row: Index, sample: Index) -> Scalar:
        total = running[row, count - 1]
        target = whole_below(threefry(key, sample, row), total)
        passed = count_leading(count, lambda column: running[row, column] <= target)
        return as_scalar(checked_index(select(total > 0, passed, -1), count, message))

    return compute((rows, num_samples), outcome)


@kernel("KeyedMultinomial")
def keyed_multinomial(key: Array, logits: Array, *, num_samples: int, normalized: bool) -> Array:
    return _outcomes(_words_of(key), logits, num_samples, normalized)


@kernel("Multinomial")
def multinomial(
    logits: Array, *, num_samples: int, seed: float | str, normalized: bool = False
) -> Array:
    first, second = key_of(seed).tolist()
    return _outcomes((as_scalar(first), as_scalar(second)), logits, num_samples, normalized)
