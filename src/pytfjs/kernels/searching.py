"""Kernels that search rows that are in order."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from pytfjs.compiler.language import Array, Index, Scalar, as_scalar, clamped_index, compute, select
from pytfjs.core.dtypes import HostArray
from pytfjs.core.shapes import ceil_div
from pytfjs.kernels.checks import require_real
from pytfjs.kernels.registration import kernel


def count_leading(size: int, holds: Callable[[Index], Scalar]) -> Scalar:
    """Binary search without branches: for how many positions from 0 on a condition holds."""
    count, unknown = as_scalar(0), size
    while unknown:
        half = ceil_div(unknown, 2)
        count += select(holds(clamped_index(count, 0, size - unknown) + (half - 1)), half, 0)
        unknown -= half
    return count


def _search_in_numpy(
    sorted_sequence: HostArray, values: HostArray, side: Literal["left", "right"] = "left"
) -> HostArray:
    rows = math.prod(values.shape[:-1]) if sorted_sequence.ndim > 1 else 1
    sequences = sorted_sequence.reshape(rows, sorted_sequence.shape[-1])
    sought = values.reshape(rows, values.size // max(rows, 1))
    found = [row.searchsorted(keys, side) for row, keys in zip(sequences, sought, strict=True)]
    return np.where(np.isnan(values), 0, np.reshape(found, values.shape))


@kernel("SearchSorted", _search_in_numpy)
def search_sorted(sorted_sequence: Array, values: Array, *, side: str = "left") -> Array:
    require_real("sorted_sequence", sorted_sequence)
    require_real("values", values)
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', got {side!r}")
    batch = sorted_sequence.shape[:-1]
    if not sorted_sequence.rank or (batch and batch != values.shape[:-1]):
        raise ValueError(
            f"sorted_sequence {list(sorted_sequence.shape)} must be one row, or one for each row "
            f"of values {list(values.shape)}"
        )

    def element(*index: Index) -> Scalar:
        def precedes(position: Index) -> Scalar:
            entry = sorted_sequence[(*index[: len(batch)], position)]
            return entry < values[index] if side == "left" else entry <= values[index]

        return count_leading(sorted_sequence.shape[-1], precedes)

    return compute(values.shape, element)


@kernel("LowerBound", _search_in_numpy)
def lower_bound(sorted_sequence: Array, values: Array) -> Array:
    return search_sorted(sorted_sequence, values)


@kernel("UpperBound", partial(_search_in_numpy, side="right"))
def upper_bound(sorted_sequence: Array, values: Array) -> Array:
    return search_sorted(sorted_sequence, values, side="right")
