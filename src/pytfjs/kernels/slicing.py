"""Kernels that take evenly spaced parts of a tensor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np

from pytfjs.compiler.language import Array, Index, Scalar, compute, reshaped
from pytfjs.core.dtypes import HostArray
from pytfjs.core.registry import Attrs
from pytfjs.core.shapes import Shape, Spec, normalize_axis
from pytfjs.kernels.registration import F, kernel

Numbers: TypeAlias = tuple[int, ...]
# What NumPy calls a basic index.
Subscript: TypeAlias = tuple[int | slice | EllipsisType | None, ...]

_FEW_ELEMENTS = 2**14


def gives_little(_inputs: Sequence[Spec], outputs: Sequence[Spec], _attrs: Attrs) -> bool:
    """Whether the results are too few to compile for, if the work does not grow with an input."""
    return all(spec.size <= _FEW_ELEMENTS for spec in outputs)


def _slicing_kernel(name: str, in_numpy: Callable[..., Any]) -> Callable[[F], F]:
    """NumPy serves where it gives views, since its strided copies are slow."""

    def prefers_numpy(inputs: Sequence[Spec], outputs: Sequence[Spec], attrs: Attrs) -> bool:
        if gives_little(inputs, outputs, attrs):
            return True
        parts = in_numpy(np.empty(inputs[0].shape, bool), **attrs)
        return all(p.flags.c_contiguous for p in (parts if isinstance(parts, list) else [parts]))

    return kernel(name, in_numpy, prefers_numpy=prefers_numpy)


def selection(shape: Shape, subscript: Subscript) -> tuple[list[range], Shape]:
    """The positions that a subscript takes along each axis, and the shape that it gives them."""
    spare = len(shape) - sum(isinstance(item, int | slice) for item in subscript)
    if spare < 0:
        raise IndexError(f"too many indices for shape {list(shape)}")
    items = [*subscript] if ... in subscript else [*subscript, ...]
    items[items.index(...) : items.index(...) + 1] = [slice(None)] * spare
    ranges: list[range] = []
    sizes = []
    for item in items:
        if isinstance(item, slice):
            ranges.append(range(shape[len(ranges)])[item])
            sizes.append(len(ranges[-1]))
        elif isinstance(item, int):
            axis, size = len(ranges), shape[len(ranges)]
            if not -size <= item < size:
                raise IndexError(f"index {item} is out of range for axis {axis} of size {size}")
            ranges.append(range(item % size, item % size + 1))
        else:
            sizes.append(1)
    return ranges, tuple(sizes)


def subscripted(x: Array, subscript: Subscript) -> Array:
    ranges, shape = selection(x.shape, subscript)

    def element(*index: Index) -> Scalar:
        return x[[i * taken.step + taken.start for i, taken in zip(index, ranges, strict=True)]]

    is_whole = ranges == [range(size) for size in x.shape]
    return reshaped(x if is_whole else compute(map(len, ranges), element), shape)


@lru_cache(1024)
def strided_subscript(
    begin: Numbers,
    end: Numbers,
    strides: Numbers | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Subscript:
    """The subscript that StridedSlice's attributes stand for."""
    strides = strides or (1,) * len(begin)
    if not len(begin) == len(end) == len(strides) or 0 in strides:
        raise ValueError(
            "begin, end and strides need one length, and no stride can be 0, got "
            f"{list(begin)}, {list(end)} and {list(strides)}"
        )
    if ellipsis_mask.bit_count() > 1:
        raise ValueError(f"ellipsis_mask can have only one bit set, got {ellipsis_mask}")

    def item(bit: int, start: int, stop: int, step: int) -> int | slice | EllipsisType | None:
        if (ellipsis_mask | new_axis_mask) & bit:
            return ... if ellipsis_mask & bit else None
        if shrink_axis_mask & bit:
            return start
        return slice(None if begin_mask & bit else start, None if end_mask & bit else stop, step)

    return tuple(
        item(1 << n, *parts) for n, parts in enumerate(zip(begin, end, strides, strict=True))
    )


def _strided_slice_in_numpy(x: HostArray, **attrs: Any) -> Any:
    return x[strided_subscript(**attrs)]


@_slicing_kernel("StridedSlice", _strided_slice_in_numpy)
def strided_slice(
    x: Array,
    *,
    begin: Numbers,
    end: Numbers,
    strides: Numbers | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Array:
    masks = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return subscripted(x, strided_subscript(begin, end, strides, *masks))


@lru_cache(1024)
def slice_subscript(shape: Shape, begin: int | Numbers, size: int | Numbers | None) -> Subscript:
    """The subscript that Slice's attributes stand for. Axes that they leave out are kept whole."""
    starts = [begin] if isinstance(begin, int) else list(begin)
    sizes = [size] if isinstance(size, int) else list(size or ())
    starts += [0] * (len(shape) - len(starts))
    sizes += [-1] * (len(shape) - len(sizes))
    axes = list(zip(starts, sizes, shape, strict=False))
    fits = all(start >= 0 and n >= -1 and start + max(n, 0) <= whole for start, n, whole in axes)
    if not fits or max(len(starts), len(sizes)) > len(shape):
        raise ValueError(f"begin {starts} and size {sizes} do not fit shape {list(shape)}")
    return tuple(slice(start, whole if n == -1 else start + n) for start, n, whole in axes)


@_slicing_kernel("Slice", lambda x, begin, size=None: x[slice_subscript(x.shape, begin, size)])
def slice_of(x: Array, *, begin: int | Numbers, size: int | Numbers | None = None) -> Array:
    return subscripted(x, slice_subscript(x.shape, begin, size))


def _split_subscripts(shape: Shape, splits: int | Sequence[int], axis: int) -> list[Subscript]:
    axis = normalize_axis(axis, len(shape))
    whole = shape[axis]
    if isinstance(splits, int):
        sizes = [whole // splits] * splits if splits > 0 and not whole % splits else []
    else:
        sizes = list(splits)
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = whole - sum(sizes) - 1
    if min(sizes, default=-1) < 0 or sum(sizes) != whole:
        raise ValueError(
            f"num_or_size_splits must divide or add up to {whole}, the size of axis {axis}, "
            f"with at most one -1, got {splits}"
        )
    before = (slice(None),) * axis
    return [(*before, slice(*ends)) for ends in pairwise(accumulate(sizes, initial=0))]


def _split_in_numpy(x: HostArray, num_or_size_splits: int | Numbers, axis: int = 0) -> list[Any]:
    return [x[part] for part in _split_subscripts(x.shape, num_or_size_splits, axis)]


@_slicing_kernel("SplitV", _split_in_numpy)
def split(x: Array, *, num_or_size_splits: int | Numbers, axis: int = 0) -> list[Array]:
    return [subscripted(x, part) for part in _split_subscripts(x.shape, num_or_size_splits, axis)]


@_slicing_kernel("Unpack", lambda value, axis=0: list(np.moveaxis(value, axis, 0)))
def unpack(value: Array, *, axis: int = 0) -> list[Array]:
    before = (slice(None),) * normalize_axis(axis, value.rank)
    return [subscripted(value, (*before, row)) for row in range(value.shape[axis])]
