"""Random ops. A seed of 0, as graphs have it, stands for none."""

from __future__ import annotations

from functools import partial

from pytfjs.core.dtypes import DType
from pytfjs.engine.tensor import Tensor
from pytfjs.graph_model.registry import Ints, Role, graph_op
from pytfjs.ops import special

random_op = partial(graph_op, role=Role.RANDOM)


@random_op("RandomUniform")
def uniform(
    shape: Ints, *, minval: float = 0, maxval: float = 1, dtype: DType = "float32"
) -> Tensor:
    """Like TF.js, this one ignores its seed: dropout has one, and must differ between calls."""
    return special.random_uniform(shape, minval, maxval, dtype)


@random_op("RandomUniformInt")
def uniform_int(
    shape: Ints,
    low: int | None = None,
    high: int | None = None,
    *,
    minval: int = 0,
    maxval: int = 0,
    seed: int = 0,
) -> Tensor:
    """TensorFlow has the bounds as inputs, and TF.js as attributes."""
    bounds = (minval, maxval) if low is None or high is None else (low, high)
    return special.random_uniform_int(shape, *bounds, seed or None)


@random_op("RandomStandardNormal")
def standard_normal(shape: Ints, *, dtype: DType = "float32", seed: int = 0) -> Tensor:
    return special.random_standard_normal(shape, dtype, seed or None)


@random_op("TruncatedNormal")
def truncated_normal(
    shape: Ints, *, means: float = 0, stddev: float = 1, dtype: DType = "float32", seed: int = 0
) -> Tensor:
    return special.truncated_normal(shape, means, stddev, dtype, seed or None)


@random_op("Multinomial")
def multinomial(logits: Tensor, num_samples: int, *, seed: int = 0) -> Tensor:
    return special.multinomial(logits, num_samples, seed or None)
