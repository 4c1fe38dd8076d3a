"""Shapes, axes and broadcasting."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple, SupportsIndex, TypeAlias

from pytfjs.core.dtypes import DType

Shape: TypeAlias = tuple[int, ...]

# Positions within a tensor are int32 values, in kernels and in results such as argmax's.
MAX_ELEMENTS = 2**31 - 1


class Spec(NamedTuple):
    """All that is known of a tensor before its values are."""

    shape: Shape
    dtype: DType

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def check_size(shape: Shape) -> None:
    if min(shape, default=0) < 0:
        raise ValueError(f"a shape cannot have a negative size, got {list(shape)}")
    if math.prod(shape) > MAX_ELEMENTS:
        raise ValueError(f"shape {list(shape)} is over the limit of {MAX_ELEMENTS} elements")


def broadcast_shapes(*shapes: Shape) -> Shape:
    sizes = []
    for column in zip_longest(*map(reversed, shapes), fillvalue=1):
        distinct = set(column) - {1}
        if len(distinct) > 1:
            listed = " and ".join(str(list(shape)) for shape in shapes)
            raise ValueError(f"shapes {listed} cannot be broadcast together")
        sizes.append(distinct.pop() if distinct else 1)
    return tuple(reversed(sizes))


def normalize_axis(axis: SupportsIndex, rank: int) -> int:
    """An axis counted from the front."""
    position = operator.index(axis)
    if not -rank <= position < rank:
        raise ValueError(f"axis must be in [{-rank}, {rank}), got {position}")
    return position % rank


def normalize_axes(axes: int | Iterable[int] | None, rank: int) -> tuple[int, ...]:
    """Distinct axes in rising order; `None` means all of them."""
    if axes is None:
        return tuple(range(rank))
    listed = axes if isinstance(axes, Iterable) else [axes]
    return tuple(sorted({normalize_axis(axis, rank) for axis in listed}))


def row_major_strides(shape: Shape) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple
