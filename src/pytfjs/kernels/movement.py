"""Kernels that rearrange elements without changing them."""

from __future__ import annotations

import numpy as np

from pytfjs.compiler.language import Array, Index, Scalar, broadcast_read, compute, join, reshaped
from pytfjs.core.shapes import Shape, broadcast_shapes, normalize_axis
from pytfjs.kernels.registration import kernel


@kernel("Identity", lambda x: x, is_view=True)
def identity(x: Array) -> Array:
    return x


@kernel("StopGradient", lambda x: x, is_view=True)
def stop_gradient(x: Array) -> Array:
    return x


@kernel("Reshape", lambda x, shape: x.reshape(shape), is_view=True)
def reshape(x: Array, *, shape: Shape) -> Array:
    return reshaped(x, shape)


@kernel("BroadcastTo", np.broadcast_to)
def broadcast_to(x: Array, *, shape: Shape) -> Array:
    if broadcast_shapes(x.shape, shape) != shape:
        raise ValueError(f"shape {list(x.shape)} cannot be broadcast to {list(shape)}")
    return compute(shape, lambda *index: broadcast_read(x, index))


@kernel("Transpose", lambda x, perm: x.transpose(perm))
def transpose(x: Array, *, perm: tuple[int, ...]) -> Array:
    if sorted(perm) != list(range(x.rank)):
        raise ValueError(f"perm must list each of {x.rank} axes once, got {list(perm)}")
    shape = [x.shape[axis] for axis in perm]
    return compute(shape, lambda *index: x[[index[perm.index(axis)] for axis in range(x.rank)]])


@kernel("Concat", lambda *tensors, axis=0: np.concatenate(tensors, axis))
def concat(*tensors: Array, axis: int = 0) -> Array:
    return join(tensors, normalize_axis(axis, tensors[0].rank))


@kernel("PadV2")
def pad(x: Array, *, paddings: tuple[tuple[int, int], ...], constant_value: float = 0) -> Array:
    if len(paddings) != x.rank or any(len(pair) != 2 or min(pair) < 0 for pair in paddings):
        raise ValueError(f"paddings must be {x.rank} pairs of sizes, got {list(paddings)}")

    def element(*index: Index) -> Scalar:
        inner = [i - before for i, (before, _) in zip(index, paddings, strict=True)]
        return x.get(*inner, outside=constant_value)

    return compute(
        [size + sum(pair) for size, pair in zip(x.shape, paddings, strict=True)], element
    )
