"""Batch normalisation and softmax."""

from __future__ import annotations

import numpy as np

from pytfjs.compiler.language import Array, elementwise, fma, sqrt
from pytfjs.compiler.transcendental import exp, log
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import broadcast_shapes
from pytfjs.kernels.checks import require_dtype
from pytfjs.kernels.reduction import reduced
from pytfjs.kernels.registration import kernel


@kernel("FusedBatchNorm", optional={"offset": 0.0, "scale": 1.0})
def batch_norm(
    x: Array,
    mean: Array,
    variance: Array,
    offset: Array,
    scale: Array,
    *,
    variance_epsilon: float = 0.001,
) -> Array:
    inputs = {"x": x, "mean": mean, "variance": variance, "offset": offset, "scale": scale}
    for name, array in inputs.items():
        require_dtype(name, array, "float32", "int32")
        if broadcast_shapes(array.shape, x.shape) != x.shape:
            raise ValueError(f"{name} {list(array.shape)} must broadcast to x {list(x.shape)}")
    # With constant statistics the factor is prepared once, and each element costs two operations.
    factor = elementwise(lambda s, v: s / sqrt(v + variance_epsilon), scale, variance)
    return elementwise(lambda x, m, f, o: fma(x - m, f, o), x, mean, factor, offset)


def _exponentials(logits: Array, axis: int) -> tuple[Array, Array, Array]:
    """The largest logit, `exp` of each logit less that, which cannot overflow, and their sum."""
    require_dtype("logits", logits, "float32")
    peak = reduced("max", logits, axis, keep_dims=True)
    weights = elementwise(lambda x, top: exp(x - top), logits, peak)
    return peak, weights, reduced("sum", weights, axis, keep_dims=True)


def _less_peak_in_numpy(logits: HostArray, axis: int) -> HostArray:
    shifted: HostArray = logits - np.maximum.reduce(logits, axis, keepdims=True, initial=-np.inf)
    return shifted


def _softmax_in_numpy(logits: HostArray, dim: int = -1) -> HostArray:
    weights: HostArray = np.exp(_less_peak_in_numpy(logits, dim))
    weights /= np.add.reduce(weights, dim, keepdims=True)
    return weights


@kernel("Softmax", _softmax_in_numpy)
def softmax(logits: Array, *, dim: int = -1) -> Array:
    _, weights, total = _exponentials(logits, dim)
    return elementwise(lambda weight, total: weight / total, weights, total)


def _log_softmax_in_numpy(logits: HostArray, axis: int = -1) -> HostArray:
    shifted = _less_peak_in_numpy(logits, axis)
    shifted -= np.log(np.add.reduce(np.exp(shifted), axis, keepdims=True))
    return shifted


@kernel("LogSoftmax", _log_softmax_in_numpy)
def log_softmax(logits: Array, *, axis: int = -1) -> Array:
    peak, _, total = _exponentials(logits, axis)
    return elementwise(lambda x, top, rest: x - top - rest, logits, peak, elementwise(log, total))
