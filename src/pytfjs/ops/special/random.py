"""Random tensors.

A `seed` that is a number or a string always gives the same values. With a NumPy generator, or
without a seed, each call gives new ones, in a compiled function too.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from pytfjs.core.dtypes import DType, HostArray, as_dtype
from pytfjs.core.shapes import MAX_ELEMENTS, Shape, Spec, check_size, round_up
from pytfjs.engine.convert import TensorLike, as_tensor, to_array
from pytfjs.engine.dispatch import run
from pytfjs.engine.state import per_thread
from pytfjs.engine.tensor import Tensor
from pytfjs.engine.tracer import supplied
from pytfjs.ops.basic.creation import DTypeLike
from pytfjs.ops.operands import Integers, as_type, integer, integer_list, real_number
from pytfjs.ops.special.seeding import Seed, random_key

__all__ = [
    "multinomial",
    "rand",
    "random_gamma",
    "random_normal",
    "random_standard_normal",
    "random_uniform",
    "random_uniform_int",
    "truncated_normal",
]

_FLOAT32_MAX = float(np.finfo(np.float32).max)
_SHORTEST_DRAW, _FINEST_STEP = 2**8, 2**14


def _shape(op: str, shape: Integers) -> Shape:
    sizes = integer_list(op, "shape", shape)
    try:
        check_size(sizes)
    except ValueError as error:
        raise ValueError(f"{op}: {error}") from None
    return sizes


def _dtype(op: str, dtype: DTypeLike | None, *allowed: DType) -> DType:
    chosen = "float32" if dtype is None else as_dtype(dtype)
    if chosen not in allowed:
        raise TypeError(f"{op}: dtype must be {' or '.join(allowed)}, got {chosen}")
    return chosen


def _finite(op: str, name: str, value: float) -> float:
    number = real_number(op, name, value)
    if not abs(number) <= _FLOAT32_MAX:
        raise ValueError(f"{op}: {name} must be finite in float32, got {number}")
    return number


def _padded_length(size: int) -> int:
    """A power of two for a short draw. A long one takes steps of an eighth, to waste little."""
    power = 1 << (max(size, _SHORTEST_DRAW) - 1).bit_length()
    if power <= _FINEST_STEP:
        return power
    return min(round_up(size, max(power // 8, _FINEST_STEP)), MAX_ELEMENTS)


def _draw(
    kernel: str, shape: Shape, seed: Seed, *parameters: float, dtype: DType = "float32"
) -> Tensor:
    scalar = Spec((), dtype)
    inputs = [random_key(seed), *(Tensor(scalar, np.array(value, dtype)) for value in parameters)]
    if per_thread.state.tracer is not None:
        return run(kernel, *inputs, shape=shape)
    # A value depends only on its row-major position, so a few flat lengths serve every shape.
    size = math.prod(shape)
    values = run(kernel, *inputs, shape=(_padded_length(size),))
    return run("Reshape", run("Slice", values, begin=0, size=size), shape=shape)


def _rounded_to(dtype: DType, values: Tensor) -> Tensor:
    return values if dtype == "float32" else as_type(run("Round", values), dtype)


def _uniform(
    op: str, shape: Integers, minval: float, maxval: float, dtype: DType, seed: Seed
) -> Tensor:
    start, stop = _finite(op, "minval", minval), _finite(op, "maxval", maxval)
    if dtype == "float32":
        first, last = start, float(np.nextafter(np.float32(stop), np.float32(start)))
        return _draw("RandomUniform", _shape(op, shape), seed, *sorted((first, last)))
    first, last = math.ceil(start), math.ceil(stop) - 1
    if not -(2**31) <= first <= last < 2**31:
        raise ValueError(f"{op}: [{minval}, {maxval}) must be a range of int32 values, not empty")
    return _draw("RandomUniform", _shape(op, shape), seed, first, last, dtype="int32")


def random_uniform(
    shape: Integers,
    minval: float = 0,
    maxval: float = 1,
    dtype: DTypeLike | None = "float32",
    seed: Seed = None,
) -> Tensor:
    """Values spread evenly from `minval` up to, but without, `maxval`. A bool is a fair coin.

    >>> x = tf.random_uniform([100], 2, 3)
    >>> tf.all((x >= 2) & (x < 3)).array()
    True
    """
    op = "random_uniform"
    chosen = _dtype(op, dtype, "float32", "int32", "bool")
    if chosen == "bool":
        return as_type(_uniform(op, shape, 0, 2, "int32", seed), "bool")
    return _uniform(op, shape, minval, maxval, chosen, seed)


def random_uniform_int(shape: Integers, minval: int, maxval: int, seed: Seed = None) -> Tensor:
    """Integers spread evenly from `minval` up to, but without, `maxval`.

    >>> set(tf.random_uniform_int([1000], 1, 7).array())
    {1, 2, 3, 4, 5, 6}
    """
    return _uniform("random_uniform_int", shape, minval, maxval, "int32", seed)


def _normal(
    op: str,
    kernel: str,
    shape: Integers,
    mean: float,
    std_dev: float,
    dtype: DTypeLike | None,
    seed: Seed,
) -> Tensor:
    chosen = _dtype(op, dtype, "float32", "int32")
    parameters = _finite(op, "mean", mean), _finite(op, "std_dev", std_dev)
    return _rounded_to(chosen, _draw(kernel, _shape(op, shape), seed, *parameters))


def random_normal(
    shape: Integers,
    mean: float = 0,
    std_dev: float = 1,
    dtype: DTypeLike | None = None,
    seed: Seed = None,
) -> Tensor:
    """Values from a normal distribution; for int32, rounded to the nearest.

    >>> round(tf.mean(tf.random_normal([10_000], mean=5)).array())
    5
    """
    return _normal("random_normal", "RandomNormal", shape, mean, std_dev, dtype, seed)


def random_standard_normal(
    shape: Integers, dtype: DTypeLike | None = None, seed: Seed = None
) -> Tensor:
    """`random_normal` with mean 0 and standard deviation 1.

    >>> tf.random_standard_normal([2, 3]).shape
    (2, 3)
    """
    return _normal("random_standard_normal", "RandomNormal", shape, 0, 1, dtype, seed)


def truncated_normal(
    shape: Integers,
    mean: float = 0,
    std_dev: float = 1,
    dtype: DTypeLike | None = None,
    seed: Seed = None,
) -> Tensor:
    """Like `random_normal`, but never more than two standard deviations from the mean.

    >>> tf.max(tf.abs(tf.truncated_normal([1000]))).array() <= 2
    True
    """
    return _normal("truncated_normal", "TruncatedNormal", shape, mean, std_dev, dtype, seed)


def random_gamma(
    shape: Integers,
    alpha: float,
    beta: float | None = 1,
    dtype: DTypeLike | None = "float32",
    seed: Seed = None,
) -> Tensor:
    """Values from a gamma distribution whose mean is `alpha * beta`.

    `beta` is the scale, as in what TF.js computes. TensorFlow takes its inverse.

    >>> round(tf.mean(tf.random_gamma([10_000], 2, 3)).array())
    6
    """
    op = "random_gamma"
    chosen = _dtype(op, dtype, "float32", "int32")
    parameters = _finite(op, "alpha", alpha), _finite(op, "beta", 1 if beta is None else beta)
    if min(parameters) <= 0:
        raise ValueError(f"{op}: alpha and beta must be positive, got {alpha} and {beta}")
    return _rounded_to(chosen, _draw("RandomGamma", _shape(op, shape), seed, *parameters))


def rand(
    shape: Integers, rand_function: Callable[[], float], dtype: DTypeLike | None = None
) -> Tensor:
    """Call a function of your own for each element. A compiled function does so at each call.

    >>> tf.rand([3], iter(range(9)).__next__).array()
    [0.0, 1.0, 2.0]
    """
    sizes, chosen = _shape("rand", shape), _dtype("rand", dtype, "float32", "int32", "bool")

    def values() -> HostArray:
        return to_array([rand_function() for _ in range(math.prod(sizes))], chosen).reshape(sizes)

    return supplied(values)


def multinomial(
    logits: TensorLike, num_samples: int, seed: Seed = None, normalized: bool = False
) -> Tensor:
    """Draw outcomes, with replacement, from each row of logits, or if `normalized` of chances.

    >>> tf.multinomial([[0, 1, 0], [0, 0, 1]], 2, normalized=True).array()
    [[1, 1], [2, 2]]
    """
    scores = as_tensor(logits)
    if scores.rank not in (1, 2) or scores.size < 2:
        raise ValueError(
            "multinomial: logits needs rank 1 or 2 and at least 2 outcomes, "
            f"got shape {list(scores.shape)}"
        )
    count = integer("multinomial", "num_samples", num_samples)
    rows = run("Reshape", as_type(scores, "float32"), shape=(-1, scores.shape[-1]))
    outcomes = run(
        "KeyedMultinomial", random_key(seed), rows, num_samples=count, normalized=bool(normalized)
    )
    return run("Reshape", outcomes, shape=(*scores.shape[:-1], count))
