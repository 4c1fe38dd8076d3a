"""Batch normalisation and softmax."""

from __future__ import annotations

from pytfjs.compiler.language import Array, cast, elementwise, fma, sqrt
from pytfjs.compiler.transcendental import exp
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
    # With constant statistics the factor is prepared once, and each element costs two operations.
    factor = elementwise(lambda s, v: s / sqrt(v + variance_epsilon), scale, variance)
    return elementwise(lambda x, m, f, o: fma(x - m, f, o), x, mean, factor, offset)


@kernel("Softmax")
def softmax(logits: Array, *, dim: int = -1) -> Array:
    peak = reduced("max", logits, dim, keep_dims=True)
    weights = elementwise(lambda x, top: exp(cast(x, "float32") - top), logits, peak)
    total = reduced("sum", weights, dim, keep_dims=True)
    return elementwise(lambda weight, total: weight / total, weights, total)
