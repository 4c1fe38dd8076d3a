"""`x[...]`, by NumPy's rules."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytfjs.core.shapes import Shape, broadcast_shapes
from pytfjs.engine.dispatch import run
from pytfjs.engine.tensor import Tensor
from pytfjs.ops.basic.gathering import boolean_mask, gather, gather_nd
from pytfjs.ops.basic.joining import stack
from pytfjs.ops.basic.logic import where
from pytfjs.ops.operands import as_indices

_BASIC = frozenset({int, slice, type(None), type(...)})
# Each slice is a kernel of its own to prepare, so a loop over rows gathers those past so many.
_SLICED_ROWS = 64


def subscript(x: Tensor, key: Any) -> Tensor:
    """Take integers, slices, `None`, `...`, arrays of positions and masks, as NumPy does."""
    x = x.read()
    if type(key) is int and not x.is_traced and x.rank and _SLICED_ROWS <= key < x.shape[0]:
        return gather(x, np.int32(key))
    items = key if type(key) is tuple else (key,)
    if _BASIC.issuperset(map(type, items)):
        return _sliced(x, items)
    return _picked(x, [item if type(item) in _BASIC else _as_array(item) for item in items])


def _sliced(x: Tensor, items: Sequence[Any]) -> Tensor:
    begin, end, strides = [0] * len(items), [0] * len(items), [1] * len(items)
    begin_mask = end_mask = ellipsis_mask = new_axis_mask = shrink_axis_mask = 0
    for place, item in enumerate(items):
        bit = 1 << place
        if type(item) is int:
            begin[place], end[place] = item, item + 1
            shrink_axis_mask |= bit
        elif item is None:
            new_axis_mask |= bit
        elif item is ...:
            if ellipsis_mask:
                raise IndexError("an index can have only one ellipsis")
            ellipsis_mask = bit
        else:
            if item.start is None:
                begin_mask |= bit
            else:
                begin[place] = operator.index(item.start)
            if item.stop is None:
                end_mask |= bit
            else:
                end[place] = operator.index(item.stop)
            if item.step is not None:
                strides[place] = operator.index(item.step)
    return run(
        "StridedSlice",
        x,
        begin=tuple(begin),
        end=tuple(end),
        strides=tuple(strides),
        begin_mask=begin_mask,
        end_mask=end_mask,
        ellipsis_mask=ellipsis_mask,
        new_axis_mask=new_axis_mask,
        shrink_axis_mask=shrink_axis_mask,
    )


def _as_array(item: Any) -> Tensor | int:
    if isinstance(item, np.integer):
        return int(item)
    array = as_indices(item)
    if array.dtype != "int32" and (array.dtype != "bool" or not array.rank):
        raise IndexError(f"an index must be int32 positions or a bool mask, got {array.spec}")
    return array


def _axes_taken(item: Any) -> int:
    if isinstance(item, Tensor):
        return item.rank if item.dtype == "bool" else 1
    return int(item is not None and item is not ...)


def _picked(x: Tensor, items: list[Any]) -> Tensor:
    """Slice first, keeping whole the axes that arrays index; then gather along those."""
    if not any(isinstance(item, Tensor) for item in items):
        return _sliced(x, items)
    if len(items) == 1 and items[0].dtype == "bool" and items[0].shape == x.shape[: items[0].rank]:
        return boolean_mask(x, items[0])
    spare = x.rank - sum(map(_axes_taken, items))
    slices: list[Any] = []
    arrays: dict[int, Tensor] = {}  # by their axis in the sliced tensor
    masks: dict[int, Shape] = {}
    for item in items:
        if type(item) is int:
            # Beside arrays an integer is one too, which decides where their axes go.
            item = as_indices(item)
        if isinstance(item, Tensor):
            if item.dtype == "bool":
                masks[len(slices)] = item.shape
            for positions in where(item).unstack(1) if item.dtype == "bool" else [item]:
                arrays[len(slices)] = positions
                slices.append(slice(None))
        else:
            slices += [slice(None)] * spare if item is ... else [item]
    if spare < 0 or any(item != slice(None) for item in slices):
        x = _sliced(x, slices)
    for axis, shape in masks.items():
        if x.shape[axis : axis + len(shape)] != shape:
            raise IndexError(f"a mask of shape {list(shape)} does not fit shape {list(x.shape)}")
    places = [place for place, item in enumerate(items) if isinstance(item, Tensor | int)]
    return _gathered(x, arrays, are_adjacent=places[-1] - places[0] < len(places))


def _gathered(x: Tensor, arrays: dict[int, Tensor], are_adjacent: bool) -> Tensor:
    positions = [where(array < 0, array + x.shape[axis], array) for axis, array in arrays.items()]
    first = min(arrays)
    if len(arrays) == 1:
        return gather(x, positions[0], first)
    shape = broadcast_shapes(*(array.shape for array in positions))
    if list(arrays) != list(range(len(arrays))):
        x = x.transpose([*arrays, *(axis for axis in range(x.rank) if axis not in arrays)])
    picked = gather_nd(x, stack([array.broadcast_to(shape) for array in positions], -1))
    if not first or not are_adjacent:
        return picked
    new = len(shape)
    return picked.transpose(
        [*range(new, new + first), *range(new), *range(new + first, picked.rank)]
    )
