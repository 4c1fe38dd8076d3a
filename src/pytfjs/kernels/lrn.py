"""Local response normalisation and its gradient.

Each window is summed afresh. A running sum would be cheaper for wide windows, but would let one
huge value or NaN spoil windows that it is no part of.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from numbers import Integral

from pytfjs.compiler.language import (
    Array,
    Index,
    Program,
    Scalar,
    cast,
    compute,
    elementwise,
    fma,
    select,
    sqrt,
    sum_over,
)
from pytfjs.compiler.transcendental import exp, log
from pytfjs.kernels.checks import require_dtype, require_rank
from pytfjs.kernels.registration import kernel

_WIDE_WINDOW = 20


def _window_sum(
    x: Array, index: tuple[Index, ...], depth_radius: int, term: Callable[[Scalar], Scalar]
) -> Scalar:
    if not isinstance(depth_radius, Integral) or depth_radius < 0:
        raise ValueError(f"depth_radius must be a whole number of 0 or more, got {depth_radius}")
    *pixel, channel = index
    radius = min(depth_radius, max(x.shape[-1] - 1, 0))

    def run_of(pixel: Sequence[Index], first: Index, length: int) -> Scalar:
        # Zeros add nothing, so reading them past the edge is the same as clipping the window.
        return sum_over(length, lambda step: term(cast(x.get(*pixel, first + step), "float32")))

    width = 2 * radius + 1
    if width < _WIDE_WINDOW:
        return run_of(pixel, channel - radius, width)
    # A wide window is made of runs, each of which is added up once for all the windows that use it.
    length = math.isqrt(width)
    count, rest = divmod(width, length)
    shape = (*x.shape[:-1], x.shape[-1] + (count - 1) * length)
    runs = compute(shape, lambda *at: run_of(at[:-1], at[-1] - radius, length))
    whole = sum_over(count, lambda number: runs[(*pixel, channel + number * length)])
    return whole + run_of(pixel, channel + radius + 1 - rest, rest) if rest else whole


def _norm(
    x: Array, index: tuple[Index, ...], depth_radius: int, bias: float, alpha: float
) -> Scalar:
    require_rank("x", x, 3, 4)
    require_dtype("x", x, "float32", "int32")
    return fma(_window_sum(x, index, depth_radius, lambda value: value * value), alpha, bias)


def _inverse_powers(base: Scalar, beta: float) -> tuple[Scalar, Scalar]:
    """`base ** -beta` and `1 / base`. The usual exponents need only square roots."""
    inverse = 1 / base
    root = sqrt(inverse)
    by_roots = {0: cast(1, "float32"), 0.5: root, 0.75: root * sqrt(root), 1: inverse}
    if beta in by_roots:
        return by_roots[beta], inverse
    if beta != int(beta):
        return exp(-beta * log(base)), inverse
    size = exp(-beta * log(abs(base)))
    return select(base < 0, -size, size) if beta % 2 else size, inverse


@kernel("WindowSum")
def window_sum(x: Array, *, depth_radius: int) -> Array:
    """Each element's neighbours along the last axis, added up. It is its own transpose."""
    return compute(x.shape, lambda *index: _window_sum(x, index, depth_radius, lambda value: value))


@kernel("LRNScale")
def lrn_scale(x: Array, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Array:
    """What LRN multiplies `x` by."""
    return compute(
        x.shape, lambda *index: _inverse_powers(_norm(x, index, depth_radius, bias, alpha), beta)[0]
    )


@kernel("LRN")
def lrn(
    x: Array, *, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5
) -> Array:
    scale = lrn_scale(x, depth_radius=depth_radius, bias=bias, alpha=alpha, beta=beta)
    return elementwise(lambda value, factor: value * factor, x, scale)


@kernel("LRNGrad")
def lrn_grad(
    x: Array,
    y: Array,
    dy: Array,
    *,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
) -> Array:
    """Uses `y` as given. As in TensorFlow, an output whose `dy` is zero contributes nothing."""
    if not x.shape == y.shape == dy.shape:
        shapes = ", ".join(str(list(array.shape)) for array in (x, y, dy))
        raise ValueError(f"x, y and dy need one shape, got {shapes}")
    return _backward(x, y, dy, depth_radius, bias, alpha, beta)


@kernel("LRNBackward")
def lrn_backward(
    x: Array, dy: Array, *, depth_radius: int, bias: float, alpha: float, beta: float
) -> Array:
    """LRNGrad for the true `y`, which is cheaper to work out again than to read."""
    return _backward(x, None, dy, depth_radius, bias, alpha, beta)


def _backward(
    x: Array, y: Array | None, dy: Array, radius: int, bias: float, alpha: float, beta: float
) -> Array:
    # One pass gives both parts, since they share the window's sum and its roots.
    parts = Program(x.shape)
    at = parts.index
    scale, inverse = _inverse_powers(_norm(x, at, radius, bias, alpha), beta)
    output = x[at] * scale if y is None else y[at]
    direct, shares = parts.output(x.shape, "float32"), parts.output(x.shape, "float32")
    parts.store(direct, at, select(dy[at] == 0, 0, dy[at] * scale))
    parts.store(shares, at, select(dy[at] == 0, 0, dy[at] * output * inverse))
    parts.finish()

    def element(*index: Index) -> Scalar:
        spread = _window_sum(shares, index, radius, lambda value: value)
        return fma(-2 * alpha * beta * x[index], spread, direct[index])

    return compute(x.shape, element)
