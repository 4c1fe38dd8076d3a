"""Which rows of its arrays one row of a step touches, for backends that work band by band.

An array of rank 3 or more is images of rows, by its first two axes. One of rank 2 is one image.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from pytfjs.compiler.arrays import Array
from pytfjs.compiler.index import Index, as_index
from pytfjs.compiler.layout import View

# An axis of a nest, and how many of its steps make one of an axis that was merged into it.
Place: TypeAlias = tuple[int, int]


class Span(NamedTuple):
    """Row `y` touches those of the rows `y * scale + low` to `y * scale + high` that exist."""

    scale: int
    low: int
    high: int
    height: int
    row_size: int  # in elements of the buffer

    @property
    def is_exact(self) -> bool:
        return (self.low, self.high) == (0, self.scale - 1)

    def has_rows_of(self, other: Span | None) -> bool:
        return other is not None and (self.height, self.row_size) == (other.height, other.row_size)


class Rows(NamedTuple):
    images: int
    height: int
    image_place: Place | None
    row_place: Place
    # For each slot; None if it is not touched row by row and image by image.
    spans: tuple[Span | None, ...]


def rows_of(
    axes: Sequence[Index],
    places: Mapping[Index, Place],
    touched: Mapping[Array, Sequence[Sequence[Index]]],
    views: Mapping[Array, View],
) -> Rows | None:
    """`touched` has the positions at which each slot's array is read or written."""
    if len(axes) < 2:
        return None
    image, row = _leading(axes)
    if row.is_constant:
        return None
    spans = [_span(image, row, array, views[array], at) for array, at in touched.items()]
    return Rows(image.extent, row.extent, places.get(image), places[row], tuple(spans))


def _leading(index: Sequence[Index]) -> tuple[Index, Index]:
    return (index[0], index[1]) if len(index) > 2 else (as_index(0), index[0])


def _span(
    image: Index, row: Index, array: Array, view: View, positions: Sequence[Sequence[Index]]
) -> Span | None:
    if array.rank < 2 or array.is_constant:
        return None
    height, row_size = array.shape[array.rank > 2], view.strides[array.rank > 2]
    leading = [_leading(position) for position in positions]
    scale = leading[0][1].stride(row)
    if not scale or scale < 0 or view.buffer.size != image.extent * height * row_size:
        return None
    if any(
        not (at - image).is_constant or at.offset or y.stride(row) != scale for at, y in leading
    ):
        return None
    rests = [y - row * scale for _, y in leading]
    return Span(scale, min(r.low for r in rests), max(r.high for r in rests), height, row_size)
