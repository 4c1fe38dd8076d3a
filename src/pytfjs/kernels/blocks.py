"""Kernels that move blocks of pixels between the spatial axes and the batch or the channels."""

from __future__ import annotations

import math
from typing import NamedTuple

from pytfjs.compiler.language import Array, reshaped
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import Shape
from pytfjs.kernels.movement import Paddings, pad, pad_in_numpy, padded_shape, transpose
from pytfjs.kernels.registration import kernel
from pytfjs.kernels.slicing import Subscript, subscripted


class Shuffle(NamedTuple):
    """Split axes, reorder the parts, and merge them again."""

    split: Shape
    perm: tuple[int, ...]
    merged: Shape

    def of(self, x: Array) -> Array:
        return reshaped(transpose(reshaped(x, self.split), perm=self.perm), self.merged)

    def in_numpy(self, x: HostArray) -> HostArray:
        return x.reshape(self.split).transpose(self.perm).reshape(self.merged)

    def inverse(self, source: Shape) -> Shuffle:
        split = tuple(self.split[axis] for axis in self.perm)
        return Shuffle(split, tuple(map(self.perm.index, range(len(split)))), source)


def depth_shuffle(shape: Shape, block_size: int, data_format: str) -> Shuffle:
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"data_format must be 'NHWC' or 'NCHW', got {data_format!r}")
    block, channels_axis = block_size, data_format.index("C")
    if len(shape) != 4 or block < 2 or shape[channels_axis] % block**2:
        raise ValueError(
            f"x needs rank 4 and channels that the square of block_size, at least 2, divides, "
            f"got shape {list(shape)} and {block}"
        )
    batch, height, width, channels = (shape[data_format.index(axis)] for axis in "NHWC")
    depth, size = channels // block**2, (height * block, width * block)
    if data_format == "NHWC":
        split = (batch, height, width, block, block * depth)
        return Shuffle(split, (0, 1, 3, 2, 4), (batch, *size, depth))
    split_first = (batch, block, block, depth, height, width)
    return Shuffle(split_first, (0, 3, 4, 1, 5, 2), (batch, depth, *size))


def _depth_to_space_in_numpy(x: HostArray, block_size: int, data_format: str = "NHWC") -> HostArray:
    return depth_shuffle(x.shape, block_size, data_format).in_numpy(x)


@kernel("DepthToSpace", _depth_to_space_in_numpy)
def depth_to_space(x: Array, *, block_size: int, data_format: str = "NHWC") -> Array:
    return depth_shuffle(x.shape, block_size, data_format).of(x)


def _borders(name: str, shape: Shape, block_shape: Shape, pairs: Paddings) -> Paddings:
    """A pair for each axis, from one for each axis of the block."""
    if not len(pairs) == len(block_shape) < len(shape) or min(block_shape, default=1) < 1:
        raise ValueError(
            f"block_shape and {name} need a positive size and a pair for some of the axes after "
            f"the first in shape {list(shape)}, got {list(block_shape)} and {list(pairs)}"
        )
    return ((0, 0), *pairs, *[(0, 0)] * (len(shape) - len(pairs) - 1))


def _batch_shuffle(shape: Shape, block_shape: Shape) -> Shuffle:
    axes = len(block_shape)
    batch, space, rest = shape[0], shape[1 : axes + 1], shape[axes + 1 :]
    if any(size % block for size, block in zip(space, block_shape, strict=True)):
        raise ValueError(f"block_shape {list(block_shape)} must divide the padded {list(space)}")
    counts = [size // block for size, block in zip(space, block_shape, strict=True)]
    pairs = [size for pair in zip(counts, block_shape, strict=True) for size in pair]
    last = 2 * axes + 1
    perm = (*range(2, last, 2), 0, *range(1, last, 2), *range(last, last + len(rest)))
    return Shuffle((batch, *pairs, *rest), perm, (batch * math.prod(block_shape), *counts, *rest))


def _space_to_batch_in_numpy(x: HostArray, block_shape: Shape, paddings: Paddings) -> HostArray:
    padded = pad_in_numpy(x, _borders("paddings", x.shape, block_shape, paddings))
    return _batch_shuffle(padded.shape, block_shape).in_numpy(padded)


@kernel("SpaceToBatchND", _space_to_batch_in_numpy)
def space_to_batch(x: Array, *, block_shape: Shape, paddings: Paddings) -> Array:
    padded = pad(x, paddings=_borders("paddings", x.shape, block_shape, paddings))
    return _batch_shuffle(padded.shape, block_shape).of(padded)


def _space_shuffle(shape: Shape, block_shape: Shape, crops: Paddings) -> tuple[Shuffle, Subscript]:
    """How the batch becomes space, and what is kept of that."""
    borders, blocks = _borders("crops", shape, block_shape, crops), math.prod(block_shape)
    if shape[0] % blocks:
        raise ValueError(f"the product of block_shape, {blocks}, must divide the batch {shape[0]}")
    grown = [size * block for size, block in zip(shape[1:], block_shape, strict=False)]
    whole = (shape[0] // blocks, *grown, *shape[len(grown) + 1 :])
    cropped = padded_shape((0,) * len(whole), borders)
    if any(lost > size for lost, size in zip(cropped, whole, strict=True)):
        raise ValueError(f"crops {list(crops)} must fit within {grown}")
    kept = tuple(slice(pair[0], size - pair[1]) for pair, size in zip(borders, whole, strict=True))
    return _batch_shuffle(whole, block_shape).inverse(whole), kept


def _batch_to_space_in_numpy(x: HostArray, block_shape: Shape, crops: Paddings) -> HostArray:
    shuffle, kept = _space_shuffle(x.shape, block_shape, crops)
    return shuffle.in_numpy(x)[kept]


@kernel("BatchToSpaceND", _batch_to_space_in_numpy)
def batch_to_space(x: Array, *, block_shape: Shape, crops: Paddings) -> Array:
    shuffle, kept = _space_shuffle(x.shape, block_shape, crops)
    return subscripted(shuffle.of(x), kept)
