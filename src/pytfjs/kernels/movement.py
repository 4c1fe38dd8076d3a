"""Kernels that rearrange, repeat, join and pad elements without changing them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pytfjs.compiler.language import (
    Array,
    Index,
    Scalar,
    broadcast_read,
    compute,
    greatest,
    join,
    least,
    reshaped,
)
from pytfjs.core.dtypes import HostArray
from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Shape, Spec, broadcast_shapes, normalize_axes, normalize_axis
from pytfjs.kernels.checks import require_alike
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.unary import constant

Paddings = tuple[tuple[int, int], ...]

_FEW_CHANNELS = 8


@kernel("Identity", lambda x: x, prefers_numpy=True)
def identity(x: Array) -> Array:
    return x


@kernel("StopGradient", lambda x: x, prefers_numpy=True)
def stop_gradient(x: Array) -> Array:
    return x


@kernel("Reshape", lambda x, shape: x.reshape(shape), prefers_numpy=True)
def reshape(x: Array, *, shape: Shape) -> Array:
    if -1 in shape:
        known = -math.prod(shape)
        if shape.count(-1) > 1 or known <= 0 or x.size % known:
            raise ValueError(f"shape {list(x.shape)} cannot be reshaped to {list(shape)}")
        shape = tuple(x.size // known if size == -1 else size for size in shape)
    return reshaped(x, shape)


def _expand_dims_in_numpy(x: HostArray, dim: int = 0) -> HostArray:
    return x[(slice(None),) * (dim % (x.ndim + 1)) + (None,)]


@kernel("ExpandDims", _expand_dims_in_numpy, prefers_numpy=True)
def expand_dims(input: Array, *, dim: int = 0) -> Array:
    axis = normalize_axis(dim, input.rank + 1)
    return reshaped(input, (*input.shape[:axis], 1, *input.shape[axis:]))


def _broadcast_in_numpy(x: HostArray, shape: Shape, input_shape: Shape | None = None) -> HostArray:
    result = np.empty(shape, x.dtype)
    result[...] = x
    return result


@kernel("BroadcastTo", _broadcast_in_numpy)
def broadcast_to(x: Array, *, shape: Shape, input_shape: Shape | None = None) -> Array:
    if input_shape not in (None, x.shape):
        raise ValueError(f"input_shape must be the shape of x {list(x.shape)}, got {input_shape}")
    if broadcast_shapes(x.shape, shape) != shape:
        raise ValueError(f"shape {list(x.shape)} cannot be broadcast to {list(shape)}")
    return compute(shape, lambda *index: broadcast_read(x, index))


@kernel("Transpose", lambda x, perm: x.transpose(perm))
def transpose(x: Array, *, perm: tuple[int, ...]) -> Array:
    if sorted(perm) != list(range(x.rank)):
        raise ValueError(f"perm must list each of {x.rank} axes once, got {list(perm)}")
    shape = [x.shape[axis] for axis in perm]
    return compute(shape, lambda *index: x[[index[perm.index(axis)] for axis in range(x.rank)]])


@kernel("Reverse", lambda x, dims=None: np.flip(x, normalize_axes(dims, x.ndim)))
def reverse(x: Array, *, dims: int | tuple[int, ...] | None = None) -> Array:
    axes = normalize_axes(dims, x.rank)
    return compute(
        x.shape,
        lambda *index: x[[x.shape[a] - 1 - i if a in axes else i for a, i in enumerate(index)]],
    )


def _has_many_pieces(inputs: Sequence[Spec], _outputs: Sequence[Spec], _attrs: Attrs) -> bool:
    """Planning a copy for each would cost far more than it saves."""
    return len(inputs) > 32


@kernel(
    "Concat", lambda *tensors, axis=0: np.concatenate(tensors, axis), prefers_numpy=_has_many_pieces
)
def concat(*tensors: Array, axis: int = 0) -> Array:
    if not tensors:
        raise ValueError("tensors must hold at least one tensor")
    return join(tensors, normalize_axis(axis, tensors[0].rank))


@kernel("Pack", lambda *tensors, axis=0: np.stack(tensors, axis), prefers_numpy=_has_many_pieces)
def pack(*tensors: Array, axis: int = 0) -> Array:
    require_alike(tensors)
    return concat(*(expand_dims(x, dim=axis) for x in tensors), axis=axis)


@kernel("Tile", np.tile)
def tile(x: Array, *, reps: tuple[int, ...]) -> Array:
    if len(reps) != x.rank or min(reps, default=0) < 0:
        raise ValueError(f"reps must be {x.rank} counts of 0 or more, got {list(reps)}")
    # An axis of copies before each axis of x keeps division out of the addresses.
    pairs = list(zip(reps, x.shape, strict=True))
    copies = compute([n for pair in pairs for n in pair], lambda *index: x[index[1::2]])
    return reshaped(copies, tuple(count * size for count, size in pairs))


def padded_shape(shape: Shape, paddings: Paddings) -> Shape:
    are_pairs = all(isinstance(p, tuple) and len(p) == 2 and min(p) >= 0 for p in paddings)
    if len(paddings) != len(shape) or not are_pairs:
        raise ValueError(
            f"paddings must be {len(shape)} pairs of sizes of 0 or more, got {list(paddings)}"
        )
    return tuple(size + sum(pair) for size, pair in zip(shape, paddings, strict=True))


def pad_in_numpy(x: HostArray, paddings: Paddings, constant_value: float = 0) -> HostArray:
    sides = list(zip(x.shape, paddings, strict=True))
    result = np.empty([size + before + after for size, (before, after) in sides], x.dtype)
    result.fill(constant_value)
    result[tuple([slice(before, before + size) for size, (before, _) in sides])] = x
    return result


@kernel("PadV2", pad_in_numpy)
def pad(x: Array, *, paddings: Paddings, constant_value: float = 0) -> Array:
    def element(*index: Index) -> Scalar:
        inner = [i - before for i, (before, _) in zip(index, paddings, strict=True)]
        if x.dtype == "string":
            return x[inner]
        return x.get(*inner, outside=constant("constant_value", constant_value, x.dtype))

    return compute(padded_shape(x.shape, paddings), element)


@kernel("MirrorPad", lambda x, paddings, mode: np.pad(x, paddings, mode) if x.ndim else x)
def mirror_pad(x: Array, *, paddings: Paddings, mode: str) -> Array:
    if mode not in ("reflect", "symmetric"):
        raise ValueError(f"mode must be 'reflect' or 'symmetric', got {mode!r}")
    shape = padded_shape(x.shape, paddings)
    repeated = int(mode == "symmetric")  # whether the edge itself appears again
    for size, pair in zip(x.shape, paddings, strict=True):
        if max(pair) > max(size - 1 + repeated, 0):
            raise ValueError(
                f"paddings for an axis of size {size} can be at most {size - 1 + repeated} in "
                f"mode {mode!r}, got {list(pair)}"
            )

    def mirrored(position: Index, size: int) -> Index:
        return least(greatest(position, -position - repeated), 2 * size - 2 + repeated - position)

    def part(axis: int, start: int, count: int) -> Array:
        def element(*index: Index) -> Scalar:
            places = [*index[:axis], index[axis] + start, *index[axis + 1 :]]
            sides = zip(places, paddings, x.shape, strict=True)
            return x[[mirrored(i - pair[0], size) if any(pair) else i for i, pair, size in sides]]

        return compute((*shape[:axis], count, *shape[axis + 1 :]), element)

    if shape == x.shape:
        return x
    last = max(axis for axis, pair in enumerate(paddings) if any(pair))
    if not 1 < math.prod(shape[last + 1 :]) < _FEW_CHANNELS:
        return part(last, 0, shape[last])
    # A few channels fill no vector, but between its borders a row of pixels is one plain copy.
    (before, after), width = paddings[last], x.shape[last]
    pieces = [part(last, 0, before), part(last, before, width), part(last, before + width, after)]
    return join(pieces, last)
