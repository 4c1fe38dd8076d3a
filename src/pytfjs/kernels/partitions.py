"""Flat lists that are cut into rows of any length, as sparse, ragged and string kernels need."""

from __future__ import annotations

import numpy as np

from pytfjs.core.dtypes import DTYPE_OF_NUMPY, HostArray
from pytfjs.core.shapes import MAX_ELEMENTS, Spec
from pytfjs.kernels.checks import require_dtype, require_rank


def require_array(name: str, array: HostArray, dtype: str | None, *ranks: int) -> None:
    """Check an input of a kernel that has no `infer` to do so."""
    spec = Spec(array.shape, DTYPE_OF_NUMPY[array.dtype])
    if dtype:
        require_dtype(name, spec, dtype)
    if ranks:
        require_rank(name, spec, *ranks)


def require_rising(name: str, numbers: HostArray) -> None:
    require_array(name, numbers, "int32", 1)
    if (numbers[:1] < 0).any() or (numbers[1:] < numbers[:-1]).any():
        raise ValueError(f"{name} must be sorted and cannot be negative")


def require_splits(name: str, splits: HostArray, count: int) -> None:
    """Splits are where each row starts, and then where the last one ends."""
    require_rising(name, splits)
    if not splits.size or splits[0] != 0 or splits[-1] != count:
        raise ValueError(f"{name} must start with 0 and end with the number of items, {count}")


def splits_of(lengths: HostArray) -> HostArray:
    splits = np.zeros(lengths.size + 1, np.int64)
    np.cumsum(lengths, out=splits[1:])
    if splits[-1] > MAX_ELEMENTS:
        raise ValueError(f"the result would be over the limit of {MAX_ELEMENTS} elements")
    return splits.astype(np.int32)


def rows_and_columns(lengths: HostArray) -> tuple[HostArray, HostArray]:
    """For each item of rows of these lengths, its row and its place within that."""
    splits = splits_of(lengths)
    rows = np.repeat(np.arange(lengths.size, dtype=np.int32), lengths)
    return rows, np.arange(rows.size, dtype=np.int32) - splits[rows]
